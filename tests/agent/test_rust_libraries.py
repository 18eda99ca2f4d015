"""What all Rust libraries share, on the one that is quickest to build. `make gate-libraries` takes all of them."""

import pytest

from benchmarks.rig.repository import Repo
from montfleet_agent.build.rust import Rustc
from montfleet_agent.engine.bench import bench, check
from montfleet_agent.engine.library_entries import library_entries
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries import rust
from montfleet_agent.libraries.catalogue import LIBRARIES, library_named
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_agent.libraries.installing import install_library
from montfleet_agent.libraries.recipes import FIELDS, served_by
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Task
from montfleet_core.suite.fields import FIELDS_ON_REQUEST
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target
from tests.conftest import missing
from tests.support.fake_device import FakeDevice, source

pytestmark = pytest.mark.lengthy  # They build outside libraries.
PROVEKIT = library_named("provekit")


def give_rust_only(patch, *targets):
    patch.setattr(Rustc, "has", lambda _, target: target in targets)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installed = InstalledLibraries(tmp_path_factory.mktemp("libraries"))
    with pytest.MonkeyPatch.context() as patch:
        give_rust_only(patch, Target.X86_64)
        if reason := install_library(installed, PROVEKIT, again=False).reason:
            missing(reason)
    return installed


def test_two_builds_from_one_run_of_cargo_each_get_their_own_code(device, builder, installed, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.put_fixture("good", "sound")
    workbench = Workbench(device("host"), builder, libraries=installed.suite())
    selection = Selection(fields=["bn254-fr"], ops=["mul"], workloads=["batch"])
    with workbench.analysis_put_off():
        [rows] = bench(workbench, Suite.from_folder(repo.path / "kernels"), selection)
    [row] = (each for each in rows if each.kernel == "lib:provekit")
    # The reduced one passed the gate, and the rate is that of the lazy one's results which are not below p.
    assert (row.variant, bool(row.rank)) == ("0.1.0", True)
    assert 0.1 < row.subtraction_rate < 1


def test_a_target_that_rust_lacked_is_skipped_until_it_can_be_added(workbench, installed, monkeypatch):
    rows = check(workbench("qemu-aarch64"), installed.suite(), Selection(fields=["bn254-fr"]))
    reason = "it needs Rust's standard library for aarch64-unknown-linux-gnu: with that, install provekit again"
    assert {(row.status, row.reason) for row in rows} == {("skipped", reason)}
    give_rust_only(monkeypatch, Target.X86_64)
    assert installed.has_all_of(PROVEKIT)
    give_rust_only(monkeypatch, Target.X86_64, Target.AARCH64)
    assert not installed.has_all_of(PROVEKIT)


@pytest.mark.parametrize(
    "library", [each for each in LIBRARIES if each.maker is rust.rust_library], ids=lambda each: each.name
)
def test_a_pi_builds_each_for_itself_alone(installed, monkeypatch, library):
    monkeypatch.setattr(rust, "host_target", lambda: Target.AARCH64)
    give_rust_only(monkeypatch, Target.X86_64, Target.AARCH64)
    served = served_by(library.kernel(library.adapter))
    assert {target for recipe, target in served if not rust.why_not_built(recipe.variant, target)} == {Target.AARCH64}
    assert library.obstacle is None
    give_rust_only(monkeypatch)
    assert library.obstacle.startswith("it needs")


def test_a_library_serves_a_field_on_request_only_if_it_names_it():
    served = {
        (library.name, recipe.field.name)
        for library in map(library_named, ("arkworks", "blst", "plonky3"))
        for recipe, _ in served_by(library.kernel(library.adapter))
    }
    assert {name: [library for library, field in served if field == name] for name in FIELDS_ON_REQUEST} == {
        name: ["arkworks" if name in ("pallas", "vesta") else "plonky3"] for name in FIELDS_ON_REQUEST
    }


@pytest.mark.parametrize(("own_fields", "joins"), [("", True), ("pallas = 101", False)])
def test_a_library_stays_out_where_a_suite_has_another_modulus_of_that_name(tmp_path, own_fields, joins):
    def files(folder):
        return {f"{folder}/kernel.toml": b'limb_bits = 64\nfields = "pallas"', f"{folder}/kernel.c": source().encode()}

    suite = Suite.from_bundle(Bundle(files("k") | {"fields.toml": own_fields.encode()}), "tests")
    libraries = Suite({PROVEKIT.kernel_name: PROVEKIT.kernel(Bundle(files(PROVEKIT.kernel_name)))}, FIELDS)
    device = FakeDevice(tmp_path)
    workbench = Workbench(device, device.own_builder, libraries=libraries)
    entries = {suite.recipes["k", "default", "pallas"]: [Task()]}
    workbench.check(entries, will_time=lambda _: False)
    assert bool(library_entries(workbench, entries)) == joins
