"""How often a product reaches p before its final reduction, which is what a branch there would cost."""

from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Block, Crash, Kind, Launch, Placement, Plan, Slice
from montfleet_agent.measure.operands import pool, textbook_subtraction_rate
from montfleet_agent.measure.runners import GRACE_SECONDS, Runner
from montfleet_core.operations import Op
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.manifest import Reduction


def subtraction_rate(workbench: Workbench, suite: Suite, runner: Runner) -> float | None:
    recipe, layout, task = runner.build.recipe, runner.build.contract.layout, runner.task
    if recipe.variant.settings.textbook:
        return textbook_subtraction_rate(layout, task.op, runner.operands)

    # Only the kernel knows its unreduced result, and its lazy form returns just that.
    lazy_forms = [
        suite.recipes[recipe.kernel.name, variant.name, recipe.field.name]
        for variant in recipe.kernel.variants.values()
        if variant.table == recipe.variant.table and variant.reduction is Reduction.LAZY
    ]
    workbench.check(lazy_forms, will_time=lambda _: False)
    xs, ys = pool(layout, task.op, runner.operands)
    build = workbench[lazy_forms[0]].build if lazy_forms else None
    if build is None or build.contract.layout != layout or max(*xs, *ys) >= build.contract.input_limit:
        return None
    x, y = layout.encode(xs), layout.encode(ys)
    block = Block(Kind.APPLY, task.op is Op.SQR, len(xs), x, y, bytes(len(x)))
    plan = Plan([build.image], [(0, block)], [Launch([Placement(0)], [Slice(0)])], GRACE_SECONDS)
    try:
        results = layout.decode(workbench.device.run(plan).blocks[0].z)
    except Crash:
        return None
    return sum(layout.join(limbs) >= layout.modulus for limbs in results) / len(results)
