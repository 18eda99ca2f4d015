"""A case that one turn does not settle goes on, within the run's budget. On the fake device, where a plan takes 1 s."""

import json
from types import SimpleNamespace

import pytest

from montfleet_agent.engine import unclear_pairs
from montfleet_agent.engine.compare import Comparison
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure import pairs
from montfleet_core.judging.verdicts import judge
from montfleet_core.suite.locating import load_sides
from montfleet_core.suite.selection import Selection
from tests.support.fake_device import FakeDevice, put_kernel, source


class NoisyDevice(FakeDevice):
    """A kernel's source says in how many of its first turns it is noisy."""

    def __init__(self, cache_folder):
        super().__init__(cache_folder)
        self.turns = []

    def run(self, plan):
        if len(plan.launches) > 1:
            head = json.loads(plan.images[-1])["behaviour"]
            self.noise = head["noise"] * (self.turns.count(head["name"]) < head["noisy_turns"])
            self.flaky_fails = self.turns.count(head["name"]) > 0
            self.turns.append(head["name"])
        return super().run(plan)


@pytest.fixture
def answers(repo, tmp_path, monkeypatch):
    """Each answer in order, and who had each turn."""
    device = NoisyDevice(tmp_path / "cache")
    monkeypatch.chdir(repo.path)
    monkeypatch.setattr(pairs, "SECONDS_PER_TURN", 0)
    monkeypatch.setattr(unclear_pairs, "time", SimpleNamespace(monotonic=lambda: len(device.turns)))

    def compared(budget, **kernels):
        for name in kernels:
            put_kernel(repo, name)
        repo.commit()
        for name, behaviour in kernels.items():
            repo.write(
                f"kernels/{name}/kernel.c", source(**{"name": name, "noise": 0.02, "noisy_turns": 0} | behaviour)
            )
        sides, selection = load_sides(None, None, "kernels"), Selection(ops=["mul"], workloads=["chain"], budget=budget)
        steps = Comparison(Workbench(device, device.own_builder), sides.base, sides.head, selection).run()
        found = [(each.case.kernel, judge(each).verdict) for step in steps for each in step.evidence]
        return [each for each in found if each[0] in kernels], "".join(device.turns)

    return compared


def test_clear_cases_are_answered_first_and_the_rest_go_on_until_they_are_clear(answers):
    found, turns = answers(60, a={"noisy_turns": 1}, b={"cost": 105}, c={"cost": 101, "noisy_turns": 1, "noise": 0.1})
    assert found == [("b", "slower"), ("c", "slower"), ("a", "same")]
    assert turns == "abc" + "ca" + "ca"


def test_the_budget_is_for_all_cases_and_one_that_never_settles_starves_no_other(answers):
    found, turns = answers(7, a={"noisy_turns": 99}, b={"noisy_turns": 99, "noise": 0.1}, c={"noisy_turns": 1})
    assert dict(found) == {"a": "inconclusive", "b": "inconclusive", "c": "same"}
    assert turns == "abc" + "bac" + "bac" + "b"


def test_with_no_budget_each_has_one_turn(answers):
    assert answers(0, a={"noisy_turns": 1}) == ([("a", "inconclusive")], "a")


def test_a_fault_in_a_later_turn_is_the_answer(answers):
    assert answers(60, a={"noisy_turns": 9, "flaky": True}) == ([("a", "wrong")], "aa")
