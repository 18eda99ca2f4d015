"""A private X display, for a browser that cannot do without one."""

import secrets
import shutil
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from montfleet_agent.devices.browser.tether import tethered
from montfleet_agent.devices.device import DeviceUnavailable

_ANY_HOST = b"\xff\xff"


@contextmanager
def virtual_display(folder: Path) -> Iterator[dict[str, str]]:
    """Gives the variables that lead to it. Unlike xvfb-run, it leaves no lock or socket behind when it is killed."""
    if not (program := shutil.which("Xvfb")):
        raise DeviceUnavailable("webkit needs the program Xvfb (Debian: xvfb)")
    # Without a cookie, any user of this machine could type into the browser.
    authority, log = folder / "xauthority", folder / "xvfb.log"
    fields = b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16)
    authority.write_bytes(_ANY_HOST + b"".join(struct.pack(">H", len(field)) + field for field in fields))
    command = [program, "-displayfd", "1", "-auth", str(authority), "-screen", "0", "800x600x24"]
    command += "-nolisten", "tcp", "-nolisten", "unix", "-extension", "GLX"  # The abstract socket remains.
    with tethered(command, {}, log, stdout=subprocess.PIPE) as server:
        if not (server.stdout and (number := server.stdout.readline().decode().strip())):
            raise DeviceUnavailable(f"Xvfb does not start: {log.read_text(errors='replace')[-300:]}")
        yield {"DISPLAY": f":{number}", "XAUTHORITY": str(authority)}
