"""Analyses each build once, and holds what that showed against the build's promise."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from montfleet_agent.analysis import workers
from montfleet_agent.analysis.profiling import by_task
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.trace import Blame, Proof, Trace
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.build.debugging import with_line_table
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.cache import Cache, digest, digest_files
from montfleet_core.judging.checks import Properties
from montfleet_core.judging.profiles import Profile
from montfleet_core.suite.cases import is_library
from montfleet_core.suite.manifest import Reduction
from montfleet_core.targets import Target

ANALYSIS_VERSION = digest_files(*Path(__file__).parent.rglob("*.py"))

_Answer = TypeVar("_Answer", Trace, Proof)

_PACKAGES = {
    Target.X86_64: ("pypcode", "iced_x86"),
    Target.AARCH64: ("pypcode",),
    Target.ARMV7: ("pypcode",),
    Target.WASM32: (),
}


@dataclass(frozen=True)
class Analysis:
    properties: Properties
    misconduct: str = ""
    broken_promise: str = ""
    profiles: Mapping[str, Profile] = field(default_factory=dict)  # By task.


class Analyser:
    def __init__(self, builder: Builder, cache: Cache, target: Target) -> None:
        self._builder, self._cache, self._target = builder, cache, target
        self._missing = _missing(_PACKAGES[target])

    def analyse(self, build: Build) -> Analysis:
        """A library is described, and never judged."""
        trace = self.trace(build)
        return replace(self._judged(build, trace), profiles=by_task(trace.profiles, build.entry_points))

    def _judged(self, build: Build, trace: Trace) -> Analysis:
        if is_library(build.recipe.kernel.name):
            return Analysis(trace.properties)
        if trace.misconduct:
            return Analysis(trace.properties, misconduct=self._with_source_line(build, trace.misconduct))
        if trace.leak and build.recipe.variant.reduction is Reduction.BRANCH_FREE:
            leak = self._with_source_line(build, trace.leak)
            return Analysis(trace.properties, broken_promise=f"it is declared branch-free, but in {leak}")
        return Analysis(trace.properties)

    def prove(self, build: Build) -> Proof:
        contract = build.contract
        try:
            return self._ask(Proof, "proof", build, contract.input_limit, contract.output_limit)
        except CannotFollow as reason:
            return Proof(gap=str(reason))

    def trace(self, build: Build) -> Trace:
        try:
            return self._ask(Trace, "trace", build)
        except CannotFollow as reason:
            return Trace.not_followed(str(reason))

    def _ask(self, kind: type[_Answer], request: str, build: Build, *numbers: int) -> _Answer:
        """Raises CannotFollow, which is never remembered."""
        if self._missing:
            raise CannotFollow(f"this agent lacks {self._missing}, which docs/proofs.md says how to get")
        if build.why_not_followed:
            raise CannotFollow(build.why_not_followed)
        if not build.entry_points or any(op.entry not in build.entry_points for op in build.recipe.further_ops):
            raise CannotFollow("its entry points were not found")
        subject = Subject.of(build, self._target)
        particulars = (
            subject.features,
            subject.functions,
            subject.layout,
            subject.has_own_element,
            subject.lanes,
            subject.overlap,
            numbers,
        )
        key = f"{request}/{digest(ANALYSIS_VERSION, build.hash, repr(particulars))}"
        if known := self._cache.get(key):
            return kind.model_validate_json(known)
        try:
            answer = kind.model_validate(workers.ask(request, subject, *numbers))
        except workers.WorkerEnded as reason:
            raise CannotFollow(f"the analysis was cut short, with {reason}") from None
        self._cache.put(key, answer.model_dump_json().encode())
        return answer

    def _with_source_line(self, build: Build, blame: Blame) -> str:
        """That takes another compilation, so only a fault gets one."""
        line = None
        with suppress(BuildError, workers.WorkerEnded):
            file = with_line_table(self._builder, build, self._target)
            line = workers.ask("source line", file, build.image, blame.position)
        return str(blame.model_copy(update={"source_line": line}))


def listing_of(build: Build, target: Target) -> str:
    """With no decoder, it shows the bytes. Raises CannotFollow."""
    decoders = ("iced_x86",) if target is Target.X86_64 else _PACKAGES[target]
    with suppress(workers.WorkerEnded):
        if build.entry_points and (text := workers.ask("listing", Subject.of(build, target), not _missing(decoders))):
            return str(text)
    raise CannotFollow("its machine code cannot be listed")


def _missing(packages: Iterable[str]) -> str:
    return " and ".join(name for name in packages if not find_spec(name))
