"""`compare`: a head against its base. Answers come as they are found, the most wanted first.

1. What needs no build: kernels that cannot be read, or are gone.
2. The first few variants that the head touched, paired with the base.
3. The gate of all that it touched, or after a wide edit of everything. A wrong build need not wait for long timings.
4. The other pairs. Those that stay unclear then go on, within the budget.
5. The other timed cases, and each field's ranking.
6. The gate of every build that is left.
7. Analysis and proofs.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from statistics import median

from montfleet_agent.engine.absences import dropped_recipes, unreadable_kernels
from montfleet_agent.engine.bench import run_rankings
from montfleet_agent.engine.stages import Stage
from montfleet_agent.engine.unclear_pairs import UnclearPairs
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import Pair
from montfleet_agent.measure.runners import Runner
from montfleet_core.judging.checks import AnalysedBuild, Check, Status
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Pairing, RankingEntry, RankingRun
from montfleet_core.judging.ranking import is_lazy
from montfleet_core.judging.thresholds import Thresholds
from montfleet_core.judging.verdicts import risk_per_interval
from montfleet_core.operations import FURTHER_OPS, PRODUCTS, Op
from montfleet_core.protocol.jobs import Findings, Ranks
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.promises import weakening
from montfleet_core.suite.selection import Selection

_FORMS_TIMED_FIRST = 3
_FORMS_CHECKED_AT_ONCE = 16


class Comparison:
    """A case is answered once, and again if its build shows a fault or loses its proof afterwards. That then stands."""

    def __init__(
        self,
        workbench: Workbench,
        base: Suite | None,
        head: Suite,
        selection: Selection,
        thresholds: Thresholds | None = None,
        ranks: Ranks = Ranks.NEW_KERNELS,
        answered: Iterable[Case] = (),  # By an earlier attempt.
    ) -> None:
        self._workbench, self._base, self._head = workbench, base, head
        self._selection, self._thresholds, self._ranks = selection, thresholds or Thresholds(), ranks
        self._answered = set(answered)
        self._answered_faults: dict[Case, Status] = {}
        self._answered_lost_proofs: set[Case] = set()
        self._pairings: dict[Case, Pairing] = {}  # For a case that is answered again.
        self._described: set[AnalysedBuild] = set()
        self._unclear = UnclearPairs[tuple[Recipe, Task]](workbench)

        self._recipes = [recipe for recipe in head.recipes.values() if selection.allows(recipe)]
        self._old = {recipe: base.counterpart(recipe) if base else None for recipe in self._recipes}
        self._touched = [recipe for recipe in self._recipes if self._is_touched(recipe)]
        self._timed = {*filter(selection.features, self._recipes), *filter(selection.times_field, self._touched)}
        for recipe in self._touched:
            if old := self._old[recipe]:
                workbench.twins.suspect(old, recipe)
        workbench.expect(self._recipes)

    def run(self) -> Iterator[Findings]:
        for findings in self._steps():
            fresh = [each for each in self._workbench.analyses.take_records() if each not in self._described]
            self._described.update(fresh)
            yield findings.model_copy(update={"analyses": fresh})

    def _steps(self) -> Iterator[Findings]:
        yield Findings(evidence=list(unreadable_kernels(self._base, self._head, self._selection)))
        if self._base:
            yield Findings(evidence=list(dropped_recipes(self._base, self._head, self._selection)))

        yield from self._judge_touched()

        for ops in PRODUCTS, FURTHER_OPS:  # So that the first ranking waits for no other operation.
            timed = [recipe for recipe in self._recipes if recipe in self._timed and self._tasks_among(recipe, ops)]
            for recipes in _grouped(timed, lambda recipe: recipe.field):
                with self._workbench.analysis_put_off():
                    findings = self._rank_field(recipes, ops)
                yield findings

        for stage in Stage.GATE, Stage.PROOF:
            for recipes in _grouped(self._recipes, lambda recipe: recipe.field):
                yield self._check_field(recipes, stage)
        self._workbench.check(filter(self._workbench.__contains__, self._workbench.libraries), _never)

    def _judge_touched(self) -> Iterator[Findings]:
        risk = risk_per_interval(sum(len(self._tasks(recipe)) for recipe in self._touched if recipe in self._timed))
        forms = _grouped(self._touched, lambda recipe: (recipe.kernel, recipe.variant.name))
        timed = [some for form in forms if (some := [recipe for recipe in form if recipe in self._timed])]
        for form in timed[:_FORMS_TIMED_FIRST]:
            yield from self._pair_all(form, risk)
        is_wide = len(timed) > _FORMS_TIMED_FIRST
        for recipes in _grouped(self._recipes if is_wide else self._touched, lambda recipe: recipe.field):
            yield self._faults_at_the_gate(recipes)
        for start in range(_FORMS_TIMED_FIRST, len(timed), _FORMS_CHECKED_AT_ONCE):
            yield from self._pair_all(list(chain(*timed[start : start + _FORMS_CHECKED_AT_ONCE])), risk)
        yield from self._pair_all(self._time_elsewhere(forms), risk)
        for (recipe, task), pairing in self._unclear.go_on(self._selection.budget):
            yield self._answer_pairs(recipe, {task: pairing})

    def _faults_at_the_gate(self, recipes: Sequence[Recipe]) -> Findings:
        self._check(recipes, Stage.GATE, will_time=_never)
        faulty = [recipe for recipe in recipes if self._workbench[recipe].check.status.is_fault]
        return Findings(evidence=[self._answer(recipe, task) for recipe, task in self._open_cases(faulty)])

    def _time_elsewhere(self, forms: Sequence[Sequence[Recipe]]) -> list[Recipe]:
        """For each variant that changed only on fields that are not timed, the first of those."""
        untimed = [form for form in forms if not any(each in self._timed and self._has_changed(each) for each in form)]
        chosen = [first for form in untimed if (first := next(filter(self._has_changed, form), None))]
        self._timed.update(chosen)
        return chosen

    def _pair_all(self, recipes: Sequence[Recipe], risk: float) -> Iterator[Findings]:
        self._check(recipes, Stage.ANALYSIS)
        changed = list(filter(self._has_changed, recipes))
        # The base's proof cannot wait: if it leads to a wrong answer, the head is a repair, and may be slower.
        self._workbench.check(self._bases_of(changed), _always)
        with self._workbench.up_to(Stage.ANALYSIS):
            self._workbench.check(changed, _always)
        for recipe in recipes:
            pairings = {task: self._pair(recipe, task, risk) for task in self._open_tasks(recipe)}
            yield self._answer_pairs(recipe, pairings)

    def _answer_pairs(self, recipe: Recipe, pairings: Mapping[Task, Pairing | None]) -> Findings:
        """A fault is answered at once, even for a case that waits for another turn."""
        is_sound = self._workbench[recipe].check.is_sound
        tasks = [task for task in self._open_tasks(recipe) if not self._needs_ranking(recipe, task)]
        tasks = [task for task in tasks if not (is_sound and (recipe, task) in self._unclear)]
        evidence = [self._answer(recipe, task, pairings.get(task)) for task in tasks]
        return Findings(evidence=evidence, conditions=self._workbench.take_conditions())

    def _pair(self, recipe: Recipe, task: Task, risk: float) -> Pairing | None:
        workbench, old = self._workbench, self._old[recipe]
        base = old and workbench[old].at(task).build
        head = workbench[recipe].at(task).build
        if not (base and head and base.hash != head.hash and self._is_timed(recipe)):
            return None
        workbench.progress(f"timing {Case.of(recipe.key, task)}")
        runners = Runner(base, task, self._selection.operands), Runner(head, task, self._selection.operands)
        threshold = self._thresholds.of(recipe.kernel.names)
        return self._unclear.take_turn((recipe, task), Pair(workbench.stopwatch, *runners, threshold, risk))

    def _rank_field(self, recipes: Sequence[Recipe], ops: Collection[Op]) -> Findings:
        """The timed cases that were not paired: untouched ones, and new ones. Then the field's ranking."""
        self._check(recipes, Stage.GATE)
        featured = [recipe for recipe in recipes if self._selection.features(recipe)]
        newcomers = {recipe for recipe, task in self._open_cases(recipes, ops) if self._needs_ranking(recipe, task)}
        rankings = []
        if newcomers or self._wants_ranking(featured):
            entries = {
                recipe: self._tasks_among(recipe, ops)
                for recipe in recipes
                if recipe in newcomers or recipe in featured
            }
            self._workbench.check(entries, _always)
            rankings = run_rankings(self._workbench, entries, self._selection.operands)
        return Findings(
            evidence=[self._answer(recipe, task, rankings=rankings) for recipe, task in self._open_cases(recipes, ops)],
            rankings=rankings if featured else [],
            conditions=self._workbench.take_conditions(),
        )

    def _wants_ranking(self, featured: Sequence[Recipe]) -> bool:
        if self._ranks is Ranks.CHANGED_FIELDS:
            return any(self._has_changed(recipe) or self._is_relabelled(recipe) for recipe in featured)
        return self._ranks is Ranks.EVERYTHING

    def _check_field(self, recipes: Sequence[Recipe], stage: Stage) -> Findings:
        """Each build that is not timed, and each that has shown a fault or lost its proof since it was answered for."""
        self._check(recipes, stage)
        evidence = [self._answer(recipe, task) for recipe, task in self._open_cases(recipes)]
        # That an untouched kernel does not serve an untimed field is no news.
        return Findings(evidence=[each for each in evidence if each.weakened or not _is_skipped(each.head)])

    def _check(
        self, recipes: Sequence[Recipe], stage: Stage, will_time: Callable[[Recipe], bool] | None = None
    ) -> None:
        with self._workbench.up_to(stage):
            self._workbench.check(recipes, will_time or self._selection.features)
            # After the heads, so that an untouched base finds its build and its gate result in the cache.
            self._workbench.check(self._bases_of(recipes), _never)

    def _bases_of(self, recipes: Iterable[Recipe]) -> list[Recipe]:
        return [old for recipe in recipes if (old := self._old[recipe])]

    def _answer(
        self, recipe: Recipe, task: Task, pairing: Pairing | None = None, rankings: Sequence[RankingRun] = ()
    ) -> Evidence:
        case = Case.of(recipe.key, task)
        head = self._workbench[recipe].at(task).check
        self._answered.add(case)
        if head.status.is_fault:
            self._answered_faults[case] = head.status
        if self._lost_proof(recipe):
            self._answered_lost_proofs.add(case)
        if pairing:
            self._pairings[case] = pairing
        alone, leader = _place_in(rankings, case)
        is_emulated = not self._workbench.device.info.is_timed
        return Evidence(
            case=case,
            head=head,
            base=self._base_check(recipe, task),
            former_names=recipe.kernel.manifest.former_names,
            pairing=self._pairings.get(case) if head.is_sound else None,
            alone=alone,
            leader=leader if self._base else None,
            untimed_because="an emulator reports no times" if is_emulated else "it is timed only on request",
            weakened=self._weakening(recipe),
            is_edited_unseen=self._is_edited_unseen(recipe),
        )

    def _tasks(self, recipe: Recipe) -> list[Task]:
        """A build that is only checked stands in the report once."""
        tasks = self._selection.tasks_for(recipe)
        return tasks if recipe in self._timed else tasks[:1]

    def _tasks_among(self, recipe: Recipe, ops: Collection[Op]) -> list[Task]:
        return [task for task in self._tasks(recipe) if task.op in ops]

    def _open_tasks(self, recipe: Recipe) -> list[Task]:
        status, tasks = self._workbench[recipe].check.status, self._tasks(recipe)
        if status.is_fault:
            return [task for task in tasks if self._answered_faults.get(Case.of(recipe.key, task)) is not status]
        answered = self._answered_lost_proofs if self._lost_proof(recipe) else self._answered
        return [task for task in tasks if Case.of(recipe.key, task) not in answered]

    def _open_cases(self, recipes: Sequence[Recipe], ops: Collection[Op] = tuple(Op)) -> list[tuple[Recipe, Task]]:
        return [(recipe, task) for recipe in recipes for task in self._open_tasks(recipe) if task.op in ops]

    def _is_timed(self, recipe: Recipe) -> bool:
        return recipe in self._timed and self._workbench.device.info.is_timed

    def _needs_ranking(self, recipe: Recipe, task: Task) -> bool:
        """With no sound base, a case is set against the other kernels instead."""
        old = self._base_check(recipe, task)
        has_sound_base = old is not None and old.is_sound
        return self._is_timed(recipe) and self._workbench[recipe].at(task).build is not None and not has_sound_base

    def _is_touched(self, recipe: Recipe) -> bool:
        if self._base is None:
            return False
        old = self._old[recipe]
        return old is None or self._workbench.fingerprint(old) != self._workbench.fingerprint(recipe)

    def _has_changed(self, recipe: Recipe) -> bool:
        """Whether the head is sound, and its machine code is not the base's."""
        new, old = self._workbench[recipe].build, self._base_check(recipe)
        return new is not None and not (old and old.is_sound and old.build == new.hash)

    def _is_relabelled(self, recipe: Recipe) -> bool:
        """Whether a ranking would show it under another name or promise than the base's."""
        old = self._old[recipe]
        if old is None:
            return False
        return old.key != recipe.key or self._workbench[old].check.traits != self._workbench[recipe].check.traits

    def _base_check(self, recipe: Recipe, task: Task | None = None) -> Check | None:
        if problem := self._base and self._base.problem_with(recipe.kernel.names):
            return Check(status=Status.FAILED, reason=problem)
        if (old := self._old[recipe]) is None:
            return None
        checked = self._workbench[old]
        return checked.at(task).check if task else checked.check

    def _weakening(self, recipe: Recipe) -> str:
        old = self._predecessor(recipe)
        return (weakening(old, self._head) or self._lost_proof(recipe)) if old else ""

    def _lost_proof(self, recipe: Recipe) -> str:
        old = self._predecessor(recipe)
        return self._workbench.analyses.lost_proof(old, recipe) if old else ""

    def _predecessor(self, recipe: Recipe) -> Recipe | None:
        """A copy that names its original takes nothing away from it."""
        old = self._old[recipe]
        return old if old and self._head.successor(old.kernel.name) is recipe.kernel else None

    def _is_edited_unseen(self, recipe: Recipe) -> bool:
        if self._base and self._base.bundle.is_replayed:  # If it does not build, the head has repaired nothing.
            return True
        if not (self._base and self._base.problem_with(recipe.kernel.names)):
            return False
        old_files = self._base.bundle.files
        return any(old_files.get(path) != content for path, content in recipe.kernel.sources.files.items())


def _grouped(recipes: Iterable[Recipe], key: Callable[[Recipe], Hashable]) -> list[list[Recipe]]:
    groups = defaultdict(list)
    for recipe in recipes:
        groups[key(recipe)].append(recipe)
    return list(groups.values())


def _always(_: Recipe) -> bool:
    return True


def _never(_: Recipe) -> bool:
    return False


def _is_skipped(check: Check | None) -> bool:
    return check is not None and check.status is Status.SKIPPED


def _place_in(rankings: Sequence[RankingRun], case: Case) -> tuple[RankingEntry | None, RankingEntry | None]:
    """The case's own entry, and the fastest other entry of its kind."""
    for ranking in rankings:
        for own in ranking.entries:
            if own.case == case:
                others = [each for each in ranking.entries if each is not own and is_lazy(each) == is_lazy(own)]
                return own, min(others, key=lambda each: median(each.launch_ns), default=None)
    return None, None
