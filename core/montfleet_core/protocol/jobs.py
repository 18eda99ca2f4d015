"""What an agent and the server say to each other."""

from collections.abc import Sequence
from enum import StrEnum

from pydantic import AliasChoices, Field

from montfleet_core.judging.checks import AnalysedBuild
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import RankingRun
from montfleet_core.judging.thresholds import Thresholds
from montfleet_core.model import Label, Model, Text
from montfleet_core.protocol.devices import Conditions, DeviceInfo
from montfleet_core.suite.cases import Case
from montfleet_core.suite.kernels import MAX_RECIPES
from montfleet_core.suite.selection import Selection

PROTOCOL_VERSION = 2
LEASE_SECONDS = 60
MAX_WAIT_SECONDS = 50  # Proxies commonly end a silent request at 60.
LOCAL_AGENT = "local"  # The agent of `montfleet up`. Its devices go by their bare names.


class Ranks(StrEnum):
    """Which fields a job ranks afresh."""

    NEW_KERNELS = "new-kernels"
    CHANGED_FIELDS = "changed-fields"
    EVERYTHING = "everything"


class Credentials(Model):
    name: str
    token: str


class Inventory(Model):
    """The devices that an agent has now."""

    protocol: int
    devices: list[DeviceInfo] = Field(max_length=64)


class Assignment(Model):
    """A job, leased to an agent for one attempt."""

    job: int
    attempt: int
    device: str
    title: str
    head: str  # Bundles, by digest.
    base: str | None
    suite_folder: str  # For messages.
    selection: Selection
    thresholds: Thresholds
    ranks: Ranks
    answered: list[Case]


class Findings(Model):
    """One step's worth of a comparison."""

    evidence: list[Evidence] = []
    # The second name is that in updates that an older agent left unsent.
    rankings: list[RankingRun] = Field(default=[], validation_alias=AliasChoices("rankings", "races"))
    analyses: list[AnalysedBuild] = []
    conditions: Conditions | None = None


class Update(Model):
    """Renews the lease. Sending the same findings twice is harmless."""

    attempt: int = Field(ge=0, lt=2**31)
    activity: Text = ""
    findings: Findings = Findings()


class FaultQuery(Model):
    builds: Sequence[Label] = Field(max_length=2 * MAX_RECIPES)  # By the hashes of their machine code.


class Directive(Model):
    should_yield: bool  # A more urgent job waits for this agent.


class Ending(StrEnum):
    DONE = "done"
    YIELDED = "yielded"
    FAULT = "fault"  # Of the machine or the agent. A kernel's failure is a result, not a fault.


class Release(Model):
    attempt: int = Field(ge=0, lt=2**31)
    ending: Ending
    error: Text = ""
