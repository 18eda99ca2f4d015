"""What is too slow for `make test`: Go's start-up, Cargo's LTO, a dependency's C, and the way through a server."""

import json
import posixpath

import pytest

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import montfleet, up
from examples.releases import output_of
from tests.support.packages import CRATE, GO_PACKAGE, LIMBS, MU, edited

ONE_CASE = "--op=mul", "--workload=chain"

# Everything that the product needs is set as the program starts.
GO_WITH_INIT = edited(
    edited(GO_PACKAGE, "../field/field.go", f"var p = []uint64{{{LIMBS}}}", "var p = []uint64{0, 0, 0, 0}"),
    "../field/field.go",
    "quotient(t[i]))",
    "chosen(t[i]))",
) | {
    "../field/start.go": f"""package field

type by interface{{ times(uint64) uint64 }}
type factor struct{{ value *uint64 }}

func (f *factor) times(low uint64) uint64 {{ return low * *f.value }}

var mu, cache, chosen = uint64(0), map[int]int{{}}, quotient
var held factor
var method by = &held

func throughAnInterface(low uint64) uint64 {{
	if mu == 0 {{
		cache[1]++
	}}
	return method.times(low)
}}

func init() {{
	println("noise")
	copy(p, []uint64{{{LIMBS}}})
	mu, held.value, chosen = {MU}, &mu, throughAnInterface
}}
"""
}
CRATE_WITH_LTO = CRATE | {
    "k/Cargo.toml": CRATE["k/Cargo.toml"] + "profile.release = { lto = true, codegen-units = 1, debug = true }\n",
    "k/src/lib.rs": CRATE["k/src/lib.rs"].replace("*z =", 'assert!(*READY, "{}", *READY);\n*z =')
    + 'static READY: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| is_x86_feature_detected!("sse2"));',
}


def repo_of(files, folder):
    repo = Repo(folder)
    for path, text in (files | {"suite.toml": 'paths = [".."]'}).items():
        repo.write(posixpath.normpath(f"kernels/{path}"), text)
    return repo


def verdicts(ended):
    assert ended.stdout, ended.stderr
    return [(row["verdict"], row["reason"]) for row in json.loads(ended.stdout)["results"]]


@pytest.mark.parametrize(
    ("files", "source"), [(GO_WITH_INIT, "field/field.go"), (CRATE_WITH_LTO, "field/src/lib.rs")], ids=["go", "cargo"]
)
def test_through_a_server_a_comment_is_identical_and_a_fault_is_wrong(files, source, tmp_path):
    repo = repo_of(files, tmp_path / "prover")
    repo.commit()
    submit = "submit", "--worktree", "--wait", "--json", *ONE_CASE
    with up(tmp_path / "data", f"--repo={repo.path}", "--device=host"):
        repo.write(source, "// A comment.\n" + files[f"../{source}"])
        assert verdicts(montfleet(*submit, cwd=repo.path)) == [("identical", "the same machine code as the base")]
        repo.write(source, files[f"../{source}"].replace("y[i]", "y[0]"))
        assert [verdict for verdict, _ in verdicts(montfleet(*submit, cwd=repo.path))] == ["wrong"]


def test_a_dependency_may_compile_c_and_assembly(tmp_path):
    files = {
        "k/kernel.toml": 'limb_bits = 64\nfields = ["bls12-381-fr"]\ntargets.x86_64 = ["bmi2", "adx"]',
        "k/Cargo.toml": 'package = { name = "k", version = "0.0.0", edition = "2021" }\n'
        'dependencies.blst = { version = "=0.3.17", features = ["force-adx"] }',
        "k/src/lib.rs": 'use blst::*;\n#[no_mangle]\nunsafe extern "C" fn mont_mul'
        "(z: *mut blst_fr, x: *const blst_fr, y: *const blst_fr) { blst_fr_mul(z, x, y) }",
    }
    repo = repo_of(files, tmp_path)
    output_of(["cargo", "generate-lockfile"], tmp_path / "kernels/k")
    ended = montfleet("check", cwd=repo.path)
    assert ended.returncode == 0, ended.stdout + ended.stderr
