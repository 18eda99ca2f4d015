"""Makes a repository of each example, plants three edits in it, and asks `montfleet compare` about each."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import montfleet
from examples.example import MAX_GLUE_LINES, Edit, Example, names
from examples.history import has_history

_ONE_CASE = "--op=mul", "--workload=chain"
_EXIT_STATUS = {"slower": 1, "wrong": 1, "identical": 0}


def gets_verdict(example: Example, repo: Repo, edit: Edit, verdict: str) -> bool:
    repo.git("switch", "--quiet", "--create", verdict, "main")
    edit.apply(repo.path)
    repo.commit()
    started = time.monotonic()
    ended = montfleet("compare", "main", verdict, "--json", *_ONE_CASE, *example.options, cwd=repo.path)
    seconds = time.monotonic() - started
    verdicts = {row["verdict"] for row in json.loads(ended.stdout)["results"]} if ended.stdout else set()
    is_right = verdicts == {verdict} and ended.returncode == _EXIT_STATUS[verdict]
    print(f"  {edit.file}: {', '.join(sorted(verdicts)) or 'no verdict'} in {seconds:.1f} s", flush=True)
    if not is_right:
        print(f"  That should be {verdict}. The exit status was {ended.returncode}.\n{ended.stdout}{ended.stderr}")
    return is_right


def holds(example: Example, folder: Path) -> bool:
    print(f"{example.name}: {example.glue_lines} lines of glue", flush=True)
    if example.glue_lines > MAX_GLUE_LINES:
        print(f"  That is over {MAX_GLUE_LINES}.")
        return False
    repo = example.repository(folder)
    answers = [gets_verdict(example, repo, edit, verdict) for verdict, edit in example.edits]
    if example.earlier_versions and all(answers):
        answers.append(has_history(example, repo, folder.with_name(f"{example.name}-server")))
    return all(answers)


def main() -> None:
    parser = argparse.ArgumentParser("python -m examples", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(names())}")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the repositories in this new folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names()):
        parser.error(f"there is no example {min(unknown)}: there are {', '.join(names())}")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        failed = [name for name in arguments.names or names() if not holds(Example.named(name), home / name)]
    sys.exit(f"Not as expected: {', '.join(failed)}" if failed else 0)


main()
