"""`recommend`, as a user runs it. No test depends on which kernel is faster."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks.exports import failure_of, program_for
from benchmarks.rig.repository import FIXTURES, ONE_FIELD, Repo
from montfleet_agent.devices import registry
from montfleet_agent.devices.cpu import host_target
from montfleet_agent.recommend.export import file
from montfleet_cli.main import app
from montfleet_cli.remote.client import api
from montfleet_core.errors import UserError
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite
from montfleet_server import serving
from tests.conftest import missing
from tests.support import fake_device, real_kernels
from tests.support.agent import SteppedAgent, enrol
from tests.support.exports import Exported, run_together

KERNELS = Path(__file__).parents[2] / "kernels"
SOUND = real_kernels.BRANCH_FREE
HERE = f'targets = ["{host_target()}"]\n'
BRANCH_FREE = f'limb_bits = 64\nreduction = "branch-free"\n{HERE}'
LANES = """#include <string.h>
#include "kernel.h"
struct element { limb_t lanes[LANES][LIMBS]; };
#include "scalar.h"
void mont_pack(element_t *z, const limb_t values[LANES][LIMBS]) { memcpy(z, values, sizeof *z); }
void mont_unpack(limb_t values[LANES][LIMBS], const element_t *x) { memcpy(values, x, sizeof *x); }
void mont_mul(element_t *z, const element_t *x, const element_t *y) {
  for (int i = 0; i < LANES; i++) one_lane(z->lanes[i], x->lanes[i], y->lanes[i]);
}
"""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    put(repo, "good")
    monkeypatch.chdir(repo.path)
    return repo


def put(repo, name, manifest=BRANCH_FREE, source=SOUND):
    repo.write(f"kernels/{name}/kernel.toml", manifest)
    repo.write(f"kernels/{name}/kernel.c", source)


def run(*arguments, field="bn254-fr", status=0, needs_proof=False):
    """Most tests do without a proof, so that they run where there is no lifter."""
    arguments += () if needs_proof else ("--allow-unproved",)
    ran = CliRunner().invoke(app, ["recommend", "--field", field, *arguments], catch_exceptions=False)
    assert ran.exit_code == status, ran.output
    return ran


def recommended(*arguments, **options):
    return json.loads(run("--json", *arguments, **options).stdout)["recommendation"]


def assert_right(folder, compiler="gcc", **fields):
    """The files, by their stems, in one program."""
    if not shutil.which(compiler):
        missing(f"this needs {compiler}")
    exports = [Exported(folder / f"{stem}.c", BUILT_IN_FIELDS[field].modulus) for stem, field in fields.items()]
    assert run_together(exports, folder, [compiler], host_target()) == b"".join(each.expected() for each in exports)


@pytest.mark.lengthy
def test_a_bundled_kernel_exports_readably_and_reproducibly_for_gcc_and_clang(repo, lifter):
    named = str(KERNELS), "--kernel", "cios", "--variant", "w32"
    said = run(*named, "--output", "one.c").stdout
    run(*named, "--output", "two.c")

    for words in (
        "use cios w32",
        "32 bits, not 64",
        "proved as built for host",
        "no branch, address or division",
        "passed the gate on host",
    ):
        assert words in said
    assert Path("one.c").read_bytes() == Path("two.c").read_bytes()
    assert (KERNELS / "cios/kernel.c").read_text().splitlines()[0] in Path("one.c").read_text()
    for compiler in "gcc", "clang":
        assert_right(repo.path, compiler, one="bn254-fr")


@pytest.mark.lengthy
def test_two_fields_of_a_kernel_with_borrowed_units_and_defines_share_a_program(repo):
    repo.write("kernels/suite.toml", 'paths = ["../src"]')
    repo.write("src/field.h", "#pragma once\nvoid NAME(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]);")
    repo.write("src/field.c", SOUND.replace("mont_mul", "NAME") + "int calls = 1;")
    manifest = 'include = "../../src"\nsources = "../../src/field.c"\ndefines = { NAME = "field_mul" }\n'
    description = 'description = "*/ int leak; /*\\nint leak = 1; \\\\"\n'
    source = (
        '#include "kernel.h"\n#include "field.h"\n'
        "void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { field_mul(z, x, y); }\n"
        "void mont_sqr(limb_t z[LIMBS], const limb_t x[LIMBS]) { z[0] = x[0]; }  // Undeclared, and so never gated.\n"
    )
    put(repo, "good", BRANCH_FREE + manifest + description, source)

    run("--output", "mont.c")
    run("--output", "fq.c", "--prefix", "fq", field="bls12-381-fq")

    assert_right(repo.path, mont="bn254-fr", fq="bls12-381-fq")


def test_an_export_carries_the_licences_over_its_files(repo):
    repo.write("LICENSE.md", "\ufeffOurs, in full.\r\nint leak; \\\r\n")
    repo.write("kernels/suite.toml", 'paths = ["../vendor"]')
    repo.write("vendor/copying", "Theirs, in full.")
    repo.write("vendor/field.h", SOUND)
    repo.write("docs/LICENSE", "Of the documents.")
    put(repo, "good", source='#include "../../vendor/field.h"\n')
    run("--output", "fr.c")
    text = Path("fr.c").read_text()
    assert "LICENSE.md, vendor/copying, montfleet's LICENSE" in text
    assert all(words in text for words in ("// Ours, in full.", "// Theirs, in full.", "// Permission is hereby"))
    assert "Of the documents" not in text
    assert_right(repo.path, fr="bn254-fr")


@pytest.mark.parametrize("way", [("gcc", "c", "-O0"), ("gcc", "c++", "-Og"), ("clang", "c++", "-O0")], ids=" ".join)
def test_two_exports_in_assembly_share_a_file_in_a_debug_build(builder, device, way):
    info = device(f"host-{way[0]}").info
    if not {"bmi2", "adx"} <= set(info.features):
        missing("this needs mulx and ADX")
    suite = Suite.from_folder(KERNELS)
    recipes = [suite.recipes["cios-adx", "default", "bls12-381-fq"], suite.recipes["adx-jumps", "plain", "bn254-fr"]]
    assert failure_of(program_for(recipes, builder), recipes[0], info.target, *way) is None


def test_a_way_of_compiling_that_fails_is_named(repo):
    put(repo, "good", source=f"{SOUND}void *any; int *one(void) {{ return any; }}\n")
    assert "host as C++" in recommended("--output", "out.c")["export"]["rejected_on"]


def test_a_kernel_with_its_own_elements_says_so_and_can_be_used_by_its_declarations(repo):
    put(repo, "good", BRANCH_FREE + "element = true\nlanes = 3", LANES)
    repo.write("kernels/good/scalar.h", SOUND.replace("void mont_mul", "static void one_lane"))
    found = recommended("--workload", "batch", "--output", "fr.c", "--prefix", "fr")
    assert "own element type" in found["caveats"][0]
    assert_right(repo.path, fr="bn254-fr")


def test_only_a_proved_kernel_is_recommended_unless_the_user_says_otherwise(repo, lifter):
    counting = SOUND.replace(
        f"{real_kernels.WRAPPER} {{", f"{real_kernels.WRAPPER} {{ static volatile int calls; calls++;"
    )
    put(repo, "tested", source=counting)

    said = run("--output", "out.c", needs_proof=True).stdout
    for words in "use good", "Asking for a proof costs", "the fastest unproved kernel, tested,":
        assert words in said
    assert "The only eligible proved kernel" in Path("out.c").read_text()

    shutil.rmtree("kernels/good")
    refusal = run(status=2, needs_proof=True).stderr
    for words in "no eligible kernel is proved on host", "keeps data between calls", "--allow-unproved":
        assert words in refusal
    assert recommended("--allow-unproved", needs_proof=True)["kernel"] == "tested"
    run("--kernel", "tested", "--output", "named.c", needs_proof=True)
    assert "tested, but not proved, on host" in Path("named.c").read_text()


def test_a_wrong_kernel_never_wins_and_sets_the_exit_status(repo):
    put(repo, "subtle", source=(FIXTURES / "carry-by-compare/kernel.c").read_text())
    assert recommended(status=1)["kernel"] == "good"
    assert recommended("--kernel", "subtle", "--output", "out.c", status=1) is None
    assert not Path("out.c").exists()


def test_a_kernel_in_assembly_can_be_named_but_is_passed_over_for_an_export(repo):
    put(repo, "mixed")
    repo.write("kernels/mixed/more.S", "")
    assert "cannot be one C file" in recommended("--kernel", "mixed")["caveats"][-1]
    assert "more.S is an assembly file" in run("--kernel", "mixed", "--output", "out.c", status=2).stderr

    found = recommended("--output", "out.c")
    assert (found["kernel"], [each["kernel"] for each in found["passed_over"]]) == ("good", ["mixed"])


def test_an_emulator_gates_and_narrows_the_choice(repo, device):
    device("qemu-aarch64")
    put(repo, "arm", 'limb_bits = 64\nreduction = "branch-free"\ntargets = ["aarch64"]')
    found = recommended("--kernel", "arm", "--device", "qemu-aarch64", "--output", "out.c")
    assert (found["costs"], found["checked_on"], found["export"]["gated_on"][:1]) == ([], *[["qemu-aarch64"]] * 2)


def test_an_export_that_the_gate_rejects_is_not_written(repo, monkeypatch):
    joined = file.joined_sources
    monkeypatch.setattr(file, "joined_sources", lambda *given: joined(*given).replace("t[0] * MU", "t[1] * MU"))
    Path("out.c").write_text("mine")
    with pytest.raises(UserError, match="does not pass the gate on host"):
        run("--output", "out.c", "--force")
    assert Path("out.c").read_text() == "mine"


def test_a_system_compiler_that_rejects_the_export_is_named(repo, device):
    device("host-gcc")
    put(repo, "good", source=f"{SOUND}#ifndef __clang__\n#error for clang alone\n#endif\n")
    export = recommended("--output", "out.c")["export"]
    assert list(export["rejected_on"]) == ["host-gcc"]
    assert "for clang alone" in export["rejected_on"]["host-gcc"]


def test_a_file_is_replaced_only_by_force(repo):
    Path("out.c").write_text("mine")
    with pytest.raises(UserError, match="already exists"):
        run("--output", "out.c")
    run("--output", "out.c", "--force")
    assert "mont_r_squared" in Path("out.c").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--kernel", "god"], "did you mean 'good'"),
        (["--inputs", "small", "--workload", "chain"], "a chain forgets its inputs"),
        (["--output", "out.c", "--prefix", "bn254-fr"], "must be a C name"),
        (["--output", "nowhere/out.c"], "no folder nowhere"),
        (["--output", "kernels"], "is a folder"),
        (["--project", "demo"], "goes with --fleet"),
    ],
)
def test_a_mistake_is_named(repo, arguments, cause):
    with pytest.raises(UserError, match=cause):
        run(*arguments)


@pytest.fixture
def fleet(bare_service, repo, tmp_path, monkeypatch):
    """Two fake devices, whose times are made up, have ranked real kernels."""
    for name, laptop, phone in ("a", 10, 200), ("b", 20, 100), ("good", 11, 120):
        costs = fake_device.source(cost={"laptop": laptop, "phone": phone})
        put(repo, name, f'{ONE_FIELD}reduction = "branch-free"\n{HERE}', f"{SOUND}// {costs}\n")
    repo.commit()
    bare_service.post("/projects", name="demo", repository=str(repo.path))
    for name in "laptop", "phone":
        bare_service.add_agent(name, target=host_target())
    bare_service.settle()
    with served(bare_service, tmp_path, monkeypatch):
        yield


@contextmanager
def served(bare_service, tmp_path, monkeypatch):
    listener = serving.listen("127.0.0.1", 0)
    monkeypatch.setenv("MONTFLEET_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
    monkeypatch.setenv("MONTFLEET_TOKEN", (tmp_path / "admin-token").read_text())
    api.cache_clear()
    with serving.serving(bare_service.app, listener):
        yield
    api.cache_clear()


def test_the_fleets_rankings_choose_and_the_ranked_commit_is_what_is_exported(fleet, repo, tmp_path, monkeypatch):
    repo.write("kernels/good/kernel.c", "An edit that no device has seen.")

    found = recommended("--fleet", "--output", "out.c")

    assert (found["kernel"], [cost["best"]["kernel"] for cost in found["costs"]]) == ("good", ["a", "b"])
    assert repo.git("rev-parse", "HEAD")[:12] in Path("out.c").read_text()
    assert_right(repo.path, out="bn254-fr")
    assert recommended("--fleet", "--device", "phone/host")["kernel"] == "b"
    with pytest.raises(UserError, match="has no ranking of mul batch small"):
        run("--fleet", "--inputs", "small")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="a clone that has fetched it"):
        run("--fleet")


def test_a_retired_device_has_a_say_only_when_it_is_named(fleet, bare_service):
    bare_service.call("PATCH", "/devices/2", duty="retired")
    assert recommended("--fleet")["kernel"] == "a"
    named = run("--fleet", "--device", "phone/host")
    assert ("use b." in named.stdout, "phone/host is retired" in named.stderr) == (True, True)


def test_the_fleet_recommends_what_its_devices_have_proved(fleet, bare_service):
    assert "no eligible kernel is proved" in run("--fleet", status=2, needs_proof=True).stderr
    builds_of_b = "SELECT build FROM dash.rankings WHERE kernel = 'b'"
    bare_service.sql(f"UPDATE analyses SET proved = true, proved_reason = '' WHERE build IN ({builds_of_b})")

    said = run("--fleet", needs_proof=True).stdout

    assert "use b." in said
    assert "costs +100.00% on laptop/host: the fastest unproved kernel, a," in said
    assert "costs no time on phone/host: the fastest unproved kernel, good," in said


@pytest.mark.parametrize("change", ["wrong", "deleted"])
def test_the_fleet_never_recommends_what_main_has_broken_or_deleted(fleet, bare_service, repo, change):
    bare_service.agents.pop()  # The phone is away, and keeps its old ranking.
    if change == "wrong":
        repo.write("kernels/b/kernel.c", f"{SOUND}// {fake_device.source(status='wrong')}\n")
    else:
        repo.git("rm", "--quiet", "-r", "kernels/b")
    repo.commit()
    bare_service.pass_a_minute()
    assert recommended("--fleet", "--device", "phone/host")["kernel"] == "good"


WITH_WIDE_ARITHMETIC = {"kind": "browser", "target": "wasm32", "features": ["wide-arithmetic"]}


@pytest.fixture
def wide_and_plain(repo):
    """The kernel that needs wide arithmetic, though only on WASM, is by far the faster."""
    shutil.rmtree("kernels/good")
    for name, cost, features in ("plain", 100, []), ("wide", 10, ["wide-arithmetic"]):
        manifest = f'reduction = "branch-free"\ntargets = {{ x86_64 = [], wasm32 = {features} }}'
        put(repo, name, ONE_FIELD + manifest, f"{SOUND}// {fake_device.source(cost=cost)}\n")


def test_wide_arithmetic_is_recommended_only_when_asked_for(wide_and_plain, tmp_path, monkeypatch):
    """Here even the ordinary browser has it, as one will some day."""
    for name, info in ("chromium", WITH_WIDE_ARITHMETIC), ("chromium-wide", WITH_WIDE_ARITHMETIC), ("host", {}):
        made = fake_device.FakeDevice(tmp_path / name, name=name, **info)
        monkeypatch.setitem(registry._OPENERS, name, lambda _, made=made: made)

    assert recommended("--device", "chromium")["kernel"] == "plain"
    assert recommended("--device", "chromium", "--device", "host")["kernel"] == "plain"
    assert recommended("--device", "host")["kernel"] == "wide"
    assert recommended("--device", "Chromium-Wide")["kernel"] == "wide"
    for asking in ["--allow-wide-arithmetic"], ["--kernel", "wide"]:
        found = recommended("--device", "chromium", *asking)
        assert found["kernel"] == "wide"
        assert any("refuses its whole module" in caveat for caveat in found["caveats"])
    shutil.rmtree("kernels/plain")
    with pytest.raises(UserError, match="--allow-wide-arithmetic"):
        run("--device", "chromium")


def test_a_fleet_recommends_wide_arithmetic_only_when_asked(wide_and_plain, bare_service, repo, tmp_path, monkeypatch):
    def add(name):
        invitation = bare_service.post("/invitations", name=name.removeprefix("chromium-"))["invitation"]
        made = fake_device.FakeDevice(tmp_path / name, name=name, **WITH_WIDE_ARITHMETIC)
        bare_service.agents.append(SteppedAgent(bare_service.app, enrol(bare_service.app, invitation), made))
        bare_service.pass_a_minute()

    repo.commit()
    bare_service.post("/projects", name="demo", repository=str(repo.path))
    with served(bare_service, tmp_path, monkeypatch):
        add("chromium-wide")
        with pytest.raises(UserError, match="--allow-wide-arithmetic"):
            run("--fleet")
        add("chromium")
        found = recommended("--fleet")
        assert [(cost["device"], cost["best"]["kernel"]) for cost in found["costs"]] == [("chromium/chromium", "plain")]
        assert found["kernel"] == recommended("--fleet", "--device", "chromium/chromium")["kernel"] == "plain"
        assert recommended("--fleet", "--allow-wide-arithmetic")["kernel"] == "wide"
        assert recommended("--fleet", "--device", "wide/chromium-wide")["kernel"] == "wide"
