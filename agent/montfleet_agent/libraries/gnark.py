"""Takes gnark-crypto's product alone, byte for byte, so that it is timed with no Go wrapper around it."""

from montfleet_agent.build.packages.go.symbols import LIST, CannotPlace, Listing, Name, Relocation, as_assembly
from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_core.errors import UserError
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target


def gnark_crypto(work: BuildFolder) -> Objects:
    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        curve, _, field = recipe.field.name.rpartition("-")
        package = f"github.com/consensys/gnark-crypto/ecc/{curve}/{field.replace('fq', 'fp')}"
        build = "env", "GOOS=linux", "GOARCH=amd64", "go", "build", f"-asmflags={package}={LIST}", package
        return [work.assemble(_product(Listing(work.run(*build).stderr.decode()), package).encode(), target)]

    return objects


def _product(listing: Listing, package: str) -> str:
    """The function `mul`, named `go_mul`. Its package's variables get that prefix too, and the adapter defines them."""
    try:
        return as_assembly(listing[Name(f"{package}.mul")], "go_mul", _label_of) + ".globl go_mul\ngo_trap: ud2\n"
    except (KeyError, CannotPlace):
        raise UserError(f"this version of Go does not list {package}.mul as expected") from None


def _label_of(relocation: Relocation) -> str:
    """It calls out only to grow the stack, or on a CPU without ADX."""
    return "go_trap" if relocation.kind == "R_CALL" else f"go_{relocation.target.text.rpartition('.')[2]}"
