"""Times `montfleet up` from a cold start to its first ranking, and a slower branch to its verdict."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually, up
from montfleet_core.suite.locating import BUNDLED_SUITE


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"XDG_CACHE_HOME": f"{folder}/cache", "XDG_STATE_HOME": f"{folder}/state"}
        repo = Repo(folder / "project")
        shutil.copytree(BUNDLED_SUITE, repo.path / "kernels")
        repo.put_fixture("subject", "sound")
        repo.commit()
        repo.git("switch", "--quiet", "--create", "slower")
        repo.put_fixture("subject", "slower-by-5-percent")
        repo.commit()

        started = time.monotonic()
        with up(folder / "data", f"--repo={repo.path}") as server:
            print(f"serving after {time.monotonic() - started:.0f} s")
            eventually(lambda: server.items("/rankings", device="host"), pause=1)
            print(f"first ranking on the host after {time.monotonic() - started:.0f} s")
            for state in "first", "warm":
                asked = time.monotonic()
                report = server.judge("slower", kernels=["subject"], fields=["bn254-fr"], devices=["host"])
                changes = ", ".join(f"{row['verdict']} {row['change']:+.1%}" for row in report["results"])
                print(f"{state} verdict after {time.monotonic() - asked:.1f} s: {changes}")


if __name__ == "__main__":
    main()
