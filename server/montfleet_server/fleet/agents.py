"""Enrols agents, and keeps the list of their devices."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Engine, bindparam, func, select, text
from sqlalchemy.orm import Session, joinedload

from montfleet_core.errors import UserError, unknown_name
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Credentials, Inventory
from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Token, Use
from montfleet_server.access.tokens import require
from montfleet_server.db.tables import lock, now
from montfleet_server.errors import Conflict, NotFound
from montfleet_server.fleet.models import Agent, Device

ENROLMENT_LIFETIME = timedelta(days=1)
_NO_DEVICE = -1  # Matches no row.
_SEEN_PRECISION = timedelta(seconds=10)
_BY_SECRET = (
    select(Token, Agent)
    .outerjoin(Agent, Agent.token_id == Token.id)
    .where(Token.secret_hash == bindparam("hash"), Token.use == Use.BEARER)
)
_CHECK_IN = text("""
    update agents set last_seen_at = now() from tokens
    where tokens.id = token_id and secret_hash = :hash and use = 'bearer'
      and revoked_at is null and (expires_at is null or expires_at > now())
    returning agents.id, last_seen_at, exists (
      select from devices join jobs on device_id = devices.id where agent_id = agents.id and finished_at is null
    ) as has_work
""")


class CheckIn(NamedTuple):
    agent_id: int
    at: datetime
    has_work: bool  # Whether it has an open job.


def invite(session: Session, name: str, labels: Sequence[str] | None = None) -> str:
    """A one-time secret. Inviting a name again lets a reinstalled machine take over its history."""
    token, secret = tokens.issue(session, name, Role.AGENT, Use.ENROLMENT, ENROLMENT_LIFETIME)
    agent = session.scalar(select(Agent).where(Agent.name == name)) or Agent(name=name, token_id=token.id)
    if labels is not None:
        agent.labels = list(labels)
    session.add(agent)
    return secret


def enrol(session: Session, secret: str) -> Credentials:
    """Spends an invitation. Whatever token the agent had before stops working."""
    name = tokens.authenticate(session, secret, Use.ENROLMENT).name
    agent = session.scalars(select(Agent).where(Agent.name == name)).one()
    tokens.revoke(session, session.get_one(Token, agent.token_id))
    token, bearer = tokens.issue(session, name, Role.AGENT)
    agent.token_id = token.id
    return Credentials(name=name, token=bearer)


def authenticate(session: Session, secret: str) -> Agent:
    token, agent = session.execute(_BY_SECRET, {"hash": tokens.hash_of(secret)}).first() or (None, None)
    require(tokens.valid(token, Use.BEARER), Role.AGENT)
    assert agent
    return agent


def identify(session: Session, secret: str) -> Agent:
    """It notes the call too."""
    agent = authenticate(session, secret)
    _note_call(agent)
    return agent


def _note_call(agent: Agent) -> None:
    if now() - agent.last_seen_at > _SEEN_PRECISION:
        agent.last_seen_at = now()


def check_in(engine: Engine, secret: str) -> CheckIn | None:
    """None if the secret is no agent's valid token.

    This is all that an idle agent costs, so it is one statement, outside the ORM and any transaction.
    """
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        found = connection.execute(_CHECK_IN, {"hash": tokens.hash_of(secret)}).first()
    return CheckIn(found.id, found.last_seen_at, found.has_work) if found else None


def has_called_since(session: Session, earlier: CheckIn) -> bool:
    return session.scalar(select(Agent.last_seen_at).where(Agent.id == earlier.agent_id)) != earlier.at


def store_inventory(session: Session, agent: Agent, inventory: Inventory) -> list[str]:
    """Returns the names of the devices that have arrived since the last one.

    The call must not have been noted yet: an agent that was off for a week did not see a missing device just now.
    """
    if inventory.protocol != PROTOCOL_VERSION:
        older = "agent" if inventory.protocol < PROTOCOL_VERSION else "server"
        raise Conflict(
            f"the agent speaks protocol {inventory.protocol} and the server {PROTOCOL_VERSION}: upgrade the {older}"
        )
    lock(session, agent)
    known = {each.local_name: each for each in session.scalars(select(Device).where(Device.agent_id == agent.id))}
    offered = {info.name: info for info in inventory.devices}
    arrivals = [name for name in offered if not (name in known and known[name].is_offered)]
    for name, device in known.items():
        device.is_offered = name in offered
        device.left_at = None if device.is_offered else device.left_at or agent.last_seen_at
    _note_call(agent)
    for name, info in offered.items():
        device = known.get(name) or Device(
            agent_id=agent.id,
            local_name=name,
            name=Device.full_name(agent.name, name),
            is_offered=True,
            is_optional=info.is_optional,
        )
        for key, value in info.model_dump(exclude={"name", "is_optional"}).items():
            setattr(device, key, value)
        session.add(device)
    return arrivals


def choose_devices(session: Session, names: Sequence[str] = ()) -> list[Device]:
    """Those that answer to any of the names, even if they are unplugged now. With no names, all that are offered."""
    known = session.scalars(select(Device).order_by(Device.id).options(joinedload(Device.agent))).all()
    devices = [device for device in known if not device.is_retired]
    for name in names:
        if any(device.answers_to(name) for device in devices):
            continue
        if retired := next((device for device in known if device.answers_to(name)), None):
            raise UserError(f"{retired.name} is retired: name another device, or resume it")
        raise unknown_name("device", name, [device.name for device in devices])
    return [device for device in devices if (any(map(device.answers_to, names)) if names else device.is_offered)]


def device_id_to_filter_by(session: Session, name: str, token: Token | None) -> int:
    """With no token there is no hint, and an unknown device looks like one that has no public results."""
    if found := session.scalar(select(Device.id).where(func.lower(Device.name) == name.lower())):
        return found
    if token is None:
        return _NO_DEVICE
    raise NotFound(str(unknown_name("device", name, session.scalars(select(Device.name)).all())))
