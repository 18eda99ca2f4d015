"""Sends the machine code of what was timed or changed. It waits until no job does.

The queue is forgotten at a restart. A listing is queued again by the next job that has the build.
"""

import logging
from collections import OrderedDict
from dataclasses import dataclass

from montfleet_agent.analysis.analyser import listing_of
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.build.builder import Builder
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.devices.device import Device
from montfleet_agent.service.client import Refused, Server
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.protocol.jobs import Findings
from montfleet_core.protocol.listings import Listing
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.targets import Target

MAX_PENDING = 2000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _PendingListing:
    job: int
    recipe: Recipe
    target: Target
    builder: Builder


class Listings:
    def __init__(self, server: Server, builder: Builder) -> None:
        self._server, self._builder = server, builder
        self._pending: OrderedDict[str, _PendingListing] = OrderedDict()  # By build. The last goes first.
        self._done: set[str] = set()  # Builds that need nothing more.

    @property
    def are_pending(self) -> bool:
        return bool(self._pending)

    def note(self, job: int, device: Device, base: Suite | None, head: Suite, findings: Findings) -> None:
        builder = device.own_builder or self._builder
        for each in findings.evidence:
            recipe = head.recipes.get(each.case.recipe_key)
            if not (recipe and each.head):
                continue
            old = each.base.build if each.base and each.base.is_sound else None
            is_changed = base is not None and old != each.head.build
            if not (is_changed or device.info.is_timed):
                continue
            old_recipe = base.counterpart(recipe) if base else None
            for build, source in (each.head.build, recipe), (old, old_recipe):
                if build and source and build not in self._done:
                    pending = _PendingListing(job, source, device.info.target, builder)
                    self._queue(build, pending, is_changed)
        while len(self._pending) > MAX_PENDING:
            self._pending.popitem(last=False)

    def _queue(self, build: str, pending: _PendingListing, is_changed: bool) -> None:
        is_new = build not in self._pending
        self._pending[build] = pending
        if is_changed or is_new:
            self._pending.move_to_end(build, last=is_changed)  # Someone may be waiting to read a change.

    def send_one(self) -> None:
        if not self._pending:
            return
        build, pending = self._pending.popitem()
        try:
            self._send(build, pending)
            self._done.add(build)
        except (BuildError, CannotFollow, MachineTrouble, OSError, Refused) as error:
            _log.warning("no listing of %s: %s", pending.recipe, error)

    def _send(self, name: str, pending: _PendingListing) -> None:
        contract = pending.recipe.contract
        if isinstance(contract, Contract) and self._server.wants_listing(pending.job, name):
            build = pending.builder.kernel(pending.recipe, contract, pending.target)
            if build.hash == name:
                listing = Listing.cut_to_fit(listing_of(build, pending.target))
                self._server.send_listing(pending.job, name, listing)
