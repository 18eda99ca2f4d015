"""`compare` and `check` give the same outcomes with no server, on real code."""

import json

import pytest

from benchmarks.rig.repository import ONE_FIELD, Repo
from benchmarks.rig.running import montfleet
from montfleet_agent.devices.cpu import host_target
from montfleet_core.targets import Target
from tests.support.real_kernels import BRANCH_FREE, SOUND, wrapped

ONE_TASK = "--op", "mul", "--workload", "chain"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path)
    repo.put_fixture("k", "sound")
    repo.commit()
    return repo


def compare(repo, *arguments):
    ran = montfleet("compare", "--json", *arguments, cwd=repo.path)
    report = json.loads(ran.stdout)
    assert ran.returncode == ["passed", "failed", "incomplete"].index(report["outcome"])
    return report["outcome"], {row["verdict"] for row in report["results"]}


def test_an_untouched_kernel_that_is_wrong_on_one_untimed_field(repo):
    repo.write("kernels/k/kernel.toml", "limb_bits = 64")
    repo.write("kernels/k/kernel.c", wrapped("if (MODULUS[0] == 0xfffffffefffffc2f) z[0] ^= 1;"))
    repo.commit()
    assert compare(repo, *ONE_TASK) == ("failed", {"wrong", "identical"})


def test_a_build_that_is_wrong_at_some_addresses_stays_wrong(repo):
    """The gate always loads it at one where it is right. Timing loads it at many."""
    repo.write("kernels/k/kernel.c", wrapped("z[0] ^= ((size_t)&mont_mul >> 16) % 2;"))
    assert compare(repo) == ("failed", {"wrong"})

    repo.commit()
    assert compare(repo) == ("failed", {"wrong"})
    assert montfleet("check", cwd=repo.path).returncode == 1


def test_a_fault_beyond_a_narrower_bound_does_not_count_against_it(repo):
    repo.write("kernels/k/kernel.c", wrapped(before="if (x[LIMBS - 1] >> 63) __builtin_trap();"))
    repo.write("kernels/k/kernel.toml", f'{ONE_FIELD}input_bound = "R / p"')
    assert montfleet("check", cwd=repo.path).returncode == 1
    repo.write("kernels/k/kernel.toml", ONE_FIELD)
    assert montfleet("check", cwd=repo.path).returncode == 0


@pytest.mark.skipif(host_target() is not Target.X86_64, reason="it sets an x86 register")
def test_a_kernel_that_changes_the_rounding_mode_does_not_make_its_neighbour_wrong(repo, lifter):
    rounds_down = 'unsigned mode = 0x3f80; __asm__ volatile("ldmxcsr %0" : : "m"(mode));'
    needs_nearest = 'unsigned mode; __asm__ volatile("stmxcsr %0" : "=m"(mode)); z[0] ^= mode >> 13 & 3;'
    repo.put_fixture("careless", "sound")
    repo.write("kernels/careless/kernel.c", wrapped(rounds_down))
    repo.write("kernels/k/kernel.c", wrapped(needs_nearest))
    rows = json.loads(montfleet("bench", "--json", *ONE_TASK, cwd=repo.path).stdout)["results"]
    assert {row["kernel"]: row["status"] for row in rows} == {"k": "ok", "careless": "wrong"}


def test_a_weaker_promise_for_the_same_machine_code(repo):
    repo.write("kernels/k/kernel.c", BRANCH_FREE)
    repo.write("kernels/k/kernel.toml", f'{ONE_FIELD}reduction = "branch-free"')
    repo.commit()
    repo.write("kernels/k/kernel.toml", f'{ONE_FIELD}reduction = "branching"')
    assert compare(repo) == ("failed", {"weakened"})
    assert "failed: 4 weakened" in montfleet("compare", cwd=repo.path).stdout


def test_a_head_that_loses_its_proof_is_weakened(repo, lifter):
    """Its result is right, but only by a law of `and` and `or` that the prover does not know."""
    same_again = 'limb_t both = z[0] & z[1]; __asm__("" : "+r"(both)); z[0] = both + (z[0] | z[1]) - z[1];'
    repo.write("kernels/k/kernel.c", wrapped(same_again))
    report = json.loads(montfleet("compare", "--json", *ONE_TASK, cwd=repo.path).stdout)
    [row] = report["results"]
    assert (report["outcome"], row["proved"]) == ("failed", None)
    assert "it is no longer proved: mont_mul, at" in row["reason"]


def test_a_bad_manifest_in_the_base_costs_only_its_own_kernel(repo):
    repo.put_fixture("other", "sound")
    repo.write("kernels/other/kernel.toml", "limb_bit = 64")
    repo.commit()
    assert compare(repo, *ONE_TASK) == ("failed", {"failed", "identical"})
    assert compare(repo, "--kernel", "k") == ("passed", {"identical"})
    assert montfleet("check", "--kernel", "k", cwd=repo.path).returncode == 0

    repo.put_fixture("other", "sound")
    assert compare(repo, *ONE_TASK) == ("passed", {"added", "identical"})


def test_a_ref_with_no_suite_is_no_base(tmp_path):
    repo = Repo(tmp_path)
    empty = repo.commit()
    repo.put_fixture("k", "sound")
    repo.commit()
    assert compare(repo, empty, *ONE_TASK) == ("incomplete", {"added"})


def test_one_commit_is_incomplete_off_main(repo):
    assert compare(repo) == ("passed", {"identical"})
    repo.git("switch", "--quiet", "--create", "merged")
    assert compare(repo) == ("incomplete", {"identical"})
    assert compare(repo, "main", "merged") == ("incomplete", {"identical"})
    repo.write("kernels/k/kernel.c", f"// A comment.\n{SOUND}")
    assert compare(repo) == ("passed", {"identical"})
