"""What a browser that joined by link does to a measurement, on a simulated clock."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.measure import pairs, stopwatch
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, MAX_RISK_PER_LOOK, Verdict, judge_pairing
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.targets import Target
from tests.conftest import missing


@dataclass(eq=False)
class SteadyRunner:
    call_ns: float
    build: object = field(default_factory=object)
    products_per_call = 1
    task = Task(op=Op.MUL, workload=Workload.CHAIN)


class TickingClock:
    def __init__(self, tick_ns):
        self.tick_ns, self.now_ns, self._random = tick_ns, 0.0, random.Random(1)

    def monotonic(self):
        return self.now_ns / 1e9

    def run_launches(self, _device, runners, launches, *_):
        return [[self._time(each.calls * runners[each.block].call_ns) for each in launch.slices] for launch in launches]

    def _time(self, ns):
        start = self.now_ns + self._random.uniform(2000, 4000)
        self.now_ns = start + ns
        return (self.now_ns // self.tick_ns - start // self.tick_ns) * self.tick_ns


@pytest.mark.parametrize("tick_ns", [100_000, 1_000_000])
@pytest.mark.parametrize(("change", "verdicts"), [(0.007, {"inconclusive", "slower"}), (0.05, {"slower"})])
def test_a_coarse_timer_widens_the_interval_and_hides_no_change(tick_ns, change, verdicts, monkeypatch):
    clock = TickingClock(tick_ns)
    monkeypatch.setattr(pairs, "time", clock)
    monkeypatch.setattr(stopwatch, "run_launches", clock.run_launches)
    device = SimpleNamespace(timer_resolution_ns=tick_ns, info=SimpleNamespace(target=Target.WASM32))
    for seed in range(10):
        sides = SteadyRunner(120), SteadyRunner(120 * (1 + change))
        pairing = pairs.measure_pair(stopwatch.Stopwatch(device, seed), *sides, DEFAULT_THRESHOLD, MAX_RISK_PER_LOOK)
        judgement = judge_pairing(pairing, DEFAULT_THRESHOLD)
        assert judgement.change_low < change < judgement.change_high
        assert judgement.verdict in map(Verdict, verdicts)


@pytest.mark.parametrize("tick_ns", [5_000, 1_000_000])
def test_each_compile_is_rehearsed_until_it_is_optimised_and_no_longer(tick_ns):
    script = f"""
    import {{ warmerFor }} from "{(HARNESS_FOLDER / "warm_up.js").as_uri()}";
    const warmUp = warmerFor({tick_ns});
    console.log(JSON.stringify([1, 2, 3].map(() => {{
      let spentNs = 0;  // The optimised code, which is twice as fast, takes over after 50 ms.
      warmUp(Uint8Array.of(1), [{{ bytes: new Uint8Array(8) }}], (_, calls) => {{
        const ns = calls * (spentNs < 50e6 ? 250 : 125);
        spentNs += ns;
        return Math.floor(ns / {tick_ns}) * {tick_ns};
      }});
      return spentNs / 1e6;
    }})));
    """
    if not shutil.which("node"):
        missing("node is not installed")
    first, *later = json.loads(subprocess.check_output(["node", "--input-type=module", "--eval", script]))
    assert first >= 200
    assert all(50 < milliseconds < 100 for milliseconds in later)
