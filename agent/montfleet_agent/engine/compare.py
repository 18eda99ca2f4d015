"""`compare`: a head against its base. What changed is answered first, and answers come as they are found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from montfleet_agent.engine.bench import run_rankings
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import measure_pair
from montfleet_agent.measure.runners import Runner, RunnerFault
from montfleet_core.judging.checks import Check
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Pairing, RankingEntry, RankingRun
from montfleet_core.judging.ranking import is_lazy
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, risk_per_look
from montfleet_core.protocol.jobs import Findings, Ranks
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.selection import Selection


@dataclass
class Comparison:
    workbench: Workbench
    base: Suite | None
    head: Suite
    selection: Selection
    threshold: float = DEFAULT_THRESHOLD
    ranks: Ranks = Ranks.NEW_KERNELS
    answered: set[Case] = field(default_factory=set)  # It starts with what an earlier attempt found.

    _bases: dict[Recipe, Recipe | None] = field(init=False)
    _timed: set[Recipe] = field(init=False)

    def run(self) -> Iterator[Findings]:
        recipes = [recipe for recipe in self.head.recipes.values() if self.selection.allows(recipe)]
        self._bases = {recipe: self.base.counterpart(recipe) if self.base else None for recipe in recipes}
        touched = [recipe for recipe in recipes if self._is_touched(recipe)]
        featured = [recipe for recipe in recipes if self.selection.features(recipe)]
        self._timed = {*featured, *filter(self.selection.times_field, touched)}

        risk = risk_per_look(sum(len(self._tasks(recipe)) for recipe in touched if recipe in self._timed))
        forms = defaultdict(list)
        for recipe in touched:
            forms[recipe.kernel, recipe.variant.name].append(recipe)
        for form in forms.values():
            yield from self._pair_form(form, risk)
        for name in self.head.fields:
            if timed := [recipe for recipe in recipes if recipe.field.name == name and recipe in self._timed]:
                yield self._settle_field(timed)
        yield Findings(evidence=list(self._removed()))

    def _is_touched(self, recipe: Recipe) -> bool:
        if self.base is None:
            return False
        old = self._bases[recipe]
        return old is None or self.workbench.fingerprint(old) != self.workbench.fingerprint(recipe)

    def _has_changed(self, recipe: Recipe) -> bool:
        """Whether the head is sound, and its machine code is not the base's."""
        new, old = self.workbench[recipe].build, self._base_outcome(recipe)
        return new is not None and not (old and old.is_sound and old.build == new.hash)

    def _base_outcome(self, recipe: Recipe, task: Task | None = None) -> Check | None:
        if (old := self._bases[recipe]) is None:
            return None
        return (self.workbench[old].at(task) if task else self.workbench[old]).outcome

    def _tasks(self, recipe: Recipe) -> list[Task]:
        """A build that is only checked stands in the report once."""
        tasks = self.selection.tasks_for(recipe)
        return tasks if recipe in self._timed else tasks[:1]

    def _open_tasks(self, recipe: Recipe) -> list[Task]:
        return [task for task in self._tasks(recipe) if Case.of(recipe.key, task) not in self.answered]

    def _vet(self, recipes: Sequence[Recipe]) -> None:
        timed = {each for recipe in recipes if recipe in self._timed for each in (recipe, self._bases[recipe])}
        self.workbench.check(recipes, timed.__contains__)
        # After the heads, so that an untouched base finds its build and its gate result in the cache.
        self.workbench.check(filter(None, map(self._bases.get, recipes)), timed.__contains__)

    def _pair_form(self, recipes: Sequence[Recipe], risk: float) -> Iterator[Findings]:
        """One variant of one kernel, on each field where it was touched."""
        self._vet(recipes)
        changed = [recipe for recipe in recipes if self._has_changed(recipe)]
        if changed and self._timed.isdisjoint(changed):
            self._timed.add(changed[0])
        for recipe in recipes:
            pairings = {task: self._pair(recipe, task, risk) for task in self._open_tasks(recipe)}
            tasks = [task for task in pairings if not self._needs_race(recipe, task)]
            evidence = [self._answer(recipe, task, pairings[task]) for task in tasks]
            yield Findings(evidence=evidence, conditions=self.workbench.take_conditions())

    def _pair(self, recipe: Recipe, task: Task, risk: float) -> Pairing | None:
        workbench, old = self.workbench, self._bases[recipe]
        base, head = old and workbench[old].at(task).build, workbench[recipe].at(task).build
        if not (base and head and base.hash != head.hash and self._is_timed(recipe)):
            return None
        workbench.progress(f"timing {Case.of(recipe.key, task)}")
        runners = Runner(base, task, self.selection.operands), Runner(head, task, self.selection.operands)
        try:
            return workbench.measure(partial(measure_pair, workbench.stopwatch, *runners, self.threshold, risk))
        except RunnerFault as fault:
            workbench.condemn(fault)
            return None

    def _is_timed(self, recipe: Recipe) -> bool:
        return recipe in self._timed and self.workbench.device.info.is_timed

    def _needs_race(self, recipe: Recipe, task: Task) -> bool:
        """With no sound base, a case is set against the other kernels instead."""
        old = self._base_outcome(recipe, task)
        return self._is_timed(recipe) and bool(self.workbench[recipe].at(task).build) and not (old and old.is_sound)

    def _settle_field(self, recipes: Sequence[Recipe]) -> Findings:
        """The cases that were not paired: untouched ones, and new ones. Then the field's ranking."""
        self._vet(recipes)
        open_cases = [(recipe, task) for recipe in recipes for task in self._open_tasks(recipe)]
        newcomers = {recipe for recipe, task in open_cases if self._needs_race(recipe, task)}
        featured = [recipe for recipe in recipes if self.selection.features(recipe)]
        wants_ranking = {
            Ranks.NEW_KERNELS: False,
            Ranks.CHANGED_FIELDS: any(map(self._has_changed, featured)),
            Ranks.EVERYTHING: True,
        }[self.ranks]
        entries = {recipe: self._tasks(recipe) for recipe in recipes if recipe in newcomers or recipe in featured}
        rankings = (
            run_rankings(self.workbench, self.head, entries, self.selection.operands)
            if newcomers or wants_ranking
            else []
        )
        evidence = [self._answer(recipe, task, None, rankings) for recipe, task in open_cases]
        return Findings(
            evidence=evidence, rankings=rankings if featured else [], conditions=self.workbench.take_conditions()
        )

    def _answer(
        self, recipe: Recipe, task: Task, pairing: Pairing | None, rankings: Sequence[RankingRun] = ()
    ) -> Evidence:
        case = Case.of(recipe.key, task)
        self.answered.add(case)
        head, base = self.workbench[recipe].at(task).outcome, self._base_outcome(recipe, task)
        alone, leader = _place_in(rankings, case)
        return Evidence(
            case=case,
            head=head,
            base=base,
            former_names=recipe.kernel.manifest.former_names,
            pairing=pairing if head.is_sound else None,
            alone=alone,
            leader=leader if self.base else None,
            untimed_because="this field is timed only on request"
            if self.workbench.device.info.is_timed
            else "an emulator reports no times",
        )

    def _removed(self) -> Iterator[Evidence]:
        kept = set(self._bases.values())
        for old in self.base.recipes.values() if self.base else ():
            if old not in kept and old.is_offered and self.selection.features(old):
                for task in self.selection.tasks_for(old):
                    yield Evidence(case=Case.of(old.key, task), head=None)


def _place_in(rankings: Sequence[RankingRun], case: Case) -> tuple[RankingEntry | None, RankingEntry | None]:
    """The case's own entry, and the fastest other entry of its kind."""
    for race in rankings:
        for own in race.entries:
            if own.case == case:
                rivals = [each for each in race.entries if each is not own and is_lazy(each) == is_lazy(own)]
                return own, min(rivals, key=lambda each: median(each.launch_ns), default=None)
    return None, None
