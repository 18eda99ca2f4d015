"""What deferring reductions wins in a whole addition of two points of an elliptic curve."""

from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.studies import plots
from benchmarks.studies.lab import KernelAtFault, load_suite, saving, widest_limb
from benchmarks.studies.page import Report, cell, table
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Block, Kind
from montfleet_agent.measure.rankings import measure_ranking
from montfleet_agent.measure.runners import Runner
from montfleet_core.operations import Op
from montfleet_core.operations.recurrences import FIBONACCI, linear_end, power
from montfleet_core.reports.figures import nanoseconds
from montfleet_core.suite.cases import Task
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.fields import BUILT_IN_FIELDS

FOLDER = Path(__file__).with_name("point_addition")
FIELD = "bn254-fq"
# By variant: what it defers, and its macros.
FORMS = {
    "eager": ("Nothing", "RAW_SUMS = 0, SHARED = 0"),
    "sums": ("Six sums that feed products", "RAW_SUMS = 1, SHARED = 0"),
    "products": ("Six products, reduced in pairs", "RAW_SUMS = 0, SHARED = 1"),
    "both": ("Both", "RAW_SUMS = 1, SHARED = 1"),
}

_P, _ORDER = BUILT_IN_FIELDS[FIELD].modulus, BUILT_IN_FIELDS["bn254-fr"].modulus
_GENERATOR = 1, 2
_STARTS = 3**100, 5**100  # Each chain starts from these multiples of it.

_Point = tuple[int, int] | None  # Affine, or the point at infinity.


def _sum(one: _Point, other: _Point) -> _Point:
    if one is None or other is None:
        return one or other
    (x1, y1), (x2, y2) = one, other
    if x1 == x2 and y1 != y2:
        return None
    slope = 3 * x1 * x1 * pow(2 * y1, -1, _P) if x1 == x2 else (y2 - y1) * pow(x2 - x1, -1, _P)
    x3 = (slope * slope - x1 - x2) % _P
    return x3, (slope * (x1 - x3) - y1) % _P


def _multiple(count: int) -> tuple[int, int]:
    point = power(_GENERATOR, count, _sum, None)
    assert point
    return point


class _PointChain(Runner):
    """P += Q; Q += P. Its end is checked by the chord-and-tangent rule."""

    def block(self, seed: int) -> Block:
        layout = self.build.contract.layout
        x, y = (layout.encode(each * layout.scale % _P for each in (*_multiple(start), 1)) for start in _STARTS)
        return Block(Kind.CHAIN, Op.MUL, self.build.lanes, x, y, bytes(len(x)))

    def verify(self, before: Block, after: Block, calls: int) -> None:
        layout = self.build.contract.layout
        for count, column in zip(linear_end(FIBONACCI, *_STARTS, calls // 2, _ORDER), (after.x, after.y), strict=True):
            x, y, z = map(layout.join, layout.decode(column))
            if not 0 < z < _P or (x, y) != tuple(each * z % _P for each in _multiple(count)):
                raise KernelAtFault(f"{self.build.recipe}: {calls} additions end on a wrong point")


def _builds(workbench: Workbench) -> list[Build]:
    files = {f"points/{path.name}": path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    for name, (_, macros) in FORMS.items():
        files["points/kernel.toml"] += f"[variants.{name}]\nlimb_bits = {widest_limb(workbench)}\n"
        files["points/kernel.toml"] += f"defines = {{ {macros} }}\n"
    suite, builds = load_suite(files), []
    builder = workbench.device.own_builder or Builder.for_this_machine()
    for name in FORMS:
        recipe = suite.recipes["points", name, FIELD]
        assert isinstance(recipe.contract, Contract)
        builds.append(builder.kernel(recipe, recipe.contract, workbench.device.info.target))
    return builds


def run(workbench: Workbench) -> Report:
    runners = [_PointChain(build, Task()) for build in _builds(workbench)]
    launches = workbench.measure(partial(measure_ranking, workbench.stopwatch, runners))
    if launches is None:
        raise KernelAtFault("a point addition crashed")
    times = [median(each) if workbench.device.info.is_timed else None for each in launches]
    rows = [
        [deferred, nanoseconds(ns), cell(saving(ns, times[0]), "+z.1%")]
        for (deferred, _), ns in zip(FORMS.values(), times, strict=True)
    ]
    figure, [axes] = plots.panels("A point addition, by what it defers (shorter is faster)", height=3)
    plots.bars(axes, [row[0] for row in rows], {"ns": times}, ".0f")
    axes.set(xlabel="ns an addition")
    return Report([table(["Deferred", "Time, ns", "Saving"], rows)], figure)
