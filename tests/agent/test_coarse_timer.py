"""What a browser that joined by link does to a measurement, on a simulated clock."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass, field
from statistics import fmean, stdev
from types import SimpleNamespace

import pytest

from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.measure import pairs, stopwatch
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Verdict, judge_pairing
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
    device = SimpleNamespace(
        timer_resolution_ns=tick_ns, ticks_per_slice=32, info=SimpleNamespace(target=Target.WASM32)
    )
    for seed in range(10):
        sides = SteadyRunner(120), SteadyRunner(120 * (1 + change))
        pairing = pairs.Pair(stopwatch.Stopwatch(device, seed), *sides).measure()
        judgement = judge_pairing(pairing, DEFAULT_THRESHOLD)
        assert judgement.change_low < change < judgement.change_high
        assert judgement.verdict in map(Verdict, verdicts)


@pytest.mark.parametrize(("jitter", "gain"), [(0, 10), (1, 2)])
def test_the_fine_clock_sees_between_ticks(jitter, gain):
    """On a simulated timer of 5 µs, which moves at even points or, as Chromium's does, at random ones."""
    script = f"""
    import {{ PLAIN_CLOCK, fineClock }} from "{(HARNESS_FOLDER / "clock.js").as_uri()}";
    let us = 0;
    const edge = (tick) => {jitter} * Math.abs((Math.sin(tick) * 43758.5453) % 1);
    performance.now = () => {{
      const ticks = (us += 0.05) / 5, whole = Math.floor(ticks);
      return (whole + (ticks - whole >= edge(whole))) * 0.005;
    }};
    console.log(JSON.stringify([PLAIN_CLOCK, fineClock()].map((clock) => Array.from({{ length: 500 }}, (_, index) => {{
      us += index / 7;
      const start = clock.now();
      us += 102.3;
      return (clock.now() - start - clock.lag) * 1000;
    }}))));
    """
    plain, fine = printed_by_node(script)
    assert fmean(fine) == pytest.approx(102.3, abs=1)
    assert stdev(fine) < stdev(plain) / gain


def printed_by_node(script):
    if not shutil.which("node"):
        missing("node is not installed")
    return json.loads(subprocess.check_output(["node", "--input-type=module", "--eval", script]))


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
    first, *later = printed_by_node(script)
    assert first >= 200
    assert all(50 < milliseconds < 100 for milliseconds in later)
