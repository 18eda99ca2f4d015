"""Takes recipes to checked builds on one device, and lets only sound ones be timed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.build.packages.workspace import ToolchainLacking
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.cache import digest
from montfleet_agent.devices.device import Device, Progress
from montfleet_agent.engine.analyses import Analyses
from montfleet_agent.engine.faults import KnownFaults, analysed_fault, check_of
from montfleet_agent.engine.pacing import measure_when_fit
from montfleet_agent.engine.stages import Countdown, Stage
from montfleet_agent.engine.twins import Twins
from montfleet_agent.gate.check import run_gate, run_operands
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.gate.sheet import shared_sheet
from montfleet_agent.gate.version import GATE_VERSION
from montfleet_agent.harness.protocol import Crash
from montfleet_agent.measure.runners import RunnerFault
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_agent.shares import WORKERS
from montfleet_core.judging.checks import Check, Status
from montfleet_core.protocol.devices import Conditions
from montfleet_core.suite.cases import Inputs, Task, Workload
from montfleet_core.suite.contract import Contract, Refusal
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.targets import FUSED_MADD

_Result = TypeVar("_Result")
_PASSED = b"passed"
_ACTIVITIES = {Stage.GATE: "building and gating", Stage.ANALYSIS: "building and gating", Stage.PROOF: "checking"}

# Given builds' hashes, the faults that someone else has on record for them on this device.
FaultLookup = Callable[[Sequence[str]], Iterable[Check]]


@dataclass(frozen=True)
class Checked:
    check: Check
    build: Build | None = None  # Only if it is sound, so that nothing else can be timed.

    def at(self, task: Task) -> "Checked":
        """The same, unless the build cannot take on this task."""
        if self.build is None:
            return self
        if task.op not in self.build.recipe.timed_ops:
            reason = f"it is not offered for {task.op}"
        elif task.workload is Workload.CHAIN and not self.build.contract.chains:
            reason = "its results may pass the bound on its operands, so it cannot be chained"
        elif task.inputs is Inputs.FULL_WIDTH and not self.build.contract.takes_full_width:
            reason = "it does not take full-width operands"
        else:
            return self
        return Checked(self.check.model_copy(update={"status": Status.SKIPPED, "reason": reason}))


class Workbench:
    """Lives for one run."""

    def __init__(
        self,
        device: Device,
        builder: Builder,
        progress: Progress = lambda _: None,
        libraries: Suite | None = None,
        faults_elsewhere: FaultLookup = lambda _: (),
    ) -> None:
        self.libraries = list(libraries.recipes.values()) if libraries else []  # They join every ranking.
        self.device = device
        self.progress = progress
        self.stopwatch = Stopwatch(device)
        self._builder = device.own_builder or builder
        self._cache = builder.cache
        self._faults = KnownFaults(builder.cache, device.info)
        self._faults_elsewhere = faults_elsewhere
        self._found_elsewhere: dict[str, list[Check]] = {}  # By build. Each is asked about once.
        self._checked: dict[Recipe, Checked] = {}
        self._ready_to_time: set[Recipe] = set()
        self.analyses = Analyses(Analyser(self._builder, builder.cache, device.info.target))
        self.twins = Twins(self._builder, device.info.target)
        self._last_stage = Stage.PROOF
        self._reached: dict[Recipe, Stage] = {}
        self._countdown = Countdown()
        self._conditions: Conditions | None = None

    def __contains__(self, recipe: Recipe) -> bool:
        return recipe in self._checked

    def __getitem__(self, recipe: Recipe) -> Checked:
        """As it stands now: a fault may have been seen since, in this recipe or one with the same machine code."""
        checked = self._checked[recipe]
        if checked.build is None:
            return checked
        if fault := self._faults.of(checked.build):
            return Checked(fault)
        if broken_promise := self.analyses.broken_promise(recipe):
            return Checked(analysed_fault(checked.build, broken_promise))
        return checked

    def expect(self, recipes: Iterable[Recipe]) -> None:
        """From now on, progress is counted over all of these."""
        self._countdown = Countdown(each for each in recipes if not isinstance(self._contract_here(each), Refusal))

    def check(self, recipes: Iterable[Recipe], will_time: Callable[[Recipe], bool]) -> None:
        """Builds, analyses and gates on as many cores as memory allows. Nothing is timed until it returns."""
        unique, stage = list(dict.fromkeys(recipes)), self._last_stage
        to_time = {recipe for recipe in unique if will_time(recipe)} - self._ready_to_time
        waiting = [each for each in unique if each in to_time or self._reached.get(each, 0) < stage]
        pool = ThreadPoolExecutor(WORKERS)
        try:
            futures = [pool.submit(self._check, recipe, stage, recipe in to_time) for recipe in waiting]
            for number, (recipe, future) in enumerate(zip(waiting, futures, strict=True), start=1):
                count = self._countdown if self._countdown.total else f"{number} of {len(waiting)}"
                self.progress(f"{_ACTIVITIES[stage]} {recipe} ({count})")
                self._checked[recipe] = future.result()
                self._reached[recipe] = max(stage, self._reached.get(recipe, stage))
                self._countdown.note(recipe, stage)
        finally:
            pool.shutdown(cancel_futures=True)
        self._ready_to_time |= to_time
        self._adopt_faults_from_elsewhere([build for recipe in waiting if (build := self[recipe].build)])

    @contextmanager
    def up_to(self, stage: Stage) -> Iterator[None]:
        """So that times come first. A build's next check outside it goes on from there."""
        before, self._last_stage = self._last_stage, stage
        try:
            yield
        finally:
            self._last_stage = before

    def analysis_put_off(self) -> AbstractContextManager[None]:
        return self.up_to(Stage.GATE)

    def measure(self, measurement: Callable[[], _Result]) -> _Result | None:
        """None if a build went wrong in it. That build's check then says so."""
        try:
            result, self._conditions = measure_when_fit(self.device, self.progress, measurement)
        except RunnerFault as fault:
            for build, cause in fault.causes.items():
                self.record_fault(build, cause)
            return None
        return result

    def record_fault(self, build: Build, cause: Wrong | Crash) -> None:
        self._faults.add(check_of(build, cause))
        self._disprove_if_wrong(build)

    def take_conditions(self) -> Conditions | None:
        """Those of the latest measurement, if there has been one since they were last taken."""
        conditions, self._conditions = self._conditions, None
        return conditions

    def fingerprint(self, recipe: Recipe) -> tuple[str, int] | Refusal:
        """Recipes with equal fingerprints are sure to fare alike, with no need to build either."""
        contract = self._contract_here(recipe)
        if isinstance(contract, Refusal):
            return contract
        return self._builder.inputs_digest(recipe, contract, self.device.info.target), contract.input_limit

    def _contract_here(self, recipe: Recipe) -> Contract | Refusal:
        info, declared = self.device.info, recipe.variant.settings.targets
        if info.target not in declared:
            return Refusal(f"it is written for {' and '.join(declared)}, not {info.target}")
        if missing := [feature for feature in declared[info.target] if feature not in info.features]:
            if missing == [FUSED_MADD]:
                return Refusal("this engine's multiply-add is not fused")
            return Refusal(f"the device lacks {' and '.join(missing)}")
        if info.target not in recipe.variant.targets:
            return Refusal("ARMv7 has no 128-bit products, so no 64-bit limbs")
        if absence := recipe.why_absent(info.target):
            return Refusal(absence)
        return recipe.contract

    def build(self, recipe: Recipe) -> Build | Check:
        """One that has not been through the gate, or why there is none."""
        contract = self._contract_here(recipe)
        if isinstance(contract, Refusal):
            return Check(status=Status.SKIPPED, reason=contract.reason)
        if lack := self._builder.lacks(recipe, self.device.info.target):
            return Check(status=Status.SKIPPED, reason=lack)
        try:
            return self._builder.kernel(recipe, contract, self.device.info.target, self.twins.of)
        except ToolchainLacking as lacking:
            return Check(status=Status.SKIPPED, reason=str(lacking))
        except BuildError as error:
            return Check(status=Status.FAILED, reason=error.reason, log=error.log)

    def _check(self, recipe: Recipe, stage: Stage, will_time: bool) -> Checked:
        known = self._checked.get(recipe)
        if known and not known.build:
            return known
        build = (known and known.build) or self.build(recipe)
        if isinstance(build, Check):
            return Checked(build)
        if stage >= Stage.ANALYSIS and (misconduct := self.analyses.analyse(build).misconduct):
            self.analyses.leave_unproved(build)
            return Checked(analysed_fault(build, misconduct))  # The gate would see a crash or a hang at best.
        if not known:
            self._try("gate", build, partial(run_gate, self.device, sheets=partial(shared_sheet, cache=self._cache)))
        if stage is Stage.PROOF:
            self._prove(build)
        may_fail_late = stage >= Stage.ANALYSIS and self.analyses.analyse(build).properties.reentrant is False
        if may_fail_late or (will_time and self.device.info.is_timed):
            self._try("soak", build, self.stopwatch.soak)
        self._disprove_if_wrong(build)
        return Checked(check_of(build), build)

    def _prove(self, build: Build) -> None:
        """Where the proof fails, only the device can say that the build is wrong."""
        if self._faults.of(build):
            self.analyses.leave_unproved(build)
        elif operands := self.analyses.prove(build).failing_operands:
            x, y = int(operands[0], 16), int(operands[-1], 16)
            trial = partial(run_operands, self.device, "solved for from a failed proof", x, y)
            self._try(f"witness/{digest(*operands)}", build, trial)

    def _disprove_if_wrong(self, build: Build) -> None:
        if (fault := self._faults.of(build)) and fault.counterexample:
            self.analyses.disprove(build, fault.reason)

    def _try(self, name: str, build: Build, trial: Callable[[Build], None]) -> None:
        """Records any fault that the trial finds. A trial that the build has passed before is not repeated."""
        contract = build.contract
        promise = f"{contract.layout} {contract.input_limit} {contract.output_limit} {build.traits}"
        key = f"{name}/{digest(GATE_VERSION, self.device.info.model_dump_json(), build.hash, promise)}"
        if self._faults.of(build) or self._cache.get(key) == _PASSED:
            return
        try:
            trial(build)
        except (Wrong, Crash) as cause:
            self.record_fault(build, cause)
        except RunnerFault as fault:
            self.record_fault(build, fault.causes[build])
        else:
            self._cache.put(key, _PASSED)

    def _adopt_faults_from_elsewhere(self, builds: Sequence[Build]) -> None:
        """A rare fault may never show again, and this machine may have been set up anew since it did."""
        by_hash = {build.hash: build for build in builds}
        if new := [name for name in by_hash if name not in self._found_elsewhere]:
            faults = list(self._faults_elsewhere(new))
            self._found_elsewhere |= {name: [each for each in faults if each.build == name] for name in new}
        for name, build in by_hash.items():
            for fault in self._found_elsewhere[name]:
                if fault.still_holds(build.traits, build.contract.input_limit):
                    self._faults.add(fault)
                    self._disprove_if_wrong(build)
