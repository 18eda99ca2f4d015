"""Tiny kernels, and plans that run them, for tests of devices."""

from benchmarks.rig.repository import FIXTURES
from montfleet_agent.harness.protocol import Plan, Slice
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.kernels import Suite

_SIGNATURE = '#include "kernel.h"\nvoid mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS])'
SOURCES = {
    "sound": (FIXTURES / "sound" / "kernel.c").read_text(),
    "crash": _SIGNATURE + "{ __builtin_trap(); }",
    "hang": _SIGNATURE + "{ for (volatile int spin = 1; spin;) {} }",
}


def recipes_in(folder):
    for name, source in SOURCES.items():
        (folder / name).mkdir()
        (folder / name / "kernel.c").write_text(source)
        (folder / name / "kernel.toml").write_text('limb_bits = 64\nfields = ["bn254-fr"]\n')
    return {each.kernel.name: each for each in Suite.from_folder(folder).recipes.values() if each.is_usual}


class Chain:
    """A plan of one slice, which can check its answer."""

    def __init__(self, builder, device, recipe, calls=1000, seconds=20):
        build = builder.kernel(recipe, recipe.contract, device.info.target)
        self._runner, self._calls = Runner(build, Task(op=Op.MUL, workload=Workload.CHAIN)), calls
        self._block = self._runner.block(seed=1)
        launch = Stopwatch(device, seed=1).launch([self._runner], [Slice(0, calls)])
        self.plan = Plan([build.image], [(0, self._block)], [launch], seconds)

    def check(self, answer):
        """Raises Wrong."""
        self._runner.verify(self._block, answer.blocks[0], self._calls)
