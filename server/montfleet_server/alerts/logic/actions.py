"""What the alert logic asks for. analysis.py carries it out."""

from dataclasses import dataclass
from enum import StrEnum

from montfleet_server.alerts.logic.search import RegressionSearch
from montfleet_server.alerts.logic.state import SeriesState
from montfleet_server.runs.purposes import Purpose


class Blame(StrEnum):
    COMMIT = "commit"  # This commit did it.
    RANGE = "range"  # One of those after `since` did, and they could not be told apart.
    CREEP = "creep"  # No one commit did. The small steps after `since` passed the threshold here.


@dataclass(frozen=True)
class StoreSeries:
    series: SeriesState


@dataclass(frozen=True)
class RunJob:
    """On the same device, as part of the same submission."""

    purpose: Purpose
    search: RegressionSearch
    head: str
    base: str | None


@dataclass(frozen=True)
class StartBisection:
    """List the commits that touched the suite, and give them to `bisection.begin`."""

    search: RegressionSearch


@dataclass(frozen=True)
class RaiseAlert:
    """For each of the search's cases, between its good commit and its culprit."""

    search: RegressionSearch
    blame: Blame


Action = StoreSeries | RunJob | StartBisection | RaiseAlert
