"""The assembly under gnark-crypto's fields."""

from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.go_assembly import GoModule
from montfleet_agent.libraries.makers import Objects
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target


def gnark_crypto(work: BuildFolder) -> Objects:
    module = GoModule(work, "github.com/consensys/gnark-crypto")

    def objects(recipe: Recipe, target: Target) -> list[bytes]:
        settings = recipe.variant.settings
        curve, _, field = recipe.field.name.rpartition("-")
        names = ["mul"] + ["mulVec"] * ("VECTOR" in settings.defines) + ["Butterfly"] * settings.butterfly
        made = [module.functions(f"ecc/{curve}/{field.replace('fq', 'fp')}/element", names, target)]
        if settings.fp2_mul:
            made.append(module.functions(f"ecc/{curve}/internal/fptower/e2", ["mulAdxE2", "squareAdxE2"], target))
        return made

    return objects
