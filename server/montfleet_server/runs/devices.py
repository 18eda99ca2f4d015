"""What a change in the fleet means for the work that is waiting."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.protocol.jobs import Inventory
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.fleet import agents
from montfleet_server.fleet.models import Agent
from montfleet_server.fleet.wakeups import wake
from montfleet_server.projects.models import Project


def take_inventory(session: Session, agent: Agent, inventory: Inventory) -> None:
    """Jobs may have been waiting for a device that has arrived, and it may not have judged main yet."""
    arrivals = agents.store_inventory(session, agent, inventory)
    if arrivals:
        wake(session, agent.id)
        for project_id in session.scalars(select(Project.id)):
            defer(session, BackgroundTask.WATCH_PROJECT, project_id)
