"""A command imports and reads only what it uses."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from montfleet_cli.commands import COMMANDS
from montfleet_cli.main import app

LISTS_ITS_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from montfleet_cli.__main__ import main
main()
"""
SERVER = {"montfleet_server", "sqlalchemy", "fastapi", "numpy"}


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ([], {"pydantic", "pydantic_core", "httpx", "montfleet_agent", "montfleet_cli.terminal", "pythonjsonlogger"}),
        (["check"], {"httpx", "elftools", "pypcode", "iced_x86", "ssl", "http.server"}),
        (["alerts"], {"montfleet_agent", "montfleet_core.suite.manifest"}),
    ],
    ids=["alone", "check", "alerts"],
)
def test_the_help_imports_nothing_slow(command, unwanted):
    ran = subprocess.run([sys.executable, "-c", LISTS_ITS_MODULES, *command, "--help"], capture_output=True, text=True)
    imported = set(ran.stderr.split())
    assert (ran.returncode, "typer" in imported) == (0, True)
    assert imported & (unwanted | SERVER) == set()


def test_every_command_that_is_listed_is_there_with_its_summary():
    runner = CliRunner(env={"COLUMNS": "200"})
    listing = runner.invoke(app, ["--help"]).output
    for name, (_, summary) in COMMANDS.items():
        own = runner.invoke(app, [name, "--help"])
        assert (own.exit_code, summary in own.output, summary in listing) == (0, True, True), name
