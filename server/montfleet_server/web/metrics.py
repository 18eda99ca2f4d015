"""The state of the service, read from the database at each scrape, so that every replica tells the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session, joinedload

from montfleet_server.alerts.models import Alert, AlertState
from montfleet_server.db.tables import now
from montfleet_server.fleet.models import Availability, Device
from montfleet_server.notifications.models import Delivery
from montfleet_server.runs.models.jobs import Job, JobState

_DEVICE_STATES = ("online", "offline", Availability.DRAINING, Availability.RETIRED)
_OPEN_JOBS = (JobState.HELD, JobState.QUEUED, JobState.RUNNING, JobState.ANALYSING)


class ServiceState(Collector):
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[GaugeMetricFamily]:
        session, is_open = self._session, Job.finished_at.is_(None)
        jobs = session.execute(select(Job.state, func.count()).where(is_open).group_by(Job.state))
        yield _by_state("jobs", "Jobs that have not ended", _OPEN_JOBS, dict(jobs.all()))
        alerts = session.execute(select(Alert.state, func.count()).group_by(Alert.state))
        yield _by_state("alerts", "Alerts", AlertState, dict(alerts.all()))
        devices = Counter(map(_state_of, session.scalars(select(Device).options(joinedload(Device.agent)))))
        yield _by_state("devices", "Devices", _DEVICE_STATES, devices)

        oldest = session.scalar(select(func.min(Job.queued_at)).where(is_open, Job.state == JobState.QUEUED))
        waited = (now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily("montfleet_oldest_queued_job_seconds", "How long it has waited", waited)
        undelivered = session.scalar(select(func.count()).where(Delivery.delivered_at.is_(None)))
        yield GaugeMetricFamily("montfleet_undelivered_notifications", "Messages that are being retried", undelivered)
        tasks = session.scalar(text("select count(*) from procrastinate_jobs where status in ('todo', 'doing')"))
        yield GaugeMetricFamily("montfleet_waiting_chores", "Background work that is not done yet", tasks)


def _state_of(device: Device) -> str:
    return (
        device.availability
        if device.availability is not Availability.ACTIVE
        else "online"
        if device.is_online
        else "offline"
    )


def _by_state(name: str, meaning: str, states: Iterable[str], counts: Mapping[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"montfleet_{name}", meaning, labels=["state"])
    for state in states:
        family.add_metric([state], counts.get(state, 0))
    return family
