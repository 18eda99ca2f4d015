"""Lists a build: the same compiler, sources and flags, stopped at assembly. A build itself keeps no names."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.build.linked import ENTRY_POINTS, Linked
from montfleet_agent.build.toolchain import Toolchain
from montfleet_core.protocol.listings import MAX_LISTING_LENGTH, Listing
from montfleet_core.targets import Target

_DATA = r"\.(?:byte|short|value|[hx]?word|long|quad|int\d+|zero|skip|space|asci[iz]|string)\b"
# A constant is a run of data. A function ends where its size is given.
_SYMBOL = re.compile(
    rf"^([A-Za-z_][\w.]*):\n((?:\t{_DATA}[^\n]*\n)+(?=\t\.|\n)|.*?(?=^\t(?:\.size\t\1,|end_function)))",
    re.MULTILINE | re.DOTALL,
)
_CUT = "\n[cut]"


class _AssemblyToolchain(Toolchain):
    rust_output = "asm"

    def __init__(self, real: Toolchain) -> None:
        super().__init__(real.sandbox)
        self._real, self.family = real, real.family
        self.version = f"{real.version} assembly"  # Keeps listings apart from builds in the cache.

    @property
    def for_harness(self) -> Toolchain:
        return _AssemblyToolchain(self._real.for_harness)

    def compile(
        self, workdir: Path, source: str | Path, target: Target, features: Collection[str], *extra: str
    ) -> bytes:
        despite_dash_c = () if self.family == "gcc" else ("-Qunused-arguments",)
        return self._real.compile(workdir, source, target, features, *extra, "-S", "-fno-verbose-asm", *despite_dash_c)

    def link_image(self, workdir: Path, objects: Sequence[bytes], target: Target) -> Linked:
        return Linked(b"\n".join(reversed(objects)))  # The kernel's own definitions come last, and so win.


def listing_of(builder: Builder, build: Build, target: Target) -> Listing:
    """The kernel's entry points and all that they name, without the harness. Raises BuildError."""
    lister = builder.with_toolchain(_AssemblyToolchain(builder.toolchain))
    assembly = lister.kernel(build.recipe, build.contract, target).image.decode(errors="replace")
    bodies = {name: "\n".join(_tidy(body)) for name, body in _SYMBOL.findall(assembly)}
    reached = [name for name in ENTRY_POINTS if name in bodies]
    for name in reached:
        mentioned = dict.fromkeys(re.findall(r"[\w.]+", bodies[name]))
        reached.extend([word for word in mentioned if word in bodies and word not in reached])
    text = re.sub(r"[^ -~\n]", "?", "\n\n".join(f"{name}:\n{bodies[name]}" for name in reached))
    return Listing(text=text if len(text) <= MAX_LISTING_LENGTH else text[: MAX_LISTING_LENGTH - len(_CUT)] + _CUT)


def _tidy(body: str) -> Iterator[str]:
    """Leaves instructions, labels and data. Labels lose their function's number, which would clutter a diff."""
    for line in re.sub(r"(\.L[A-Z]+)\d+_", r"\1_", body).splitlines():
        first, *rest = line.split() or ["#"]
        if first.endswith(":") and not first.startswith((".Lfunc_", ".LFB", ".LFE")):
            yield " ".join([first, *rest])
        elif re.match(rf"{_DATA}|\.inst", first) or not first.startswith((".", "#", "//", "@")):
            yield f"  {first:<9} {' '.join(rest)}".rstrip()
