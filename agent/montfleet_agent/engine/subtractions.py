"""How often a product reaches p before its final reduction, which is what a branch there would cost."""

from collections.abc import Sequence

from montfleet_agent.build.builder import Build
from montfleet_agent.devices.device import Device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.harness.protocol import Block, Crash, Kind, Launch, Placement, Plan, Slice
from montfleet_agent.measure.operands import pool, textbook_subtraction_rate
from montfleet_agent.measure.runners import GRACE_SECONDS, Runner
from montfleet_core.suite.cases import Task


def subtraction_rate(workbench: Workbench, runner: Runner) -> float | None:
    recipe, layout, task = runner.build.recipe, runner.build.contract.layout, runner.task
    if layout.is_plain or not task.op.is_product:
        return None
    if recipe.variant.settings.textbook:
        return textbook_subtraction_rate(layout, task.op, runner.operands)

    # Only the kernel knows its unreduced result, and its lazy form returns just that.
    lazy_forms = [
        each
        for each in recipe.kernel.recipes_on(recipe.field)
        if each.variant.table == recipe.variant.table and each.variant.is_lazy
    ]
    workbench.check(lazy_forms, will_time=lambda _: False)
    xs, ys = pool(layout, task.op, runner.operands)
    build = workbench[lazy_forms[0]].build if lazy_forms else None
    if build is None or build.contract.layout != layout or max(*xs, *ys) >= build.contract.input_limit:
        return None
    try:
        results = _apply(workbench.device, build, task, xs, ys)
    except (Wrong, Crash) as cause:
        workbench.record_fault(build, cause)
        return None
    return sum(result >= layout.modulus for result in results) / len(results)


def _apply(device: Device, build: Build, task: Task, xs: Sequence[int], ys: Sequence[int]) -> list[int]:
    """Raises Wrong or Crash."""
    layout = build.contract.layout
    x_column, y_column = layout.encode(xs), layout.encode(ys)
    block = Block(Kind.APPLY, task.op, len(xs), x_column, y_column, bytes(len(x_column)))
    plan = Plan([build.image], [(0, block)], [Launch([Placement(0)], [Slice(0)])], GRACE_SECONDS)
    results = layout.decode(device.run(plan).blocks[0].z)
    runner = Runner(build, task)
    for x, y, limbs in zip(xs, ys, results, strict=True):
        runner.judge("a call on the timed operands", x, y, layout.product(x, y), limbs)
    return list(map(layout.join, results))
