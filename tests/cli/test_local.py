"""`check`, `bench` and `compare`, as a user runs them."""

import json

import pytest
from typer.testing import CliRunner

from benchmarks.rig.repository import ONE_FIELD, Repo
from benchmarks.rig.running import montfleet
from montfleet_cli.main import app
from tests.support.real_kernels import wrapped

ONE_CASE = "--field", "bn254-fr", "--op", "mul", "--workload", "chain"
SIGNATURE = '#include "kernel.h"\nvoid mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS])'


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path)
    repo.put_fixture("good", "sound")
    repo.commit()
    return repo


def rows(ran, status):
    assert ran.returncode == status, ran.stderr
    return {row["kernel"]: row for row in json.loads(ran.stdout)["results"]}


def test_a_kernel_that_fails_does_so_alone_and_with_its_log(repo):
    bodies = {
        "typo": "{ nonsense; }",
        "crash": "{ __builtin_trap(); }",
        "hang": '{ for (;;) __asm__ volatile(""); }',
    }
    for name, body in bodies.items():
        repo.write(f"kernels/{name}/kernel.toml", "limb_bits = 64")
        repo.write(f"kernels/{name}/kernel.c", SIGNATURE + body)
    repo.put_fixture("subtle", "carry-by-compare")

    found = rows(montfleet("bench", "--json", *ONE_CASE, cwd=repo.path), status=1)

    assert {name: row["status"] for name, row in found.items()} == dict.fromkeys(bodies, "failed") | {
        "good": "ok",
        "subtle": "wrong",
    }
    assert [name for name, row in found.items() if row["ns_per_op"]] == ["good"]
    assert "nonsense" in found["typo"]["log"]
    assert found["crash"]["reason"].startswith("crashes")
    assert found["hang"]["reason"].startswith("hangs")


def test_a_check_that_requires_proofs_names_each_build_that_has_none(repo, lifter):
    repo.write("kernels/counting/kernel.toml", ONE_FIELD)
    repo.write("kernels/counting/kernel.c", wrapped("static volatile unsigned calls; calls++;"))

    def check(*options):
        return CliRunner().invoke(app, ["check", str(repo.path / "kernels"), *options])

    assert check().exit_code == 0
    strict = check("--require-proofs", "--except", "counting p256-fp", "--except", "")
    assert strict.exit_code == 1
    assert "counting, bn254-fr on host is not proved: it keeps data between calls" in strict.stderr
    assert "good" not in strict.stderr
    assert check("--require-proofs", "--except", "Counting bn254-fr host").exit_code == 0
    assert "needs --require-proofs" in str(check("--except", "counting").exception)


def test_the_help_lists_every_command_and_a_typo_gets_a_hint():
    listed = CliRunner().invoke(app, ["--help"], catch_exceptions=False).stdout
    assert all(f" {name} " in listed for name in ("check", "new-kernel", "libraries", "up", "sign-in", "tokens"))
    assert "'check'" in CliRunner().invoke(app, ["chekc"]).stderr


def test_a_wrong_kernels_report_shows_its_counterexample(repo):
    repo.put_fixture("good", "top-limb-compare")
    ran = montfleet("check", "--field", "bn254-fr", cwd=repo.path)
    assert ran.returncode == 1
    for label in "x", "y", "expected", "returned":
        assert f" {label} = 0x" in ran.stdout


def test_bare_compare_judges_the_working_tree_against_main(repo):
    repo.write("kernels/good/kernel.c", "// Only a comment.\n" + (repo.path / "kernels/good/kernel.c").read_text())
    repo.put_fixture("new", "slower-by-5-percent")
    found = rows(montfleet("compare", "--json", *ONE_CASE, cwd=repo.path), status=0)
    assert (found["good"]["verdict"], found["new"]["verdict"]) == ("identical", "added")
    assert "good" in found["new"]["reason"]


def test_an_emulator_never_reports_a_time(repo, device):
    device("qemu-aarch64")
    row = rows(montfleet("bench", "--json", "--device", "qemu-aarch64", *ONE_CASE, cwd=repo.path), status=0)["good"]
    assert (row["status"], row["ns_per_op"]) == ("ok", None)


def test_judging_nothing_is_an_error(repo):
    repo.write("kernels/good/kernel.toml", "limb_bits = 64\ntargets = { wasm32 = [] }")
    ran = montfleet("check", cwd=repo.path)
    assert ran.returncode == 2
    assert "nothing was judged" in ran.stderr


def test_it_works_with_no_bubblewrap(repo, tmp_path):
    found = rows(montfleet("check", "--json", "--field", "bn254-fr", cwd=repo.path, PATH=str(tmp_path)), status=0)
    assert found["good"]["status"] == "ok"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "--kernel", "god"], "did you mean 'good'"),
        (["check", "--device", "toaster"], "unknown device"),
        (["bench", "nowhere"], "no such folder"),
        (["bench", "kernels/good"], "is a kernel, not a suite"),
        (["compare", "no-such-ref"], "unknown ref"),
    ],
)
def test_a_mistake_is_named(repo, arguments, cause):
    ran = montfleet(*arguments, cwd=repo.path)
    assert ran.returncode == 2
    assert cause in ran.stderr
