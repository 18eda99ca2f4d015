import pytest

from benchmarks.rig.repository import ONE_FIELD, Repo
from montfleet_core.errors import UserError
from montfleet_core.suite.git import Repository
from montfleet_core.suite.working_tree import WorkingTree

FROM_FOLDERS = "-c", "protocol.file.allow=always"


def add(repo, other, path):
    repo.git(*FROM_FOLDERS, "submodule", "add", "--quiet", str(other.path), path)
    repo.git(*FROM_FOLDERS, "submodule", "update", "--quiet", "--init", "--recursive")


@pytest.fixture
def repo(tmp_path):
    inner, library, repo = (Repo(tmp_path / name) for name in ("inner", "library", "repo"))
    inner.write("words.h", "")
    inner.commit()
    library.write("src/field.h", '#include "inner/words.h"')
    library.write("README", "")
    add(library, inner, "src/inner")
    library.commit()
    add(repo, library, "vendor/library")
    repo.write("vendor/NOTES.md", "See library/README")
    repo.write("kernels/k/kernel.toml", ONE_FIELD)
    return repo


def borrowed(repo, path, code=""):
    """A commit and the working tree must agree."""
    repo.write("kernels/suite.toml", f'paths = ["../{path}"]')
    repo.write("kernels/k/kernel.c", code)
    repository = Repository(repo.path)
    committed = repository.bundle(repo.commit(), "kernels")
    assert WorkingTree(repository).bundle("kernels").digest == committed.digest
    return {name.removeprefix("../vendor/") for name in committed.files if name.startswith("../")}


def test_a_submodule_is_read_where_it_is_named_or_mentioned(repo):
    code = {"library/src/field.h", "library/src/inner/words.h"}
    assert borrowed(repo, "vendor/library/src") == code
    assert borrowed(repo, "vendor/library") == {*code, "library/README"}
    assert borrowed(repo, "vendor", '#include "library/src/field.h"') == {*code, "library/README", "NOTES.md"}
    assert borrowed(repo, "vendor") == {"NOTES.md"}
    with pytest.raises(UserError, match="vendor/library/typo has no files"):
        borrowed(repo, "vendor/library/typo")


def test_a_commit_has_its_own_version_and_a_missing_checkout_is_named(repo):
    borrowed(repo, "vendor/library/README")
    repository, name = Repository(repo.path), "../vendor/library/README"
    repo.write("vendor/library/README", "edited")
    assert WorkingTree(repository).bundle("kernels").files[name] == b"edited"

    repo.git("submodule", "deinit", "--quiet", "--force", "--all")
    assert repository.bundle("HEAD", "kernels").files[name] == b""
    with pytest.raises(UserError, match=r"vendor/library is not checked out.*submodule update"):
        WorkingTree(repository).bundle("kernels")

    repo.git("clone", "--quiet", ".", "../clone")
    with pytest.raises(UserError, match=r"vendor/library: this checkout lacks.*submodule update"):
        Repository(repo.path.with_name("clone")).bundle_or_problem("HEAD", "kernels")
