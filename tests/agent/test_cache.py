"""Whatever befalls the cache, it gives the right value or none."""

import random
import subprocess
import sys

import pytest

from benchmarks.rig.disks import DAMAGES, damage
from montfleet_agent.cache import Cache

VALUES = {f"key {size}": random.Random(size).randbytes(size) for size in (0, 6, 3000, 20_000, 100_000)}


def filled(folder):
    cache = Cache(folder)
    for key, value in VALUES.items():
        cache.put(key, value)
        cache.keep(key, value)
    return cache


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("files", ["*.val", "cache.db", "kept/*"])
@pytest.mark.parametrize("how", DAMAGES)
def test_damage_is_never_read_and_heals(tmp_path, how, files, is_open):
    cache, damaged = filled(tmp_path), list(tmp_path.rglob(files))
    assert damaged
    for path in damaged:
        damage(path, how, random.Random(1))
    cache = cache if is_open else Cache(tmp_path)

    for key, value in VALUES.items():
        assert cache.get(key) in (value, None)
        assert cache.kept(key) == (None if files == "kept/*" else value)
    for _ in range(3):  # Any write or read may be what finds the damage, and starts anew.
        later = filled(tmp_path)
        found = {key: later.get(key) for key in VALUES}
    assert found == {key: later.kept(key) for key in VALUES} == VALUES


def test_one_keys_value_is_not_taken_for_anothers(tmp_path):
    cache = Cache(tmp_path)
    for key in "ab":
        cache.put(key, key.encode() * 100_000)
    one, other = tmp_path.rglob("*.val")
    one.write_bytes(other.read_bytes())
    assert [cache.get(key) for key in "ab"] in ([b"a" * 100_000, None], [None, b"b" * 100_000])


def test_a_folder_that_cannot_be_made_is_named_once(tmp_path, caplog):
    (tmp_path / "file").touch()
    cache = filled(tmp_path / "file/cache")
    assert (cache.get("key 6"), cache.kept("key 6")) == (None, None)
    assert [str(tmp_path) in message for message in caplog.messages] == [True, True]


def test_processes_share_it(tmp_path):
    script = """
import pathlib, sys
from montfleet_agent.cache import Cache
cache = Cache(pathlib.Path(sys.argv[1]))
for number in range(100):
    cache.put(key := f"{sys.argv[2]} {number}", key.encode())
"""
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path, name], stderr=subprocess.PIPE) for name in "ab"
    ]
    assert [writer.communicate()[1] for writer in writers] == [b"", b""]
    assert [Cache(tmp_path).get(f"{name} 99") for name in "ab"] == [b"a 99", b"b 99"]
