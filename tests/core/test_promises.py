import pytest

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.promises import weakening

BRANCH_FREE = 'reduction = "branch-free"'
TWO_WIDTHS = "[variants.w64]\n[variants.w32]\nlimb_bits = 32"


def suite(manifest, kernel="k", fields=""):
    files = {f"{kernel}/kernel.toml": f"limb_bits = 64\n{manifest}".encode(), "fields.toml": fields.encode()}
    return Suite.from_bundle(Bundle(files), "kernels")


def weakenings(base, head):
    return {weakening(recipe, head) for recipe in base.recipes.values()} - {""}


@pytest.mark.parametrize(
    ("base", "head", "reason"),
    [
        (BRANCH_FREE, "", "it is now reduced, not branch-free"),
        ("", 'reduction = "lazy"', "its results may now reach 2p, not 1p"),
        ('input_bound = "2"', 'input_bound = "1.5"', "it now takes operands below 1.5p, not 2p"),
        ("square = true", "", "it no longer has its own square"),
        ('targets = ["x86_64"]', 'targets = { x86_64 = ["adx"] }', "it now needs adx on x86_64"),
        ("", '[requires]\n"a spare bit" = "2 * p < R"', "it no longer serves this field: a spare bit"),
        ('reduction = ["branch-free", "lazy"]', BRANCH_FREE, "this variant is gone, and no other promises as much"),
        (TWO_WIDTHS, "[variants.w64]", "this variant is gone, and no other promises as much"),
        (BRANCH_FREE, "[variants.renamed]", "this variant is gone, and no other promises as much"),
    ],
)
def test_each_part_of_a_promise_is_held_to(base, head, reason):
    assert reason in weakenings(suite(base), suite(head))


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("", BRANCH_FREE),
        ("", 'reduction = "branching"'),
        ("", 'input_bound = "2"\nsquare = true'),
        ('targets = { x86_64 = ["adx"] }', ""),
        ('reduction = ["branch-free", "branching"]', BRANCH_FREE),
        (TWO_WIDTHS, "[variants.w32]\nlimb_bits = 32"),
        ("", 'targets = ["x86_64", "aarch64", "wasm32"]'),  # With 64-bit limbs it never served ARMv7.
    ],
)
def test_promising_as_much_or_more_is_no_weakening(base, head):
    assert weakenings(suite(base), suite(head)) == set()


def test_a_new_name_hides_nothing_and_a_deleted_kernel_is_not_weakened():
    base = suite(BRANCH_FREE)
    assert weakenings(base, suite('former_names = ["k"]', "new")) == {"it is now reduced, not branch-free"}
    assert weakenings(base, suite("", "new")) == set()


def test_dropping_a_field_of_the_suites_own():
    assert weakenings(suite("", fields='mine = "0xfff1"'), suite("")) == {"the suite no longer has the field mine"}
