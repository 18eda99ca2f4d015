"""What the WebAssembly engines share."""

from pydantic import Field

from montfleet_agent.harness.protocol import Plan
from montfleet_core.model import Label, Model

# Without this V8 starts in its baseline compiler, whose code takes twice as long. Compilation stays lazy:
# eager threads lay functions out by a race, and an unused function then moves a time by up to 4%.
V8_OPTIMISE_AT_ONCE = ("--no-liftoff",)

# An engine compiles every image in every launch, which the plan's own allowance does not cover.
COMPILE_SECONDS_PER_BYTE = 2e-5
START_SECONDS = 5


class Probe(Model):
    """The answer of probe.js."""

    features: list[Label] = Field(max_length=16)
    resolution_ns: float = Field(gt=0, lt=1e9)


def allowed_seconds(plan: Plan) -> float:
    compiled_bytes = len(plan.launches) * sum(map(len, plan.images))
    return plan.seconds + START_SECONDS + compiled_bytes * COMPILE_SECONDS_PER_BYTE
