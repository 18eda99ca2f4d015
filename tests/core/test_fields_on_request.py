import pytest

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.contract import Refusal
from montfleet_core.suite.fields import BUILT_IN_FIELDS, FIELDS_ON_REQUEST
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.outline import Outline
from montfleet_core.suite.promises import weakening
from montfleet_core.suite.selection import Selection


def suite_of(manifest="", fields=""):
    files = {"k/kernel.toml": f"limb_bits = 64\n{manifest}", "k/kernel.c": "", "fields.toml": fields}
    return Suite.from_bundle(Bundle({path: text.encode() for path, text in files.items()}), "tests")


def checked(suite, **filters):
    return {each.field.name: each.field.modulus for each in filter(Selection(**filters).allows, suite.recipes.values())}


@pytest.mark.parametrize(
    ("name", "bits", "two_adicity"),
    [
        ("babybear", 31, 27),
        ("koalabear", 31, 24),
        ("mersenne-31", 31, 1),
        ("goldilocks", 64, 32),
        ("pallas", 255, 32),
        ("vesta", 255, 32),
    ],
)
def test_each_is_a_prime_of_the_known_shape(name, bits, two_adicity):
    p = FIELDS_ON_REQUEST[name].modulus
    assert (p.bit_length(), (p - 1) & (1 - p), pow(5, p - 1, p)) == (bits, 2**two_adicity, 1)


def test_they_are_built_only_when_a_command_or_a_manifest_names_them():
    suite = suite_of()
    for each in suite, Outline.of(suite).suite(suite.bundle):
        assert checked(each).keys() == checked(each, full=True).keys() == BUILT_IN_FIELDS.keys()
        assert list(checked(each, fields=["Mersenne-31"])) == ["mersenne-31"]
    assert list(checked(suite_of('fields = "vesta"'))) == ["vesta"]


def test_a_suite_keeps_its_own_field_of_such_a_name():
    suite = suite_of(fields="goldilocks = 101")
    assert checked(suite)["goldilocks"] == 101
    assert Selection().features(suite.recipes["k", "default", "goldilocks"])


def test_a_formula_that_fails_only_on_one_of_them_spoils_nothing_else():
    refusal = suite_of('constants = { HALF = "64 // (n - 1)" }').recipes["k", "default", "babybear"].contract
    assert isinstance(refusal, Refusal)
    assert "constants.HALF" in refusal.reason


def test_a_kernel_that_is_no_longer_checked_on_one_is_weakened():
    definition = f'pallas = "{FIELDS_ON_REQUEST["pallas"].modulus}"'
    old = suite_of(fields=definition).recipes["k", "default", "pallas"]
    assert "no longer checked on pallas" in weakening(old, suite_of())
    assert weakening(old, suite_of('fields = "pallas"')) == ""
