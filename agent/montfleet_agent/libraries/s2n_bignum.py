"""s2n-bignum's products take the same arguments as ours, so each is assembled under its entry point's name."""

import shutil

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.makers import Objects
from montfleet_core.suite.kernels import Recipe
from montfleet_core.suite.manifest import Form
from montfleet_core.targets import Target

_FOLDERS = {Target.X86_64: "x86_att", Target.AARCH64: "arm"}
_PRIMES = {"p256-fp": "p256", "secp256k1-fp": "p256k1"}


def s2n_bignum(work: BuildFolder) -> Objects:
    home = work.crate("aws-lc-sys") / "aws-lc/third_party/s2n-bignum/s2n-bignum-imported"
    headers = shutil.copytree(home / "include", work.folder / "include")
    (headers / "openssl").mkdir()
    (headers / "openssl/boringssl_prefix_symbols_asm.h").touch()

    def assembled(op: str, recipe: Recipe, target: Target) -> bytes:
        form = "mont" if recipe.variant.settings.form is Form.MONTGOMERY else ""
        suffix = "_alt" if recipe.variant.name.endswith("-alt") else ""
        function = f"bignum_{form}{op}_{_PRIMES[recipe.field.name]}{suffix}"
        [source] = home.glob(f"{_FOLDERS[target]}/*/{function}.S")
        return work.assemble(source.read_bytes(), target, "-Iinclude", "-DNO_IBT", f"-D{function}=mont_{op}")

    return lambda recipe, target: [assembled(op, recipe, target) for op in ("mul", "sqr")]
