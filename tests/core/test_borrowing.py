import pytest

from benchmarks.rig.repository import Repo
from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import Suite

SUITE = "bench/kernels"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.write(f"{SUITE}/suite.toml", '\ufeffpaths = ["../../src/", "..\\\\one.h"]\r\n')
    repo.write(f"{SUITE}/k/kernel.toml", 'limb_bits = 64\ninclude = "../../../src"\nsources = "../../../src/mul.S"')
    repo.write(f"{SUITE}/k/kernel.c", '#include <field.h>\n#include "../../one.h"')
    for name in "src/field.h", "src/unused.h", "src/mul.S", "src/.env", "bench/one.h", "elsewhere.h":
        repo.write(name, "")
    return repo


def bundles(repo):
    yield lambda: Bundle.from_folder(repo.path / SUITE)
    yield lambda: Repository(repo.path).bundle(repo.commit(), SUITE)


def test_a_commit_and_a_working_tree_borrow_alike_and_a_kernel_sees_what_it_uses(repo, tmp_path):
    on_disk, committed = (read() for read in bundles(repo))
    assert on_disk.digest == committed.digest
    sources = Suite.from_bundle(committed, SUITE).kernels["k"].sources
    assert set(sources.files) == {"k/kernel.c", "../one.h", "../../src/field.h", "../../src/mul.S"}

    home = sources.write_to(tmp_path / "build")
    assert all((home / path).resolve().is_relative_to(tmp_path / "build") for path in sources.files)


@pytest.mark.parametrize(
    ("path", "cause"), [("../../../outside", "leaves the repository"), ("/etc", "relative"), ("src", "has no files")]
)
def test_a_bad_path_is_named(repo, path, cause):
    repo.write(f"{SUITE}/suite.toml", f'paths = ["{path}"]')
    for read in bundles(repo):
        with pytest.raises(UserError, match=rf"suite\.toml: paths.*{cause}"):
            read()


def test_a_folder_that_was_not_borrowed_is_named(repo):
    repo.write(f"{SUITE}/suite.toml", "")
    with pytest.raises(UserError, match=r"k/kernel\.toml: include: .*suite\.toml"):
        Suite.from_folder(repo.path / SUITE)
