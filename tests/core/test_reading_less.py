"""A command reads only the kernels that it may need, and only those of a suite that has changed."""

import pytest

from montfleet_agent.engine import reading
from montfleet_core.errors import UserError
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.locating import load_folder, load_sides


@pytest.fixture
def suite(tmp_path):
    def make(name, *kernels):
        for kernel in kernels:
            (folder := tmp_path / name / kernel).mkdir(parents=True)
            (folder / "kernel.toml").write_text("limb_bits = 64")
            (folder / "kernel.c").write_text("the same text")
        return str(tmp_path / name)

    return make


def test_only_the_named_are_read_in_any_letter_case(suite, tmp_path):
    base, head = suite("base", "One", "other"), suite("head", "One", "other")
    sides = load_sides(base, head, "kernels", ["oNe"])
    for read in sides.base, sides.head, load_folder(tmp_path / "head", ["oNe"]):
        assert list(read.kernels) == ["One"]
    with pytest.raises(UserError, match="unknown kernel 'othre': did you mean 'other'"):
        load_folder(tmp_path / "head", ["one", "othre"])


@pytest.mark.parametrize(("in_head", "names"), [(["new"], ["new", "old"]), (["new", "old"], ["new"])])
def test_a_named_kernel_that_was_moved_is_told_from_a_copy(suite, in_head, names):
    sides = load_sides(suite("base", "old"), suite("head", *in_head), "kernels", ["new"])
    assert sides.head.kernels["new"].names == names


def test_an_empty_suite_is_blamed_before_the_name(tmp_path):
    with pytest.raises(UserError, match="no kernels here"):
        load_folder(tmp_path, ["one"])


def test_a_suite_is_read_again_only_if_it_or_the_reader_has_changed(suite, tmp_path, monkeypatch):
    suite("kernels", "one", "other")
    origins, read = [], Suite.read
    monkeypatch.setattr(Suite, "read", lambda *given: origins.append(given[1]) or read(*given))

    def load(*kernels):
        return load_folder(tmp_path / "kernels", kernels, reading.read_suite)

    first, again = load(), load()
    assert (len(origins), list(again.recipes)) == (1, list(first.recipes))
    assert set(first.recipes.values()).isdisjoint(again.recipes.values())  # The engine tells them apart by identity.
    assert (list(load("one").kernels), list(load().kernels), len(origins)) == (["one"], ["one", "other"], 2)
    (tmp_path / "kernels/one/kernel.c").write_text("edited")
    assert load().kernels["one"].sources.files["one/kernel.c"] == b"edited"
    monkeypatch.setattr(reading, "reader_version", lambda: "newer")
    load()
    assert len(origins) == 4
