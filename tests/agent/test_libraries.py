"""Outside libraries, with the two that are quickest to build. `make gate-libraries` takes all of them."""

import dataclasses
import json
import random
import re

import pytest

from benchmarks.rig.disks import damage
from benchmarks.rig.repository import ONE_FIELD, Repo
from benchmarks.rig.running import montfleet
from montfleet_agent.engine.bench import bench, check
from montfleet_agent.engine.compare import Comparison
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries.build_folder import ADAPTERS, BuildFolder
from montfleet_agent.libraries.catalogue import LIBRARIES, library_named
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_core.errors import UserError
from montfleet_core.judging.verdicts import judge
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target
from tests.conftest import missing

pytestmark = pytest.mark.lengthy  # They build outside libraries.
BLST, WASMCURVES = map(library_named, ("blst", "wasmcurves"))
ONE_CASE = Selection(fields=["bn254-fr"], ops=["mul"], workloads=["chain"])


@pytest.fixture(scope="module")
def built(builder, device):
    if "adx" not in device("host").info.features:
        missing("blst needs an x86-64 with ADX")
    bundles = {}
    for library in BLST, WASMCURVES:
        if library.obstacle:
            missing(f"{library.name}: {library.obstacle}")
        with BuildFolder.opened(builder.toolchain) as work:
            try:
                bundles[library] = library.build(work)
            except UserError as error:  # Such as no network, or an old Cargo.
                missing(error)
    return bundles


