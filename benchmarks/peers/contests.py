"""What is contested: on which fields, and at which tasks."""

from dataclasses import dataclass

from montfleet_core.operations import PRODUCTS, Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.fields import HEADLINE_FIELDS
from montfleet_core.targets import Target


@dataclass(frozen=True)
class Contest:
    fields: tuple[str, ...]
    ops: tuple[Op, ...]
    is_native_only: bool = True  # No WebAssembly library is written for it.

    @property
    def tasks(self) -> list[Task]:
        return [Task(op=op, workload=workload) for op in self.ops for workload in Workload]


HEADLINE = Contest(HEADLINE_FIELDS, tuple(PRODUCTS), is_native_only=False)
CONTESTS = (
    HEADLINE,
    Contest(("secp256k1-fp", "p256-fp"), tuple(PRODUCTS)),
    Contest(("babybear", "koalabear", "mersenne-31", "goldilocks"), tuple(PRODUCTS)),
    Contest(HEADLINE_FIELDS, tuple(op for op in Op if not op.is_product)),
)
FIELDS = tuple(dict.fromkeys(field for contest in CONTESTS for field in contest.fields))

# These lose to the tuned kernels wherever both have been timed, and they are three builds in four.
_OUTRUN = "a-mul", "bm17", "c-mul", "domb", "fios", "fips", "h-mul", "mitscha-baude", "s-mul", "sos"
_TIMED_TARGETS = Target.X86_64, Target.WASM32


def may_win(kernel: str, target: Target) -> bool:
    return not (target in _TIMED_TARGETS and kernel.startswith(_OUTRUN))


def tasks_on(field: str, target: Target) -> list[Task]:
    held = (each for each in CONTESTS if not (each.is_native_only and target is Target.WASM32))
    return [task for contest in held if field in contest.fields for task in contest.tasks]
