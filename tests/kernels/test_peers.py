"""`make peers` sets like against like, on a device whose times are exact."""

from benchmarks.peers import table
from benchmarks.peers.comparison import compare_with_libraries
from benchmarks.peers.results import Results, kept_results
from benchmarks.studies.lab import REPOSITORY
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Task
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite, read_kernel
from tests.support.fake_device import FakeDevice, source


def suite_of(costs):
    kernels = {}
    for name, (reduction, cost) in costs.items():
        path, manifest = f"{name}/kernel.toml", f'limb_bits = 64\nreduction = "{reduction}"'
        files = {path: manifest.encode(), f"{name}/kernel.c": source(cost).encode()}
        kernels[name] = read_kernel(Bundle(files), name, path, path)
    return Suite(kernels, BUILT_IN_FIELDS)


def test_each_kind_of_result_has_the_fastest_of_both_sides(tmp_path):
    ours = suite_of({"steady": ("branch-free", 110), "slow": ("branch-free", 200), "branches": ("branching", 90)})
    theirs = suite_of({"lib:a": ("branching", 100), "lib:b": ("branch-free", 150), "lib:c": ("lazy", 60)})
    device = FakeDevice(tmp_path)
    workbench = Workbench(device, device.own_builder, libraries=theirs)
    rows = compare_with_libraries(workbench, device.own_builder, ours, "bn254-fq", [Task()])
    assert [(row.results, row.ours, row.library, row.ratio) for row in rows] == [
        ("branch-free", "steady", "a", 1.1),
        ("reduced", "branches", "a", 0.9),
        ("lazy", "branches", "c", 1.5),
    ]
    assert "| steady | a | 110 | 100 |" in table.in_full(Results(cpu="A CPU", setting="", results=rows))


def test_the_docs_show_the_results_that_are_kept():
    assert table.every_contest(kept_results()) in (REPOSITORY / "docs/performance.md").read_text()
    assert table.headline(kept_results()) in (REPOSITORY / "README.md").read_text()
