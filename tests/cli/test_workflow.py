"""The steps of the workflow that `init` writes, in a shell as Actions starts it."""

import subprocess

import pytest
import yaml
from typer.testing import CliRunner

from benchmarks.rig.repository import Repo
from montfleet_cli.main import app

READY = {"IS_FORK": "false", "HAS_TOKEN": "true", "MONTFLEET_URL": "u", "PACKAGE": "p", "GITHUB_ACTOR": "ada"}


@pytest.fixture
def workflow(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "checkout")
    repo.git("remote", "add", "origin", "git@forge.example:team/Prover.git")
    monkeypatch.chdir(repo.path)
    CliRunner().invoke(app, ["init"], catch_exceptions=False)
    return yaml.safe_load((repo.path / ".github/workflows/montfleet.yml").read_text())


def run(script, variables):
    return subprocess.run(["bash", "-ec", script], env=variables, capture_output=True, text=True, check=False)


def test_it_is_never_skipped_and_fails_with_advice_where_it_cannot_judge(workflow):
    job = workflow["jobs"]["judge"]
    assert not [part for part in (job, *job["steps"]) if {"if", "continue-on-error", "uses"} & set(part)]
    assert set(workflow[True]) == {"pull_request", "merge_group"}  # YAML reads `on` as true.
    guard = job["steps"][0]["run"]
    assert run(guard, READY).returncode == 0
    for variables, advice in [
        ({"IS_FORK": "true", "HAS_TOKEN": "false", "MONTFLEET_URL": ""}, "a fork gets no token"),
        ({"HAS_TOKEN": "false", "GITHUB_ACTOR": "dependabot[bot]"}, "variables, Dependabot"),
        ({"HAS_TOKEN": "false"}, "variables, Actions"),
        ({"MONTFLEET_URL": ""}, "set the variables"),
    ]:
        ran = run(guard, READY | variables)
        assert (ran.returncode, advice in ran.stdout) == (1, True)


def test_it_names_the_project_and_the_base(workflow):
    job = workflow["jobs"]["judge"]
    variables = {"PROJECT": job["env"]["PROJECT"], "COMMIT": "head", "BASE": "base"}
    ran = run('montfleet() { echo "$@"; }; ' + job["steps"][-1]["run"], variables)
    assert ran.stdout.startswith("submit head --base base --project prover --wait")
