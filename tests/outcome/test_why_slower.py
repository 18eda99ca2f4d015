"""A fence is added to an assembly file behind a wrapper, as in blst. Every report shows it."""

import pytest

from benchmarks.rig.repository import ONE_FIELD
from montfleet_agent.devices.cpu import host_target
from montfleet_core.targets import Target
from tests.support.agent import SteppedAgent
from tests.support.real_kernels import wrapped

ASSEMBLY = """
.text
.globl outer, unused
unused: {unused}; ret
outer: call inner; 1: ret
inner: {inner}
falls_through: jmp 1b
"""


def put_assembly(repo, inner="nop", unused="nop"):
    repo.write("kernels/k/kernel.toml", ONE_FIELD)
    repo.write("kernels/k/kernel.c", wrapped("void outer(void); outer();"))
    repo.write("kernels/k/mul.S", ASSEMBLY.format(inner=inner, unused=unused))


@pytest.mark.skipif(host_target() is not Target.X86_64, reason="it is x86 assembly")
def test_a_fence_in_assembly(unstarted_team, repo, device, builder, lifter, monkeypatch):
    team, service = unstarted_team, unstarted_team.service
    monkeypatch.chdir(repo.path)
    repo.git("rm", "--quiet", "-r", "kernels/other")
    repo.write("kernels/suite.toml", "threshold = 100")  # So that timing ends at once.
    put_assembly(repo)
    repo.commit()
    put_assembly(repo, inner="lfence; nop", unused="nop; nop")
    change = "instructions (+1 other)"

    shown = team.run("diff").stdout
    assert change in shown
    assert [line for line in shown.splitlines() if line[0] in "+-@"] == ["@@ inner", "+  lfence"]
    one_task = "--op", "mul", "--workload", "chain"
    assert change in team.run("compare", *one_task).stdout

    service.agents.append(SteppedAgent(service.app, service.add_agent("pi").token, device("host"), builder))
    del service.agents[0]
    service.sql("delete from procrastinate_jobs")  # Main need not be judged.
    team.run("submit", "--worktree", *one_task)
    service.agents[0].work()
    report = team.latest()
    [row] = report["results"]
    assert row["profile"]["code_bytes"] > row["base_profile"]["code_bytes"]
    number = report["id"]
    assert change in team.run("submissions", "show", number, "--markdown", "-").stdout
    assert change in team.browser.get(f"/submissions/{number}").text
    assert change in team.browser.get(f"/kernels/k?submission={number}").text


def test_the_source_diff_sees_all_of_a_file(team, repo):
    start = "".join(f"// Line {number} of a long header.\n" for number in range(10_000)).encode()
    (header := repo.path / "kernels/k/long.h").write_bytes(start + b"int before; // \xe9\n")
    repo.commit()
    header.write_bytes(start + b"int before; // \xe8\n")
    page = team.browser.get(f"/kernels/k?submission={team.propose()['id']}").text
    assert "<i>10001</i>int before; // \\xe8</ins>" in page
