"""The role's choice of profile. A script stands in for AppArmor, and keeps the text of what is loaded."""

import os
import re
import subprocess
import sys
from pathlib import Path

TASKS = Path(__file__).parents[2] / "ansible/roles/montfleet_agent/tasks/apparmor.yml"
PARSER = """#!/bin/sh
case $1 in
  --replace) cp "$2" "$LOADED" ;;
  --remove) rm "$LOADED" || { echo "Unable to remove. Profile doesn't exist" >&2; exit 254; } ;;
esac
"""


def test_our_profile_is_loaded_only_while_ubuntus_is_not(tmp_path):
    profiles, loaded = tmp_path / "apparmor.d", tmp_path / "loaded"
    ours, ubuntus = profiles / "montfleet-bwrap", profiles / "bwrap-userns-restrict"
    (profiles / "disable").mkdir(parents=True)
    (tmp_path / "apparmor_parser").write_text(PARSER)
    (tmp_path / "apparmor_parser").chmod(0o755)
    (tmp_path / "play.yml").write_text(f"- {{hosts: localhost, gather_facts: false, tasks: [import_tasks: {TASKS}]}}")

    def play():
        """Whether anything changed, ours is loaded, and its file is there."""
        command = [Path(sys.executable).with_name("ansible-playbook"), "play.yml"]
        variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LOADED": str(loaded)}
        options = {"cwd": tmp_path, "env": variables, "input": "", "capture_output": True, "text": True}
        ran = subprocess.run([*command, f"--extra-vars=montfleet_agent_profiles={profiles}"], **options)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return not re.search(r"\bchanged=0", ran.stdout), loaded.exists(), ours.exists()

    assert play() == (True, True, True)
    ubuntus.touch()
    assert play() == (True, False, False)
    assert play() == (False, False, False)
    ours.touch()  # On disk, but not loaded.
    assert play() == (True, False, False)
    (profiles / "disable" / ubuntus.name).symlink_to(ubuntus)
    assert play() == (True, True, True)
