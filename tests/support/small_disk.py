"""Work on a disk that really is full: a small one in memory, which only a child process sees."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.rig.disks import fill, with_small_disks
from montfleet_agent.build.builder import Builder
from montfleet_agent.cache import Cache
from montfleet_agent.devices.registry import open_device
from montfleet_agent.trouble import MachineTrouble
from tests.support.plans import Chain, recipes_in


def on_small_disk(scenario, folder, *arguments):
    """What a function of this module returns, given the disk and a folder that has room."""
    (disk := folder / "disk").mkdir()
    command = [sys.executable, "-m", __name__, scenario.__name__, disk, folder, *arguments]
    ran = subprocess.run(with_small_disks([disk], 2**23, command), capture_output=True, cwd=Path(__file__).parents[2])
    assert ran.returncode == 0, ran.stderr.decode()
    return json.loads(ran.stdout)


def build_and_run_with_ever_more_room(disk, folder, name):
    """Until it works. Each failure must be the machine's: any other ends the process."""
    if name.endswith("without-memfd"):  # As on a Mac.
        del os.memfd_create
    tempfile.tempdir, recipe, troubles = str(disk), recipes_in(folder)["sound"], []
    builder = Builder.for_this_machine()
    device = open_device(name.removesuffix("-without-memfd"), builder)
    builder = device.own_builder or builder
    builder.cache = Cache(folder / "cache")
    for free_bytes in (*range(0, 2**15, 4096), *range(2**15, 2**20, 2**14)):
        fill(disk, leaving=free_bytes)
        try:
            chain = Chain(builder, device, recipe)
            chain.check(device.run(chain.plan))
            return troubles
        except MachineTrouble as trouble:
            troubles.append(str(trouble))
    raise AssertionError(troubles[-1])


def use_a_cache_that_fills(disk, folder):
    fill(disk, leaving=0)
    cache, found = Cache(disk / "cache"), []
    for step, free_bytes in enumerate([0, 8192, 2**22, 0, 2**22]):
        fill(disk, leaving=free_bytes)
        cache.put(key := f"key {step}", bytes(100_000))
        cache.keep(key, bytes(100_000))
        found.append([cache.get(key) is not None, cache.kept(key) is not None])
    return found


if __name__ == "__main__":
    scenario, disk, folder, *rest = sys.argv[1:]
    print(json.dumps(globals()[scenario](Path(disk), Path(folder), *rest)))
