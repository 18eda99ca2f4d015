"""Nothing that a user or a commit wrote drives the terminal."""

import json
import subprocess
import sys

import pytest

from montfleet_cli.terminal import print_json

ESCAPES = "\x1b]0;title\x07 \x9b2J \x7f \r \u202e \u2066 \u200f"
PROGRAM = """
import logging, sys, threading, warnings
import typer
from rich.text import Text
from montfleet_cli import logs, main, terminal
from montfleet_core.errors import UserError

text = sys.argv.pop() + "\\udc9b end"

def fail():
    raise ValueError(text)

main.app = typer.Typer(pretty_exceptions_enable=False)

@main.app.command()
def write(form: logs.LogFormat):
    logs.start_logging(logging.INFO, form)
    terminal.print_table(text, [text], [[text], [Text(text, "red")]])
    terminal.print_plain(text)
    with terminal.progress() as tell:
        tell(text)
        terminal.notes.print(text)
    logging.getLogger("some.library").warning("%s", text)
    warnings.warn(text)
    (thread := threading.Thread(target=fail)).start()
    thread.join()
    raise UserError(text) if form == "text" else ValueError(text)

main.main()
"""


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_way_of_writing_lets_an_escape_through(form, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    ran = subprocess.run([sys.executable, "-c", PROGRAM, form, ESCAPES], capture_output=True)
    written = (ran.stdout + ran.stderr).decode()
    assert ran.returncode == 2, written
    assert written.count("0;title") >= 10
    assert "\x1b[31m" in written  # Our own styles stay.
    assert [each for each in ("\x1b]", *"\x07\x9b\x7f\u202e\u2066\u200f", " \r ") if each in written] == []


def test_json_keeps_the_text_whole(capsys):
    print_json({"subject": ESCAPES})
    written = capsys.readouterr().out
    assert (json.loads(written), written.replace("\n", "").isprintable()) == ({"subject": ESCAPES}, True)
