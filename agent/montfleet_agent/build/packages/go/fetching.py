"""Fetches what a go.sum lists, and runs none of it.

Go is given no file of the kernel's, only checked names and versions, and asks only the operator's module proxy.
The build then holds each module to its sum.
"""

import os
import re
from pathlib import Path

from montfleet_agent.build.packages.go.tool import FIXED_VARIABLES, Go, go_settings
from montfleet_agent.build.packages.workspace import ToolchainLacking, run_outside
from montfleet_agent.build.toolchain import BuildError

MAX_SUMS = 4_000

_SUM = re.compile(r"([a-z0-9][\w.~-]*(?:/\w[\w.~-]*)*)\s+(v\d+\.\d+\.\d+[\w.+-]*)(/go\.mod)?\s+h1:\S+", re.ASCII)
_NO_SUCH_MODULE = re.compile(r"\b(404|410) |not found|malformed|invalid (version|char)|no such file")


def fetch_modules(go: Go, go_mod: str, go_sum: str, store: Path) -> list[Path]:
    """Returns the folders of the store that hold them, which are all that this build may see of it."""
    required = set(re.findall(r'[^\s"]+', go_mod))
    folders, whole, described = set[Path](), list[str](), list[str]()
    for path, version, is_description in _sums(go_sum):
        downloads = store / "cache/download" / _escaped(path) / "@v"
        folders.add(downloads)
        if is_description and not (downloads / f"{_escaped(version)}.mod").exists():
            described.append(f"{path}@{version}")
        elif not is_description and {path, version} <= required:  # The rest are for other modules' tests.
            folders.add(unpacked := store / _escaped(f"{path}@{version}"))
            if not unpacked.exists() or (downloads / f"{_escaped(version)}.partial").exists():
                whole.append(f"{path}@{version}")
    for command, modules in (("mod", "download"), whole), (("list", "-m"), described):
        if modules:
            run_outside("fetch its modules", [go.program, *command, *modules], _variables(store), _NO_SUCH_MODULE)
    return sorted(folders)


def _sums(go_sum: str) -> list[tuple[str, ...]]:
    sums = []
    for number, line in enumerate(go_sum.splitlines(), start=1):
        if found := _SUM.fullmatch(line.strip()) if len(line) < 500 else None:
            sums.append(found.groups(""))
        elif line.strip():
            reason = f"does not compile: go.sum:{number}: this is not a module, its version and its sum"
            raise BuildError(reason, "", is_repeatable=True)
    if len(sums) > MAX_SUMS:
        raise BuildError(f"does not compile: go.sum has over {MAX_SUMS} lines", "", is_repeatable=True)
    return sums


def _variables(store: Path) -> dict[str, str]:
    """`direct` would let a module's name choose the host that the agent calls."""
    [listed] = go_settings("GOPROXY")
    proxies = [proxy for proxy in re.split("[,|]", listed) if proxy not in ("direct", "off", "")]
    if not proxies:
        raise ToolchainLacking("the agent's GOPROXY names no proxy to fetch its modules from")
    own = {"GOPROXY": ",".join(proxies), "GONOPROXY": "none", "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    return os.environ | FIXED_VARIABLES | own | {"GOMODCACHE": str(store)}


def _escaped(name: str) -> str:
    """As Go stores it, for file systems that ignore letter case."""
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", name)
