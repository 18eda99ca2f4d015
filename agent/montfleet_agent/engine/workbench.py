"""Takes recipes to builds that have passed the gate on one device."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from montfleet_agent.build import rust
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.cache import digest
from montfleet_agent.devices.device import Device, Progress
from montfleet_agent.engine.pacing import measure_when_fit
from montfleet_agent.gate.check import GATE_VERSION, run_gate
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.harness.protocol import Crash
from montfleet_agent.measure.runners import RunnerFault
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_agent.shares import WORKERS
from montfleet_core.judging.checks import Check, Status
from montfleet_core.protocol.devices import Conditions
from montfleet_core.suite.cases import Inputs, Task, Workload
from montfleet_core.suite.contract import Contract, Refusal
from montfleet_core.suite.kernels import RUST_FILE, Recipe, Suite
from montfleet_core.targets import FUSED_MADD, Target

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Vetted:
    outcome: Check
    build: Build | None = None  # Only if it is sound, so that nothing else can be timed.

    def at(self, task: Task) -> "Vetted":
        """The same, unless the build cannot take on this task."""
        if self.build is None:
            return self
        if task.workload is Workload.CHAIN and not self.build.contract.chains:
            reason = "its results may pass the bound on its operands, so it cannot be chained"
        elif task.inputs is Inputs.FULL_WIDTH and not self.build.contract.takes_full_width:
            reason = "it does not take full-width operands"
        else:
            return self
        return Vetted(self.outcome.model_copy(update={"status": Status.SKIPPED, "reason": reason}))


class Workbench:
    """Lives for one run. A build that goes wrong at any point in it stays wrong."""

    def __init__(
        self, device: Device, builder: Builder, progress: Progress = lambda _: None, libraries: Suite | None = None
    ) -> None:
        self.libraries = list(libraries.recipes.values()) if libraries else []  # They join every race.
        self.device, self.progress, self.stopwatch = device, progress, Stopwatch(device)
        self._builder, self._cache = device.own_builder or builder, builder.cache
        self._vetted: dict[Recipe, Vetted] = {}
        self._conditions: Conditions | None = None

    def __getitem__(self, recipe: Recipe) -> Vetted:
        return self._vetted[recipe]

    def check(self, recipes: Iterable[Recipe], will_time: Callable[[Recipe], bool]) -> None:
        """Builds and gates on as many cores as memory allows. Nothing is timed until it returns."""
        waiting = [recipe for recipe in dict.fromkeys(recipes) if recipe not in self._vetted]
        pool = ThreadPoolExecutor(WORKERS)
        try:
            futures = [pool.submit(self._vet, recipe, will_time(recipe)) for recipe in waiting]
            for number, (recipe, future) in enumerate(zip(waiting, futures, strict=True), start=1):
                self.progress(f"building and checking {recipe} ({number} of {len(waiting)})")
                self._vetted[recipe] = future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def measure(self, measurement: Callable[[], _Result]) -> _Result:
        result, self._conditions = measure_when_fit(self.device, self.progress, measurement)
        return result

    def take_conditions(self) -> Conditions | None:
        """Those of the latest measurement, if there has been one since they were last taken."""
        conditions, self._conditions = self._conditions, None
        return conditions

    def condemn(self, fault: RunnerFault) -> None:
        self._vetted[fault.build.recipe] = Vetted(_outcome(fault.build, fault.cause))

    def fingerprint(self, recipe: Recipe) -> tuple[str, int] | Refusal:
        """Recipes with equal fingerprints are sure to fare alike, with no need to build either."""
        contract = self._contract_here(recipe)
        if isinstance(contract, Refusal):
            return contract
        return self._builder.inputs_digest(recipe, contract, self.device.info.target), contract.input_limit

    def _contract_here(self, recipe: Recipe) -> Contract | Refusal:
        info, targets = self.device.info, recipe.variant.settings.targets
        if info.target not in targets:
            return Refusal(f"it is written for {' and '.join(targets)}, not {info.target}")
        if missing := [feature for feature in targets[info.target] if feature not in info.features]:
            if missing == [FUSED_MADD]:
                return Refusal("this engine's multiply-add is not fused")
            return Refusal(f"the device lacks {' and '.join(missing)}")
        if info.target is Target.ARMV7 and recipe.variant.limb_bits > 32 and not recipe.variant.settings.element:
            return Refusal("ARMv7 has no 128-bit products, so no 64-bit limbs")
        return recipe.contract

    def _vet(self, recipe: Recipe, will_time: bool) -> Vetted:
        contract = self._contract_here(recipe)
        if isinstance(contract, Refusal):
            return Vetted(Check(status=Status.SKIPPED, reason=contract.reason))
        if recipe.kernel.has(RUST_FILE) and (lack := rust.lacks(self.device.info.target)):
            return Vetted(Check(status=Status.SKIPPED, reason=lack))
        try:
            build = self._builder.kernel(recipe, contract, self.device.info.target)
        except BuildError as error:
            return Vetted(Check(status=Status.FAILED, reason=error.reason, log=error.log))
        outcome = self._remembered("gate", build, partial(run_gate, self.device))
        if outcome.is_sound and will_time and self.device.info.is_timed:
            outcome = self._remembered("soak", build, self.stopwatch.soak)
        return Vetted(outcome, build if outcome.is_sound else None)

    def _remembered(self, name: str, build: Build, trial: Callable[[Build], None]) -> Check:
        contract = build.contract
        promise = f"{contract.layout} {contract.input_limit} {contract.output_limit} {build.traits}"
        key = f"{name}/{digest(GATE_VERSION, self.device.info.model_dump_json(), build.hash, promise)}"
        if known := self._cache.get(key):
            return Check.model_validate_json(known)
        try:
            trial(build)
            outcome = _outcome(build, None)
        except (Wrong, Crash) as cause:
            outcome = _outcome(build, cause)
        except RunnerFault as fault:
            outcome = _outcome(build, fault.cause)
        if outcome.status is not Status.FAILED:  # A hang may have been the machine's doing.
            self._cache.put(key, outcome.model_dump_json().encode())
        return outcome


def _outcome(build: Build, cause: Wrong | Crash | None) -> Check:
    outcome = partial(Check, build=build.hash, traits=build.traits)
    if isinstance(cause, Wrong):
        return outcome(status=Status.WRONG, reason=cause.reason, counterexample=cause.counterexample)
    if isinstance(cause, Crash):
        return outcome(status=Status.FAILED, reason=cause.reason, log=cause.log)
    return outcome(status=Status.OK)
