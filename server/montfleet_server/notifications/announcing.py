"""Decides who hears of what, and when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, joinedload

from montfleet_server.alerts import reading, wording
from montfleet_server.alerts.models import Mute, Severity
from montfleet_server.db.dash import Record, Records
from montfleet_server.db.encryption import UnreadableSecret
from montfleet_server.db.tables import now
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.fleet.models import Agent, Availability, Device
from montfleet_server.notifications.models import Delivery, Destination
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.settings import Settings

GATHERING = timedelta(minutes=2)  # How long an alert waits for its submission's other devices.
SILENCE_BEFORE_NOTICE = timedelta(minutes=15)
MAX_BODY_LENGTH = 1800  # Discord takes 2,000 characters, title included.
MAX_LINE_LENGTH = 250


def announce_alerts(session: Session, settings: Settings, project_id: int) -> None:
    mutes = session.scalars(select(Mute).where(Mute.project_id == project_id, Mute.expires_at > now())).all()
    destinations = session.scalars(select(Destination).where(Destination.project_id == project_id)).all()
    for alert in reading.open_alerts(session, project_id):
        listeners = _listeners(destinations, Severity(alert.severity), alert.opened_at)
        if not (listeners and _is_ripe(session, alert)):
            continue
        if audible := _audible_findings(session, alert, mutes):
            title, topic = f"{alert.project}: {wording.headline(alert)}", f"alert {alert.id}"
            if alert.reopenings:
                title, topic = f"{title} (reopened)", f"{topic} reopening {alert.reopenings}"
            _post(session, listeners, topic, title, _alert_body(alert, audible, settings))


def _is_ripe(session: Session, alert: Record) -> bool:
    return now() - alert.opened_at > GATHERING or session.get_one(Submission, alert.submission_id).state.is_over


def _audible_findings(session: Session, alert: Record, mutes: Sequence[Mute]) -> Records:
    standing = [each for each in reading.findings(session, alert.id) if not (each.is_fixed or each.is_accepted)]
    if not mutes:
        return standing
    devices = {device.id: device for device in session.scalars(select(Device).options(joinedload(Device.agent)))}

    def is_muted(finding: Record) -> bool:
        return any(mute.covers(finding.kernel, finding.field, devices[finding.device_id]) for mute in mutes)

    return [finding for finding in standing if not is_muted(finding)]


def _alert_body(alert: Record, findings: Records, settings: Settings) -> str:
    opening = wording.cause(alert)[:MAX_LINE_LENGTH] + "\n"
    closing = f"\nReport: {settings.link(reading.path_of(alert.id))}\nReproduce: {wording.reproduction(alert)}"
    lines: list[str] = []
    room = MAX_BODY_LENGTH - len(opening + closing) - len("and 9999 more cases")
    for number, finding in enumerate(findings):
        line = wording.describe(finding)[:MAX_LINE_LENGTH]
        room -= len(line) + 1
        if room < 0:
            lines.append(f"and {len(findings) - number} more cases")
            break
        lines.append(line)
    return "\n".join([opening, *lines, closing])


def announce_silence(session: Session, settings: Settings) -> None:
    """Once for each time that an agent falls silent. Devices that are drained or retired are expected to."""
    expected = select(Device.agent_id).where(Device.is_offered, Device.availability == Availability.ACTIVE)
    silent = select(Agent).where(Agent.id.in_(expected), Agent.last_seen_at < now() - SILENCE_BEFORE_NOTICE)
    destinations = _one_for_each_url(session, settings)
    for agent in session.scalars(silent):
        since = f"{agent.last_seen_at:%Y-%m-%d %H:%M:%S %Z}"
        body = f"Nothing has come from {agent.name} since {since}.\nFleet: {settings.link('/fleet')}"
        listeners = _listeners(destinations, Severity.MINOR, agent.last_seen_at)
        _post(session, listeners, f"silence {agent.id} {since}", f"The agent {agent.name} is silent", body)


def _one_for_each_url(session: Session, settings: Settings) -> list[Destination]:
    """Projects may share a channel, which hears of the fleet once."""
    found: dict[str, Destination] = {}
    for destination in session.scalars(select(Destination).order_by(Destination.id)):
        try:
            found.setdefault(destination.read_url(settings), destination)
        except UnreadableSecret:
            found[destination.url] = destination
    return list(found.values())


def _listeners(destinations: Sequence[Destination], severity: Severity, when: datetime) -> list[Destination]:
    """A new destination is not flooded with old news."""
    return [each for each in destinations if severity.reaches(each.least_severity) and each.created_at <= when]


def _post(session: Session, destinations: Sequence[Destination], topic: str, title: str, body: str) -> None:
    for destination in destinations:
        statement = insert(Delivery).values(destination_id=destination.id, topic=topic, title=title[:150], body=body)
        if delivery_id := session.scalar(statement.on_conflict_do_nothing().returning(Delivery.id)):
            defer(session, BackgroundTask.DELIVER, delivery_id)
