"""The least change that counts, for each kernel. The base sets it, so that a branch cannot loosen its own."""

from collections.abc import Iterable
from typing import Self

from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD
from montfleet_core.model import Model
from montfleet_core.suite.kernels import Suite

HEADS_OWN_NOTE = "the head sets another threshold, which counts only once it is in the base"


class Thresholds(Model):
    """As fractions."""

    default: float = DEFAULT_THRESHOLD
    by_kernel: dict[str, float] = {}  # All of them, or none if no kernel has its own.

    @classmethod
    def set_by(cls, suite: Suite | None, otherwise: float = DEFAULT_THRESHOLD) -> Self:
        default = suite.threshold / 100 if suite and suite.threshold else otherwise
        kernels = list(suite.kernels.values()) if suite else []
        if not any(kernel.manifest.threshold for kernel in kernels):
            return cls(default=default)
        own = {each.name: each.manifest.threshold / 100 if each.manifest.threshold else default for each in kernels}
        former = {name: own[each.name] for each in kernels for name in each.names}
        return cls(default=default, by_kernel=former | own)

    def of(self, names: Iterable[str]) -> float:
        """Given a kernel's name, and then those that it has had."""
        return next((self.by_kernel[name] for name in names if name in self.by_kernel), self.default)

    def for_evidence(self, evidence: Evidence) -> float:
        return self.of([evidence.case.kernel, *evidence.former_names])

    def notes_on(self, head: Suite, otherwise: float = DEFAULT_THRESHOLD) -> list[str]:
        wanted = self.set_by(head, otherwise)
        names = [kernel.names for kernel in head.kernels.values()]
        return [HEADS_OWN_NOTE] if any(wanted.of(each) != self.of(each) for each in names) else []
