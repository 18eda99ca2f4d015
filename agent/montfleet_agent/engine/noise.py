"""How noisy a device is: what it says of a build against itself."""

from dataclasses import dataclass, replace
from statistics import median, quantiles

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import Pair
from montfleet_agent.measure.runners import Runner
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Judgement, judge_pairing
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.kernels import Recipe
from montfleet_core.suite.locating import BUNDLED_SUITE, load_folder

_REFERENCE_KEY = "cios", "w32", "bn254-fr"  # Every target can run it.
_TASK = Task(op=Op.MUL, workload=Workload.CHAIN)


@dataclass(frozen=True)
class Noise:
    judgement: Judgement  # It should be `same`.
    scatter: float  # How far the middle half of the launches' plain times spreads, as a share of their median.


def measure_noise(device: Device, builder: Builder) -> Noise:
    """It does not wait for the device to be fit, since the point is to see it as it is."""
    recipe = load_folder(BUNDLED_SUITE, _REFERENCE_KEY[:1]).recipes[_REFERENCE_KEY]
    with device:
        return _against_itself(Workbench(device, builder), recipe)


def _against_itself(workbench: Workbench, recipe: Recipe) -> Noise:
    workbench.check([recipe], will_time=lambda _: False)
    build = workbench[recipe].build
    if build is None:
        raise DeviceUnavailable(f"{recipe} cannot be timed: {workbench[recipe].check.reason}")
    base = Runner(build, _TASK)
    head = Runner(replace(build), _TASK)  # A copy is loaded apart, as a real head would be.
    pairing = Pair(workbench.stopwatch, base, head).measure()
    times = [launch.base_ns for launch in pairing.launches]
    low, _, high = quantiles(times)
    return Noise(judge_pairing(pairing, DEFAULT_THRESHOLD), scatter=(high - low) / median(times))
