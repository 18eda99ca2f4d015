"""Times a head against its base, interleaved, until the verdict is clear or time is up."""

import time

from montfleet_agent.measure.interleaving import Interleaving
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_core.judging.measurements import Pairing
from montfleet_core.judging.statistics import fewest_for_interval
from montfleet_core.judging.verdicts import LOOKS, Verdict, judge_pairing

SECONDS_PER_CASE = 2.7
FEWEST_LAUNCHES_IN_A_PLAN = 3


def measure_pair(stopwatch: Stopwatch, base: Runner, head: Runner, threshold: float, risk: float) -> Pairing:
    """Raises RunnerFault."""
    deadline = time.monotonic() + SECONDS_PER_CASE
    interleaving = Interleaving.sized_for(stopwatch, base, head)
    started = time.monotonic()
    launches = interleaving.run(max(LOOKS[0], fewest_for_interval(risk)))
    for look in LOOKS:
        while len(launches) < look:
            now = time.monotonic()
            # A plan cannot be cut short, and the machine may get busier, so each takes half of the time left.
            affordable = int((deadline - now) / 2 * len(launches) / (now - started))
            if affordable < FEWEST_LAUNCHES_IN_A_PLAN:
                return Pairing(launches=launches, risk=risk)
            launches += interleaving.run(min(look - len(launches), affordable))
        pairing = Pairing(launches=launches, risk=risk)
        if judge_pairing(pairing, threshold, final=False).verdict is not Verdict.INCONCLUSIVE:
            break
    return pairing
