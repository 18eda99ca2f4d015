"""A build again, with the table that leads from each instruction to its line of source."""

from collections.abc import Collection, Sequence
from pathlib import Path

from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.build.linked import Linked
from montfleet_agent.build.toolchain import WASM_LINK, Toolchain
from montfleet_core.targets import Target


class _DebuggingToolchain(Toolchain):
    records_lines = True

    def __init__(self, real: Toolchain) -> None:
        super().__init__(real.sandbox)
        self._real, self.family = real, real.family
        self.version = f"{real.version} debugging"  # Keeps these apart from builds in the cache.

    @property
    def for_harness(self) -> Toolchain:
        return self._real.for_harness

    def compile(
        self, workdir: Path, source: str | Path, target: Target, features: Collection[str], *extra: str
    ) -> bytes:
        return self._real.compile(workdir, source, target, features, *extra, "-gdwarf-4", "-g1")

    def link_image(self, workdir: Path, objects: Sequence[bytes], target: Target) -> Linked:
        command = WASM_LINK if target is Target.WASM32 else self.native_layout(workdir, objects)[0]
        return Linked(self.link(workdir, objects, command))


def with_line_table(builder: Builder, build: Build, target: Target) -> bytes:
    """An ELF file or a WebAssembly module, with the same code in the same places. Raises BuildError."""
    debugging = builder.with_toolchain(_DebuggingToolchain(builder.toolchain))
    return debugging.kernel(build.recipe, build.contract, target).image
