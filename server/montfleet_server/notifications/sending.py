"""Hands a message to Apprise, which knows Slack, email, webhooks and the rest."""

import apprise
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_server.db.encryption import UnreadableSecret, redact
from montfleet_server.db.tables import now
from montfleet_server.db.tasks import TryLater
from montfleet_server.notifications.models import Delivery
from montfleet_server.settings import Settings

TIMEOUT_SECONDS = 20


def _notifier(url: str) -> apprise.Apprise:
    notifier = apprise.Apprise()
    if not notifier.add(url) or len(notifier) != 1:
        raise UserError("that is not one Apprise URL, such as slack://xoxb-TOKEN/CHANNEL or json://HOST/PATH")
    return notifier


def masked(url: str) -> str:
    """Only the kind of service, and its host where it has one: a webhook's path may be its secret."""
    plugin = _notifier(url)[0]
    return f"{plugin.service_name} {plugin.host if plugin.host and '.' in plugin.host else ''}".strip()


def send(url: str, title: str, body: str) -> str | None:
    """Returns what went wrong, if anything did."""
    # Commit messages and names are anybody's text, and must not be able to ping a channel.
    title, body = (text.replace("@", "@\u200b") for text in (title, body))
    result = _notifier(url).notify(title=title, body=body, body_format="text", timeout=TIMEOUT_SECONDS)
    return (
        None
        if result
        else redact("; ".join(entry.message for entry in result.logs()), url)[:500] or "it was not delivered"
    )


def deliver(session: Session, settings: Settings, delivery_id: int) -> None:
    delivery = session.get(Delivery, delivery_id, with_for_update=True)
    if delivery and not delivery.delivered_at:
        try:
            delivery.error = send(delivery.destination.read_url(settings), delivery.title, delivery.body)
        except UnreadableSecret as error:
            raise TryLater(str(error)) from None
        if delivery.error:
            raise TryLater(delivery.error)
        delivery.delivered_at = now()
