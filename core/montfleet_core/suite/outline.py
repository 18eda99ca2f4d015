"""An outline: what reading a suite found, as plain data. With one stored, a server need never read that suite again."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Self

from montfleet_core.model import Model
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import RecipeKey
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.fields import Field
from montfleet_core.suite.generators import with_outputs
from montfleet_core.suite.kernels import Kernel, Recipe, Suite
from montfleet_core.suite.manifest import Manifest, variants_of


@cache
def reader_version() -> str:
    """An outline that other code made may say something else, and is made again."""
    folder = Path(__file__).parent
    paths = sorted([*folder.glob("*.py"), *folder.parent.glob("*.py"), *folder.parent.glob("operations/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class _KernelOutline(Model):
    name: str
    manifest_path: str
    manifest: Manifest
    sources: list[int]  # By their places among the bundle's sorted paths.
    include_folders: list[str]
    units: list[str]
    unusable: str

    def kernel(self, bundle: Bundle) -> Kernel:
        sources = Bundle({path: bundle.files[path] for path in (bundle.paths[place] for place in self.sources)})
        variants = variants_of(self.manifest_path, self.manifest)
        files = with_outputs(sources, self.name, self.manifest), self.include_folders, self.units, self.unusable
        return Kernel(self.name, self.manifest_path, self.manifest, variants, *files)


class Outline(Model):
    kernels: list[_KernelOutline]
    moduli: dict[str, int]
    on_request: list[str]
    problems: dict[str, str]
    threshold: float | None
    served: list[RecipeKey]  # The recipes that have a contract, or may have one on request.

    @classmethod
    def of(cls, suite: Suite) -> Self:
        places = {path: place for place, path in enumerate(suite.bundle.paths)}
        kernels = [
            _KernelOutline(
                name=kernel.name,
                manifest_path=kernel.manifest_path,
                manifest=kernel.manifest,
                sources=[places[path] for path in kernel.sources.files if path in places],
                include_folders=list(kernel.include_folders),
                units=list(kernel.units),
                unusable=kernel.unusable,
            )
            for kernel in suite.kernels.values()
        ]
        return cls(
            kernels=kernels,
            moduli={name: field.modulus for name, field in suite.fields.items()},
            on_request=[name for name, field in suite.fields.items() if field.is_on_request],
            problems=dict(suite.problems),
            threshold=suite.threshold,
            served=[key for key, recipe in suite.recipes.items() if _may_serve(recipe)],
        )

    def suite(self, bundle: Bundle) -> Suite:
        """It has no contracts. To ask one of its recipes for one would evaluate formulas: use `served`."""
        kernels = {each.name: each.kernel(bundle) for each in self.kernels}
        fields = {name: Field(name, modulus, name in self.on_request) for name, modulus in self.moduli.items()}
        return Suite(kernels, fields, self.problems, bundle, self.threshold)


def _may_serve(recipe: Recipe) -> bool:
    return recipe.is_on_request or isinstance(recipe.contract, Contract)


def outline_json(packed: bytes, origin: str) -> str:
    """For `limited` to run."""
    outline = Outline.of(Suite.read_in_this_process(Bundle.unpack(packed), origin))
    return outline.model_dump_json(exclude_unset=True)  # A variant overrides only the keys that it sets.