@pytest.fixture
def installed(built, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for library, bundle in built.items():
        InstalledLibraries().put(library, bundle)
    return InstalledLibraries()


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.put_fixture("good", "sound")
    return repo


def suite_of(repo):
    return Suite.from_folder(repo.path / "kernels")


def ranked(workbench, repo, selection=ONE_CASE):
    return {row.kernel for rows in bench(workbench, suite_of(repo), selection) for row in rows if row.rank}


@pytest.mark.parametrize(("name", "library"), [("host", "lib:blst"), ("node", "lib:wasmcurves")])
def test_a_library_joins_the_rankings_of_its_target(device, builder, installed, repo, name, library):
    assert ranked(Workbench(device(name), builder, libraries=installed.suite()), repo) == {"good", library}


def test_blst_passes_the_gate_on_aarch64(workbench, installed):
    rows = check(workbench("qemu-aarch64"), installed.suite(), Selection(kernels=["lib:blst"], fields=["bls12-381-fq"]))
    assert {row.variant: row.status for row in rows} == {"0.3.17": "ok", "0.3.17-fp": "ok", "0.3.17-fr": "skipped"}


def test_a_reduced_library_stays_out_of_a_ranking_of_lazy_kernels(device, builder, installed, repo):
    repo.write("kernels/good/kernel.toml", ONE_FIELD + 'reduction = "lazy"\nlazy.input_bound = "1"')
    selection = ONE_CASE.model_copy(update={"workloads": ["batch"]})
    assert ranked(Workbench(device("host"), builder, libraries=installed.suite()), repo, selection) == {"good"}


def test_a_wrong_library_has_no_time_and_harms_no_kernel(device, builder, built, installed, repo, caplog):
    files = dict(built[BLST].files)
    files["lib:blst/kernel.c"] = files["lib:blst/kernel.c"].replace(b"MODULUS, MU)", b"MODULUS, MU + 2)")
    installed.put(BLST, Bundle(files))
    assert ranked(Workbench(device("host"), builder, libraries=installed.suite()), repo) == {"good"}
    assert "lib:blst 0.3.17 bn254-fr is left out on host" in caplog.text


@pytest.mark.parametrize("how", ["halved", "emptied", "flipped"])
def test_a_damaged_library_is_left_out_until_it_is_installed_again(built, installed, caplog, how):
    [path] = installed.folder.glob("blst.*")
    damage(path, how, random.Random(1))
    assert (list(installed.suite().kernels), installed.has(BLST)) == (["lib:wasmcurves"], False)
    assert "the installed blst is damaged: run `montfleet libraries install blst`" in caplog.text
    installed.put(BLST, built[BLST])
    assert "lib:blst" in installed.suite().kernels


def test_a_new_kernel_is_set_against_a_library_which_gets_no_verdict(device, builder, installed, repo):
    base = suite_of(repo)
    repo.put_fixture("new", "sound")
    workbench = Workbench(device("host"), builder, libraries=installed.suite())
    findings = list(Comparison(workbench, base, suite_of(repo), ONE_CASE.model_copy(update={"kernels": ["new"]})).run())
    [evidence] = (each for found in findings for each in found.evidence)
    assert re.fullmatch(r"new; .*% (behind this run's leader,|ahead of) lib:blst 0.3.17", judge(evidence).reason)


def test_variants_that_differ_only_in_their_objects_are_different_builds(builder):
    library = library_named("arkworks")
    fake = dataclasses.replace(library, maker=lambda _: lambda recipe, _: [recipe.variant.name.encode()])
    suite = Suite({"k": library.kernel(fake.build(None))}, InstalledLibraries().suite().fields)
    recipes = [each for each in suite.recipes.values() if each.field.name == "bn254-fr" and each.objects(Target.X86_64)]
    assert (
        len({builder.inputs_digest(recipe, recipe.contract, Target.X86_64) for recipe in recipes}) == len(recipes) > 1
    )


@pytest.mark.parametrize("name", ["lib:blst", "LIB:mine"])
def test_a_suite_cannot_pose_as_a_library(repo, name):
    repo.put_fixture(name, "sound")
    with pytest.raises(UserError, match="belong to outside libraries"):
        suite_of(repo)


def test_a_suite_cannot_bring_objects(repo):
    [recipe] = (each for each in suite_of(repo).recipes.values() if each.is_offered)
    repo.write(f"kernels/{recipe.objects_folder(Target.X86_64)}/0.o", "machine code")
    assert suite_of(repo).recipes[recipe.key].objects(Target.X86_64) == []


def test_the_commands_list_use_and_remove_them(installed, repo):
    def states():
        return {item["name"]: item["state"] for item in json.loads(montfleet("libraries", "--json").stdout)["items"]}

    def kernels(*options):
        ran = montfleet("bench", "--json", "--field=bn254-fr", "--op=mul", "--workload=chain", *options, cwd=repo.path)
        return {row["kernel"] for row in json.loads(ran.stdout)["results"]}

    assert (kernels(), kernels("--no-libraries")) == ({"good", "lib:blst"}, {"good"})
    next(installed.folder.glob("wasmcurves.*")).rename(installed.folder / "wasmcurves.0123")
    assert (states()["blst"], states()["wasmcurves"]) == ("installed", "outdated: install it again")
    assert montfleet("libraries", "remove", "BLST").returncode == 0
    assert kernels() == {"good"}
    assert "run `montfleet libraries install blst`" in montfleet("libraries", "check", "blst").stderr
    refused = montfleet("libraries", "install", "blts")
    assert (refused.returncode, "blst" in refused.stderr) == (2, True)


def test_make_finds_every_library_by_its_adapter():
    assert {path.parent.name for path in ADAPTERS.glob("*/kernel.toml")} == {library.name for library in LIBRARIES}


def test_each_manifest_names_the_version_that_is_pinned():
    files = *ADAPTERS.rglob("Cargo.toml"), ADAPTERS / "go.sum", ADAPTERS / "package-lock.json"
    pins = "".join(path.read_text() for path in files)
    carried = {"gmp": "1.7.1", "mcl": "1.2.0", "openssl": "400.1.1"}  # The versions of the crates that carry these.
    carried["libsecp256k1"] = "0.14.1"
    packages = {"arkworks": "ark-ff", "libsecp256k1": "secp256k1-sys", "s2n-bignum": "aws-lc-sys"}
    packages |= {"cloudflare-bn256": "cloudflare/bn256", "plonky3": "p3-field"}
    for library in LIBRARIES:
        assert all(name.startswith(library.version) for name in library.kernel(library.adapter).variants)
        version = re.escape(carried.get(library.name, library.version))
        assert re.search(rf"{packages.get(library.name, library.name)}.*\n?.*{version}(\b|\d{{6}}-)", pins), (
            library.name
        )
