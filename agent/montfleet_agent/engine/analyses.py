"""What analysis and proofs have shown of one workbench's builds. Each recipe gets each of them once."""

from montfleet_agent.analysis.analyser import Analyser, Analysis
from montfleet_agent.analysis.trace import Proof
from montfleet_agent.build.builder import Build
from montfleet_core.judging.checks import AnalysedBuild, Properties
from montfleet_core.judging.profiles import Profile
from montfleet_core.suite.cases import RecipeKey
from montfleet_core.suite.kernels import Recipe, Suite

_NOT_TRIED = Proof(gap="it has a fault, so no proof was tried")


class Analyses:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser = analyser
        self._analyses: dict[Recipe, Analysis] = {}
        self._proofs: dict[Recipe, Proof] = {}
        self._records: dict[Recipe, AnalysedBuild] = {}
        self._changed: dict[Recipe, None] = {}  # Whose records have not been taken since.

    def analyse(self, build: Build) -> Analysis:
        if build.recipe not in self._analyses:
            self._analyses[build.recipe] = self._analyser.analyse(build)
        return self._analyses[build.recipe]

    def prove(self, build: Build) -> Proof:
        if build.recipe not in self._proofs:
            proof = self._proofs[build.recipe] = self._analyser.prove(build)
            self._record(build, proof.added_to(self.analyse(build).properties))
        return self._proofs[build.recipe]

    def leave_unproved(self, build: Build) -> None:
        """It has a fault."""
        if build.recipe not in self._records:
            self._record(build, _NOT_TRIED.added_to(self.analyse(build).properties))

    def disprove(self, build: Build, reason: str) -> None:
        """A wrong answer has been seen."""
        if analysis := self._analyses.get(build.recipe):
            self._record(build, analysis.properties.model_copy(update={"proved": False, "proved_reason": reason}))

    def broken_promise(self, recipe: Recipe) -> str:
        return self._analyses[recipe].broken_promise if recipe in self._analyses else ""

    def lost_proof(self, old: Recipe, new: Recipe) -> str:
        """Why the new one is not proved, if the old one is."""
        before, after = self._proofs.get(old), self._proofs.get(new)
        if before and after and before.covers_all_it_can and not after.covers_all_it_can:
            return f"it is no longer proved: {after.gap}"
        return ""

    def take_records(self) -> list[AnalysedBuild]:
        """Those that are new since the last call. A build has none while its proof is put off."""
        changed, self._changed = self._changed, {}
        return list(dict.fromkeys(self._records[recipe] for recipe in changed))

    def properties_in(self, suite: Suite) -> dict[RecipeKey, Properties]:
        return {key: self._records[each].properties for key, each in suite.recipes.items() if each in self._records}

    def profiles_of(self, recipe: Recipe | None) -> dict[str, Profile]:
        return dict(self._analyses[recipe].profiles) if recipe in self._analyses else {}

    def _record(self, build: Build, properties: Properties) -> None:
        bounds = build.traits.model_dump(include={"input_bound", "output_bound"})
        profiles = self.profiles_of(build.recipe)
        self._changed[build.recipe] = None
        self._records[build.recipe] = AnalysedBuild(
            build=build.hash, properties=properties, profiles=profiles, **bounds
        )
