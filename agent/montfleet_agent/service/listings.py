"""Sends the machine code of what was timed or changed. That costs a compilation, so it waits until no job does.

What is owed is forgotten at a restart, and owed again by the next job that has the build.
"""

import logging
from collections import OrderedDict
from dataclasses import dataclass

from montfleet_agent.build.builder import Builder
from montfleet_agent.build.listing import listing_of
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.devices.device import Device
from montfleet_agent.service.client import Refused, Server
from montfleet_core.protocol.jobs import Findings
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.targets import Target

MAX_OWED = 2000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Debt:
    job: int
    recipe: Recipe
    target: Target
    builder: Builder


class Listings:
    def __init__(self, server: Server, builder: Builder) -> None:
        self._server, self._builder = server, builder
        self._owed: OrderedDict[str, _Debt] = OrderedDict()  # By build. The last goes first.
        self._settled: set[str] = set()

    @property
    def are_owed(self) -> bool:
        return bool(self._owed)

    def note(self, job: int, device: Device, base: Suite | None, head: Suite, findings: Findings) -> None:
        for each in findings.evidence:
            recipe = head.recipes.get(each.case.recipe_key)
            if not (recipe and each.head):
                continue
            old = each.base.build if each.base and each.base.is_sound else None
            is_changed = base is not None and old != each.head.build
            for build, source in (each.head.build, recipe), (old, base and base.counterpart(recipe)):
                if build and source and build not in self._settled and (is_changed or device.info.is_timed):
                    is_new = build not in self._owed
                    self._owed[build] = _Debt(job, source, device.info.target, device.own_builder or self._builder)
                    if is_changed or is_new:
                        self._owed.move_to_end(build, last=is_changed)  # Someone may be waiting to read a change.
        while len(self._owed) > MAX_OWED:
            self._owed.popitem(last=False)

    def send_one(self) -> None:
        if not self._owed:
            return
        build, debt = self._owed.popitem()
        try:
            self._send(build, debt)
            self._settled.add(build)
        except (BuildError, OSError, Refused) as error:
            _log.warning("no listing of %s: %s", debt.recipe, error)

    def _send(self, name: str, debt: _Debt) -> None:
        if isinstance(contract := debt.recipe.contract, Contract) and self._server.wants_listing(debt.job, name):
            build = debt.builder.kernel(debt.recipe, contract, debt.target)
            if build.hash == name:
                self._server.send_listing(debt.job, name, listing_of(debt.builder, build, debt.target))
