"""Hands a message to Apprise, which knows Slack, email, webhooks and the rest."""

import hashlib
import re
from typing import Any

import apprise
from apprise.plugins.email import NotifyEmail
from apprise.plugins.slack import NotifySlack
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_server.db.encryption import UnreadableSecret, redact
from montfleet_server.db.tables import now
from montfleet_server.db.tasks import TryLater
from montfleet_server.notifications.models import Delivery
from montfleet_server.settings import Settings

ANSWER_SECONDS = 30
_SENDING_SECONDS = 120  # For all the steps and recipients of one message.
# An @ inside a word pings nobody but for these two, and belongs to an address or a device: android@big.
_CHAT_MARKUP = re.compile(r"(?<![A-Za-z0-9])@|@(?=everyone|here)|\](?=\()")


def _notifier(url: str) -> apprise.Apprise:
    notifier = apprise.Apprise(asset=apprise.AppriseAsset(service_timeout=_SENDING_SECONDS))
    if not notifier.add(url) or len(notifier) != 1:
        raise UserError("that is not one Apprise URL, such as slack://xoxb-TOKEN/CHANNEL or json://HOST/PATH")
    return notifier


def masked(url: str) -> str:
    """Only the kind of service, and its host where it has one: a webhook's path may be its secret."""
    plugin = _notifier(url)[0]
    return f"{plugin.service_name} {plugin.host if plugin.host and '.' in plugin.host else ''}".strip()


def recipients(url: str) -> list[str]:
    """Email addresses and Slack's channels. Other services may name a recipient by a secret."""
    plugin = _notifier(url)[0]
    if isinstance(plugin, NotifyEmail):
        return [address for _, address in plugin.targets]
    return list(filter(None, plugin.channels)) if isinstance(plugin, NotifySlack) else []


def normalised(url: str) -> str:
    """The same for two ways of writing one destination."""
    plugin: Any = _notifier(url)[0]
    return str(plugin.url())


def fingerprint(url: str) -> str:
    """Enough to tell two apart, and too little to tell anything else."""
    return _fingerprint(normalised(url))[:4]


def send(url: str, title: str, body: str, reached: set[str] | None = None) -> str | None:
    """Returns what went wrong, if anything did. Recipients in `reached` are skipped, and those who take it join it."""
    notifier = _notifier(url)
    plugin = notifier[0]
    # Apprise gives up after 4 seconds, when a slow service has the message already. Email reads with the first limit.
    plugin.socket_connect_timeout = max(plugin.socket_connect_timeout, ANSWER_SECONDS)
    plugin.socket_read_timeout = max(plugin.socket_read_timeout, ANSWER_SECONDS)
    if reached is not None:
        _track_recipients(plugin, reached)
    if not isinstance(plugin, NotifyEmail):
        title, body = _inert(title).replace("<", "<\u200b"), _inert(body)  # Slack's workflows get a title unescaped.
    result = notifier.notify(title=title, body=body, body_format="text")
    if result:
        return None
    reasons = "; ".join(entry.message for entry in result.logs())
    return redact(reasons, url)[:500] or "it was not delivered"


def _inert(text: str) -> str:
    """Commit messages and names are anybody's text, and must not be able to ping a channel or disguise a link."""
    return _CHAT_MARKUP.sub("\\g<0>\u200b", text)


def _track_recipients(plugin: Any, reached: set[str]) -> None:
    """One URL may name several. Apprise remembers them within a call, and a retry must not tell them again either."""
    earlier = frozenset(reached)
    is_delivered, mark_delivered = plugin.is_delivered, plugin.mark_delivered

    def has_it(recipient: object, per_message: bool = False) -> bool:
        return _fingerprint(recipient) in earlier or is_delivered(recipient, per_message)

    def took_it(recipient: object, per_message: bool = False) -> None:
        reached.add(_fingerprint(recipient))
        mark_delivered(recipient, per_message)

    plugin.is_delivered, plugin.mark_delivered = has_it, took_it


def _fingerprint(recipient: object) -> str:
    """Some services name a recipient by a secret."""
    return hashlib.sha256(repr(recipient).encode()).hexdigest()


def deliver(session: Session, settings: Settings, delivery_id: int) -> None:
    delivery = session.get(Delivery, delivery_id, with_for_update=True)
    if delivery and not delivery.delivered_at:
        try:
            url = delivery.destination.read_url(settings)
        except UnreadableSecret as error:
            raise TryLater(str(error)) from None
        reached = set(delivery.reached)
        delivery.error = send(url, delivery.title, delivery.body, reached)
        delivery.reached = sorted(reached)
        if delivery.error:
            raise TryLater(delivery.error)
        delivery.delivered_at = now()
