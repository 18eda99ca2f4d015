"""Finds the kernels that were moved to another folder, as git does: by how much of their text they keep."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from montfleet_core.suite.kernels import Kernel, Suite

LEAST_LIKENESS = 0.5
MAX_PAIRS = 400  # Of a kernel that went and one that came. Past that, only unedited moves are found.

_Lines = Counter[bytes]


def follow_moves(base: Suite, head: Suite, aliases: Iterable[Collection[str]] = ()) -> Suite:
    """The head, with the former name of each moved kernel. `aliases` are names known to be those of one kernel."""
    gone = [name for name in base.kernels if not (head.successor(name) or name in head.problems)]
    in_base = {*base.kernels, *base.problems}
    new = [name for name, kernel in head.kernels.items() if in_base.isdisjoint(kernel.names)]
    if not (gone and new):
        return head
    known = [(old, name) for names in aliases for old, name in product(names, names) if old in gone and name in new]
    alike = _alike({name: _lines(base, name) for name in gone}, {name: _lines(head, name) for name in new})
    former: dict[str, str] = {}
    for old, name in *known, *alike:
        if name not in former and old not in former.values():
            former[name] = old
    renamed = {name: _formerly(head.kernels[name], old) for name, old in former.items()}
    return replace(head, kernels={**head.kernels, **renamed})


def _lines(suite: Suite, name: str) -> _Lines:
    """Manifests resemble each other, so one counts only if the folder has nothing else."""
    paths = suite.bundle.paths_in(name)
    sources = [path for path in paths if path in suite.kernels[name].sources.files] or paths
    return Counter(line.strip() for path in sources for line in suite.bundle.files[path].splitlines())


def _alike(gone: Mapping[str, _Lines], new: Mapping[str, _Lines]) -> Sequence[tuple[str, str]]:
    """The likest first."""
    if len(gone) * len(new) > MAX_PAIRS:
        by_text = {frozenset(lines.items()): old for old, lines in gone.items()}
        return [(old, name) for name, lines in new.items() if (old := by_text.get(frozenset(lines.items())))]
    likeness = {(old, name): _likeness(gone[old], new[name]) for old, name in product(gone, new)}
    return sorted((pair for pair in likeness if likeness[pair] >= LEAST_LIKENESS), key=lambda pair: -likeness[pair])


def _likeness(old: _Lines, new: _Lines) -> float:
    return _size(old & new) / max(_size(old), _size(new), 1)


def _size(lines: _Lines) -> int:
    return sum(len(line) * count for line, count in lines.items())


def _formerly(kernel: Kernel, name: str) -> Kernel:
    names = [name, *kernel.manifest.former_names]
    return replace(kernel, manifest=kernel.manifest.model_copy(update={"former_names": names}))
