import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rig.repository import Repo
from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import MAX_FILES, Bundle
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.git import Repository, name_of_repository
from montfleet_core.suite.kernels import Suite


def suite(manifest="limb_bits = 64", fields=None, **files):
    content = {"k/kernel.toml": manifest, "k/kernel.c": ""} | files | ({"fields.toml": fields} if fields else {})
    return Suite.from_bundle(Bundle({path: text.encode() for path, text in content.items()}), "kernels")


@pytest.mark.parametrize("field", BUILT_IN_FIELDS.values(), ids=BUILT_IN_FIELDS)
def test_a_built_in_modulus_is_prime(field):
    assert all(pow(base, field.modulus - 1, field.modulus) == 1 for base in (2, 3, 5))


def test_files_work_as_people_save_them():
    saved = suite('\ufefflimb_bits = 64\r\nfields = ["Mine"]\r\n', '\ufeffMINE = "0XFFFFFFFF FFFFFFFF FFFFFFFF"\r\n')
    assert [recipe.field.modulus for recipe in saved.recipes.values() if recipe.is_usual] == [2**96 - 1]


def test_a_modulus_may_be_decimal():
    assert suite(fields=f'mine = "{2**127 - 1}"').fields["mine"].modulus == 2**127 - 1


@pytest.mark.parametrize(
    ("manifest", "key"),
    [
        ("", "limb_bits"),
        ("limb_bits = 65", "limb_bits"),
        ("limb_bits = 64\nsqare = true", "sqare"),
        ('limb_bits = 64\nfields = ["bn255-fr"]', "fields"),
        ('limb_bits = 64\nreduction = ["eager"]', "reduction"),
        ('limb_bits = 64\ntargets = { x86_64 = ["-fplugin=x"] }', "targets"),
        ('limb_bits = 64\n[constants]\nK = "__import__(1)"', "K"),
        ('limb_bits = 64\n[constants]\nK = "2 ** 2 ** 64"', "K"),
        ("limb_bits = ", "line 1"),
    ],
)
def test_a_bad_manifest_names_its_file_and_key(manifest, key):
    with pytest.raises(UserError, match=rf"kernels/k/kernel\.toml.*{key}"):
        suite(manifest + "\n")


@pytest.mark.parametrize("line", ['mine = "10"', 'mine = "zz"', 'bn254-fr = "7"', f'mine = "{2**2049 + 1}"'])
def test_a_bad_field_names_its_file_and_key(line):
    with pytest.raises(UserError, match=rf"fields\.toml.*{line.split()[0]}"):
        suite(fields=line)


def test_a_kernel_sees_only_what_it_includes():
    files = {"k/kernel.c": '#include "common/a.h"', "common/a.h": '#include "b.h"', "common/b.h": "", "common/c.h": ""}
    assert set(suite(**files).kernels["k"].sources.files) == {"k/kernel.c", "common/a.h", "common/b.h"}


@given(st.dictionaries(st.from_regex(r"([a-z]{1,5}/)?[a-zé ]{1,5}\.c", fullmatch=True), st.binary(max_size=20)))
def test_a_bundle_survives_packing(files):
    assert Bundle.unpack(Bundle(files).pack()).files == files


@pytest.mark.parametrize("path", ["../" * 20 + "outside", "/etc/passwd", "k/../../outside", "k/a\nb"])
def test_a_bundle_refuses_a_path_that_could_leave_a_build_folder(path):
    with pytest.raises(UserError, match="not a usable name"):
        Bundle({path: b""})


def test_a_link_cannot_lead_out_of_the_repository(tmp_path):
    (tmp_path / "secret").write_text("secret")
    repo = Repo(tmp_path / "repo")
    repo.write("kernels/k/kernel.toml", "")
    (repo.path / "kernels/k/kernel.c").symlink_to(tmp_path / "secret")
    with pytest.raises(UserError, match=r"kernels/k/kernel\.c: a link"):
        Repository(repo.path).bundle(repo.commit(), "kernels")


def test_an_oversized_suite_is_refused(tmp_path):
    for number in range(MAX_FILES + 1):
        (tmp_path / str(number)).touch()
    with pytest.raises(UserError, match="at most"):
        Bundle.from_folder(tmp_path)


@pytest.mark.parametrize("address", ["https://host/team/Prover.git", "git@host:prover", "/home/me/prover/.git"])
def test_a_repository_is_named_after_its_address(address):
    assert name_of_repository(address) == "prover"
