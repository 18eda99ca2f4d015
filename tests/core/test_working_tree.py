"""A suite is the same files in a local command, in an upload and in a commit."""

import shutil

import pytest

from montfleet_cli.remote import checkout
from montfleet_core.errors import UserError
from montfleet_core.suite.git import Repository
from montfleet_core.suite.locating import load_folder, load_sides


@pytest.fixture
def readers(repo, monkeypatch, tmp_path):
    """Each gives the names of the suite's files."""
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/kernel.c").write_text("secret")
    repo.write(".gitignore", "*.env\nscratch/\n")
    repo.write("private.env", "secret")
    repo.write("src/field.h", "")
    repo.commit()
    monkeypatch.chdir(repo.path)
    project = {"suite_folder": "kernels", "repository": str(repo.path), "main_branch": "main"}
    monkeypatch.setattr(checkout, "_project", lambda _: project)
    return {
        "upload": lambda: set(checkout.working_tree(None)["worktree"]),
        "compare": lambda: set(load_sides(None, None, "kernels").head.bundle.files),
        "check": lambda: set(load_folder(None).bundle.files),
        "commit": lambda: set(Repository(repo.path).bundle(repo.commit(), "kernels").files),
    }


def test_every_reader_takes_what_git_would_commit(repo, readers):
    repo.write("kernels/suite.toml", 'paths = ["../src"]')
    for name in "kernels/k/new.h", "kernels/k/token.env", "kernels/k/forced.env", "kernels/scratch/a.c", "src/key.env":
        repo.write(name, "")
    repo.git("add", "--force", "kernels/k/forced.env")
    shutil.rmtree(repo.path / "kernels/other")
    (repo.path / "alias").symlink_to("src")
    (repo.path / "kernels/k/linked.h").symlink_to("../../alias/field.h")
    own = {f"k/{name}" for name in ("kernel.c", "kernel.toml", "new.h", "forced.env", "linked.h")}
    for name, read in readers.items():
        assert read() == {*own, "suite.toml", "../src/field.h"}, name


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("kernels/k/a.h", "../../../outside/kernel.c"),
        ("kernels/k/a.h", "{repo}/src/field.h"),
        ("kernels/k/a.h", "../../../repo/src/field.h"),
        ("kernels/k/a.h", "../../private.env"),
        ("kernels/k/a.h", "../../.git/config"),
        ("kernels/k/a.h", "nowhere"),
        ("kernels/k/a.h", "a.h"),
        ("kernels/linked", "k"),
        ("kernels/k", "../../outside"),
    ],
)
def test_a_link_that_no_commit_could_follow_is_refused_by_every_reader(repo, readers, link, target):
    shutil.rmtree(repo.path / link, ignore_errors=True)
    (repo.path / link).symlink_to(target.format(repo=repo.path))
    for read in readers.values():
        with pytest.raises(UserError, match=f"^{link}: a link"):
            read()


def test_a_suite_that_is_itself_a_link_is_not_uploaded(repo, readers):
    shutil.rmtree(repo.path / "kernels")
    (repo.path / "kernels").symlink_to("../outside")
    for name in "upload", "compare", "commit":
        with pytest.raises(UserError, match=r"^kernels: a link"):
            readers[name]()


def test_a_folder_that_git_has_no_part_in_is_read_from_disk(repo, readers, tmp_path):
    for folder in repo.path / "scratch/suite", tmp_path / "plain":
        shutil.copytree(repo.path / "kernels", folder)
        assert set(load_folder(folder).kernels) == {"k", "other"}
        (folder / "linked").symlink_to("k")
        with pytest.raises(UserError, match="linked: a link"):
            load_folder(folder)
