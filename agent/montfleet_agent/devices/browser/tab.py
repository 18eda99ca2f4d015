"""The agent's end of its conversation with a browser tab. page.js is the other end.

A *visit* is a spell in which the page is loaded and visible. It ends when the page says so, is loaded again or falls
silent, and takes any unanswered plan with it. So nothing that ran hidden, or across a locked screen, is ever used.
"""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from montfleet_agent.devices.browser.wasm import Probe
from montfleet_agent.devices.device import OUT_OF_MEMORY, WASM_TRAP, DeviceUnavailable, hang
from montfleet_agent.devices.presence import DeviceAway
from montfleet_agent.harness.protocol import Answer, Crash, Plan
from montfleet_core.model import Text

HOLD_SECONDS = 4  # How long an idle page's request is held. A busy page calls as often.
INVITATION_SECONDS = 24 * 3600


class Hello(Probe):
    user_agent: Text
    is_isolated: bool


class Reply(StrEnum):
    ANSWER = "answer"
    FAULT = "fault"
    HANG = "hang"


@dataclass
class PendingPlan:
    number: int
    plan: bytes
    seconds: float
    reply: tuple[Reply, bytes] | None = None


def is_secret(offered: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(offered.encode(), secret.encode())


class Visit:
    def __init__(self, name: str, hello: Hello, silence_seconds: float) -> None:
        self.name, self.hello, self.secret = name, hello, secrets.token_urlsafe()
        self.job = self.activity = ""
        self._silence_seconds, self._heard_at, self._has_ended = silence_seconds, time.monotonic(), False
        self._pending: PendingPlan | None = None
        self._plans_sent = 0
        self._changed, self._one_plan_at_a_time = threading.Condition(), threading.Lock()

    @property
    def is_over(self) -> bool:
        return self._has_ended or time.monotonic() - self._heard_at > self._silence_seconds

    def hear(self) -> bool:
        """Notes a sign of life, unless it comes too late."""
        with self._changed:
            if self.is_over:
                return False
            self._heard_at = time.monotonic()
            return True

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def show(self, job: str, activity: str) -> None:
        with self._changed:
            self.job, self.activity = job, activity
            self._changed.notify_all()

    def await_plan(self) -> PendingPlan | None:
        """It returns early if there is something new to show."""
        with self._changed:
            shown = self.job, self.activity
            self._changed.wait_for(
                lambda: self._pending or self._has_ended or (self.job, self.activity) != shown, HOLD_SECONDS
            )
            return self._pending

    def take_reply(self, number: int, kind: Reply, body: bytes) -> None:
        """A browser may send a request twice, so a reply says which plan it is for."""
        with self._changed:
            if self._pending and self._pending.number == number and not self.is_over:
                self._pending.reply, self._pending = (kind, body), None
                self._changed.notify_all()

    def run(self, plan: Plan, seconds: float, check_browser: Callable[[], None] = lambda: None) -> Answer:
        """Raises Crash, DeviceAway if the visit ends first, and whatever `check_browser` does."""
        with self._one_plan_at_a_time:
            kind, body = self._send(plan.encode(), seconds, check_browser)
            if kind is Reply.HANG:  # By the wall clock, so a machine that stalls looks the same, once.
                kind, body = self._send(plan.encode(), seconds, check_browser)
        if kind is Reply.ANSWER:
            return plan.read_answer(body)
        if kind is Reply.HANG:
            raise hang(seconds)
        log = body.decode(errors="replace")
        cause = log.partition("\n")[0]
        if OUT_OF_MEMORY.search(cause):
            raise DeviceUnavailable(f"{self.name} is short of memory: {cause}")
        raise Crash(f"crashes: {cause}", log, trapped=WASM_TRAP in cause)

    def _send(self, plan: bytes, seconds: float, check_browser: Callable[[], None]) -> tuple[Reply, bytes]:
        # The page itself stops a plan that takes too long. This limit is for a page that does not.
        deadline = time.monotonic() + 2 * seconds + self._silence_seconds
        with self._changed:
            self._plans_sent += 1
            pending = self._pending = PendingPlan(self._plans_sent, plan, seconds)
            self._changed.notify_all()
            while pending.reply is None:
                check_browser()
                if self.is_over:
                    raise DeviceAway(f"{self.name} has left: its page was hidden, closed or cut off")
                if time.monotonic() > deadline:
                    self.end()
                    raise DeviceUnavailable(f"{self.name} took a plan and never answered")
                self._changed.wait(1)
            return pending.reply


class Tab:
    """A place for one browser. The first to bring the invitation gets the key, which lets it visit again."""

    def __init__(self, name: str, silence_seconds: float, *, warms_up: bool, key: str | None = None) -> None:
        self.name, self.warms_up, self.key, self._silence_seconds = name, warms_up, key, silence_seconds
        self.invitation = secrets.token_urlsafe(16)
        self._invited_until = time.time() + INVITATION_SECONDS
        self._visit: Visit | None = None
        self._lock = threading.Lock()

    @property
    def visit(self) -> Visit | None:
        visit = self._visit
        return None if visit is None or visit.is_over else visit

    def admit(self, invitation: str) -> bool:
        """Whatever key was given out before stops working."""
        with self._lock:
            if not is_secret(invitation, self.invitation) or time.time() > self._invited_until:
                return False
            self._invited_until, self.key = 0, secrets.token_urlsafe()
            self.end_visit()
            return True

    def begin_visit(self, hello: Hello) -> Visit:
        with self._lock:
            self.end_visit()
            self._visit = Visit(self.name, hello, self._silence_seconds)
            return self._visit

    def end_visit(self) -> None:
        if self._visit:
            self._visit.end()
