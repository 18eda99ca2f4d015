"""Kernels in assembly and Rust, and on recorded operands."""

import shutil
from pathlib import Path

import pytest

from benchmarks.rig.repository import ONE_FIELD, Repo
from montfleet_agent.build import rust
from montfleet_agent.engine.bench import bench, check
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.recordings import Recording
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target
from tests.conftest import missing

KERNELS = Path(__file__).parents[2] / "kernels"
ONE_CASE = {"fields": ["bn254-fr"], "ops": ["mul"], "workloads": ["batch"]}


@pytest.fixture
def repo(tmp_path, device):
    if device("host").info.target is not Target.X86_64 or rust.lacks(Target.X86_64):
        missing("this needs rustc, on x86-64")
    return Repo(tmp_path)


def ranked(workbench, repo, **filters):
    rows = bench(workbench(), Suite.from_folder(repo.path / "kernels"), Selection(**ONE_CASE, **filters))
    return {row.kernel: row for field in rows for row in field}


def test_the_examples_are_ranked(workbench, repo):
    for name in "a-mul-rust", "no-carry-x86":
        shutil.copytree(KERNELS / name, repo.path / "kernels" / name)
    assert [bool(row.rank) for row in ranked(workbench, repo).values()] == [True, True]


def test_a_rust_kernel_wraps_a_module_elsewhere_and_its_faults_are_its_own(workbench, repo):
    shutil.copytree(KERNELS / "a-mul-rust", repo.path / "kernels/wrapper")
    (repo.path / "src").mkdir()
    (repo.path / "kernels/wrapper/kernel.rs").rename(repo.path / "src/mul.rs")
    repo.write("src/lib.rs", "pub mod mul;")
    repo.write("kernels/suite.toml", 'paths = ["../src"]')
    repo.write("kernels/wrapper/kernel.rs", '#[path = "../../src/lib.rs"]\nmod lib;\npub use lib::mul::mont_mul;')
    for name, body in {"panics": "[x[x[0] as usize]; LIMBS]", "typo": "nonsense"}.items():
        repo.write(f"kernels/{name}/kernel.toml", ONE_FIELD)
        source = f"use crate::montfleet::*;\npub fn mont_mul(x: &Limbs, _: &Limbs) -> Limbs {{ {body} }}"
        repo.write(f"kernels/{name}/kernel.rs", source)

    rows = ranked(workbench, repo)

    assert rows["wrapper"].status == "ok", rows["wrapper"].log
    assert rows["panics"].reason.startswith("crashes")
    assert "nonsense" in rows["typo"].reason


def test_an_agent_with_no_rustc_skips(workbench, tmp_path, monkeypatch):
    monkeypatch.setattr(rust, "find_rustc", lambda: None)
    shutil.copytree(KERNELS / "a-mul-rust", tmp_path / "a-mul-rust")
    [row] = check(workbench(), Suite.from_folder(tmp_path), Selection(fields=["bn254-fr"]))
    assert (row.status, row.reason) == ("skipped", "the agent has no rustc")


def test_recorded_operands_are_the_ones_that_are_timed(workbench, tmp_path):
    (repo := Repo(tmp_path)).put_fixture("k", "sound")
    layout = Suite.from_folder(tmp_path / "kernels").recipes["k", "default", "bn254-fr"].contract.layout
    p = BUILT_IN_FIELDS["bn254-fr"].modulus
    pairs = tuple((hex(p - k), hex(p - 1)) for k in range(1, 200) if layout.unreduced_product(p - k, p - 1) >= p)
    row = ranked(workbench, repo, inputs=["recorded"], operands=Recording(pairs=pairs))["k"]
    assert (row.inputs, row.subtraction_rate) == ("recorded", 1)
