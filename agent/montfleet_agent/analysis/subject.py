"""What is analysed: a build, and the calls that are made to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from montfleet_agent.build.linked import PACK, UNPACK
from montfleet_core.operations import Op
from montfleet_core.operations.operation import Widths
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.overlap import Overlap, allows
from montfleet_core.targets import Target

if TYPE_CHECKING:  # Each worker would import the compilers' modules.
    from montfleet_agent.build.builder import Build

BATCH_COUNT = 31  # An unrolled loop of up to 30 has a full round, and a tail of each power of two.
BATCH_COUNTS = 0, 1, 2, 15  # Every proof covers these.
FURTHER_BATCH_COUNTS = 8, 16, 31, 48, 64, 65  # Tried while some code may not have run.
# Which of three places z, x and y are in.
APART = 0, 1, 2
ALIASED = (1, 1, 2), (2, 1, 2), (0, 1, 1), (1, 1, 1)
# How far z, x and y lie past the start of a page, in multiples of their type's alignment.
LEAST_ALIGNED = 1, 1, 1
# Places and offsets, for code that looks at an address: in the other order and well aligned, and unlike each other.
OTHER_PLACEMENTS = ((2, 1, 0), (0, 0, 0)), ((1, 0, 2), (1, 0, 3))

# Only the kernel's source knows the size and alignment of its own element, so such operands get room to spare.
_OWN_ELEMENT_BYTES = 4096
_OWN_ELEMENT_ALIGNMENT = 64
_STEPS_FOR_ANY_SIZE = 50_000
_STEPS_PER_LIMB_PAIR = 1000
_MOST_STEPS = 2_000_000
_OPERANDS_START = 0x5000_0000
_OPERAND_SPACING = 0x10_0000


def _place_of(address: int) -> int:
    return (address - _OPERANDS_START + _OPERAND_SPACING // 2) // _OPERAND_SPACING


def is_argument(number: int) -> bool:
    """Whether it points into z, x or y."""
    return _place_of(number) in APART


def are_different_arguments(one: int, other: int) -> bool:
    return is_argument(one) and is_argument(other) and _place_of(one) != _place_of(other)


def are_counterparts(one: int, other: int) -> bool:
    """Whether they are the same byte of different arguments."""
    return are_different_arguments(one, other) and (one - other) % _OPERAND_SPACING == 0


def widths_of(entry: str) -> dict[str, int]:
    """The elements in each argument that it has."""
    widths = Widths(z=1, x=1, y=0) if entry in (PACK, UNPACK) else Op.of_entry(entry).definition.widths
    return {name: width for name, width in zip("zxy", widths, strict=True) if width}


@dataclass(frozen=True)
class Call:
    entry: str
    addresses: Mapping[str, int]  # Of z, x and perhaps y.
    sizes: Mapping[str, int]  # Of each, in bytes.
    count: int | None  # Only a batch has one.
    max_steps: int  # A count of instructions, so that a slow machine finds what a fast one does.
    contents: Mapping[str, Sequence[int]] | None = None  # None stands for any operands at all.

    @property
    def arguments(self) -> list[int]:
        return [*self.addresses.values(), *([] if self.count is None else [self.count])]


@dataclass(frozen=True)
class Subject:
    image: bytes
    target: Target
    features: tuple[str, ...]
    functions: Mapping[str, int]  # Where the linker put each one.
    layout: Layout
    has_own_element: bool
    lanes: int = 1
    link_map: str = ""
    overlap: tuple[Overlap, ...] = tuple(Overlap)

    @classmethod
    def of(cls, build: "Build", target: Target) -> Self:
        variant = build.recipe.variant
        return cls(
            image=build.image,
            target=target,
            features=tuple(variant.targets[target]),
            functions=build.entry_points,
            layout=replace(build.contract.layout),  # Without what it has cached, which cannot be pickled.
            has_own_element=variant.settings.element,
            lanes=variant.settings.lanes,
            link_map=build.link_map,
            overlap=tuple(variant.settings.overlap),
        )

    @property
    def entry_points(self) -> list[str]:
        return [name for name in self.functions if name not in (PACK, UNPACK)]

    def aliasings_of(self, entry: str) -> list[tuple[int, ...]]:
        """Arguments may share a place only if they are equally wide, and the manifest allows it."""
        widths = list(widths_of(entry).values())
        distinct = dict.fromkeys(places[: len(widths)] for places in ALIASED)
        allowed = (places for places in distinct if allows(self.overlap, places))
        return [each for each in allowed if len(widths) > len(set(each)) == len(set(zip(each, widths, strict=True)))]

    def call(
        self,
        entry: str,
        operands: tuple[int, int] | None = None,
        places: Sequence[int] = APART,
        count: int | None = None,
        offsets: Sequence[int] = LEAST_ALIGNED,
    ) -> Call:
        widths = widths_of(entry)
        if count is None and entry.endswith("_batch"):
            count = BATCH_COUNT
        elements = 1 if count is None else count
        alignment = _OWN_ELEMENT_ALIGNMENT if self.has_own_element else self.layout.word_bits // 8
        element_bytes = _OWN_ELEMENT_BYTES if self.has_own_element else self.layout.value_bytes
        pages = (_OPERANDS_START + place * _OPERAND_SPACING for place in places)
        starts = (page + offset * alignment for page, offset in zip(pages, offsets, strict=False))
        addresses = dict(zip(widths, starts, strict=False))
        max_steps = (_STEPS_FOR_ANY_SIZE + _STEPS_PER_LIMB_PAIR * self.layout.limbs**2) * (count or 1)
        max_steps *= 1 if entry in (PACK, UNPACK) else Op.of_entry(entry).definition.cost
        sizes = {name: element_bytes * elements * width for name, width in widths.items()}
        contents = None
        if operands:
            values = zip(list(widths)[1:], operands, strict=False)
            contents = {name: self.layout.encode([value] * elements * widths[name]) for name, value in values}
        return Call(entry, addresses, sizes, count, min(max_steps, _MOST_STEPS), contents)
