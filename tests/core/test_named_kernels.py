"""A command that names its kernels reads no others, unless they may be the same under another name."""

import pytest

from montfleet_core.errors import UserError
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
