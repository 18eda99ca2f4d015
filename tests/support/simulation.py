"""An agent that speaks the real protocol, on a device where a kernel costs whatever its source says.

So the server's reasoning is tested on exact, noiseless answers. tests/e2e has the real agent.
"""

import hashlib
import json
import math

from benchmarks.rig.repository import ONE_FIELD
from montfleet_core.judging.checks import Check, Traits
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Launch, Pairing, RankingEntry, RankingRun
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Assignment, Findings, Ranks
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Case
from montfleet_core.suite.kernels import Suite

TRAITS = Traits(reduction="reduced", lanes=1, input_bound=1, output_bound=1)
LAUNCHES = 32


def put_kernel(repo, name="k", manifest="", **behaviour):
    """`cost` is in nanoseconds. `status` may be wrong or failed. Any other key only changes the machine code."""
    repo.write(f"kernels/{name}/kernel.toml", ONE_FIELD + manifest)
    repo.write(f"kernels/{name}/kernel.c", json.dumps({"cost": 100, "status": "ok"} | behaviour))


class SimulatedAgent:
    def __init__(self, client, invitation, **info):
        self._client = client
        credentials = client.post("/agent/enrolment", headers={"Authorization": f"Bearer {invitation}"}).json()
        self.headers = {"Authorization": f"Bearer {credentials['token']}"}
        self.info = {
            "name": "host",
            "kind": "host",
            "target": "x86_64",
            "features": [],
            "toolchain": "zig",
            "sandboxed": True,
            "environment": {"compiler": "1"},
        } | info
        self.pace = 1.0
        self.distort = lambda assignment, ratio: ratio  # Noise, for a test that wants some.
        self.served = []
        self.libraries = {}  # By name: the build and its cost.
        self.take_inventory()

    def call(self, method, path, **options):
        return self._client.request(method, f"/agent{path}", headers=self.headers, **options)

    def take_inventory(self):
        self.call("PUT", "/inventory", json={"protocol": PROTOCOL_VERSION, "devices": [self.info]}).raise_for_status()

    def claim(self):
        found = self.call("POST", "/claim").raise_for_status().json()
        return found and Assignment.model_validate(found)

    def report(self, assignment, findings=None):
        body = {"attempt": assignment.attempt, "findings": (findings or Findings()).model_dump(mode="json")}
        return self.call("POST", f"/jobs/{assignment.job}/updates", json=body)

    def release(self, assignment, ending="done", error=""):
        body = {"attempt": assignment.attempt, "ending": ending, "error": error}
        return self.call("POST", f"/jobs/{assignment.job}/release", json=body)

    def work(self):
        """Does one job, if there is one."""
        if assignment := self.claim():
            self.served.append(assignment)
            self.report(assignment, self.findings(assignment)).raise_for_status()
            self.release(assignment).raise_for_status()
        return assignment

    def findings(self, assignment):
        head, base = (self._suite(assignment, digest) for digest in (assignment.head, assignment.base))
        evidence, entries = [], {}
        for recipe in filter(assignment.selection.allows, head.recipes.values()):
            old = base and base.counterpart(recipe)
            for task in assignment.selection.tasks_for(recipe):
                case, new_outcome, old_outcome = (
                    Case.of(recipe.key, task),
                    self._outcome(recipe),
                    old and self._outcome(old),
                )
                found = {"head": new_outcome, "base": old_outcome, "former_names": recipe.kernel.manifest.former_names}
                if new_outcome.is_sound:
                    entry = RankingEntry(
                        case=case, build=new_outcome.build, traits=TRAITS, launch_ns=[self._ns(recipe)] * 8
                    )
                    entries.setdefault(task, []).append(entry)
                    if not (old_outcome and old_outcome.is_sound):
                        found["alone"] = entry
                    elif old_outcome.build != new_outcome.build:
                        found["pairing"] = self._pairing(assignment, old, recipe)
                evidence.append(Evidence(case=case, **found))
        for rivals in entries.values():
            for name, (build, cost) in self.libraries.items():
                case = rivals[0].case.model_copy(update={"kernel": name, "variant": "1.0"})
                rivals.append(RankingEntry(case=case, build=build, traits=TRAITS, launch_ns=[cost * self.pace] * 8))
        is_changed = any(each.pairing or each.alone for each in evidence)
        ranks = assignment.ranks is Ranks.EVERYTHING or (assignment.ranks is Ranks.CHANGED_FIELDS and is_changed)
        return Findings(evidence=evidence, rankings=[RankingRun(entries=each) for each in entries.values() if ranks])

    def _suite(self, assignment, digest):
        if digest:
            answer = self.call("GET", f"/jobs/{assignment.job}/bundles/{digest}?attempt={assignment.attempt}")
            return Suite.as_base(Bundle.unpack(answer.raise_for_status().content))
        return None

    def _source(self, recipe):
        return recipe.kernel.sources.files[f"{recipe.kernel.name}/kernel.c"]

    def _ns(self, recipe):
        return json.loads(self._source(recipe))["cost"] * self.pace

    def _outcome(self, recipe):
        build = hashlib.sha256(self._source(recipe) + self.info["environment"]["compiler"].encode()).hexdigest()
        status = json.loads(self._source(recipe))["status"]
        return Check(status=status, reason=status, build=None if status == "failed" else build, traits=TRAITS)

    def _pairing(self, assignment, old, new):
        ratio = math.log(self.distort(assignment, self._ns(new) / self._ns(old)))
        launch = Launch(base_ns=self._ns(old), head_ns=self._ns(new), short=ratio, long=ratio)
        return Pairing(launches=[launch] * LAUNCHES, risk=1e-4)
