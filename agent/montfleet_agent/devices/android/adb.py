"""The `adb` program. Its exit status means little, since it can be 0 when a phone drops in mid-command."""

import re
import secrets
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.presence import DeviceAway
from montfleet_agent.sandbox import MAX_LOG_BYTES, stream_file

QUERY_SECONDS = 30
READY = "device"
_ADVICE = {
    "unauthorized": "has not allowed this computer: unlock it, and accept the prompt",
    "no permissions": "may not be opened by this user: install the udev rules, and join the group plugdev",
    "offline": "is offline: plug it in again",
    "absent": "is not attached: plug it in, with USB debugging on",
}


class Overdue(DeviceUnavailable):
    """The phone is attached, and the script did not end in time."""


@dataclass(frozen=True)
class Output:
    data: bytes
    log: str


def parse_devices(text: str) -> dict[str, str]:
    """Each serial's state, from `adb devices`."""
    return dict(re.findall(r"^(\S+)\t(no permissions|\w+)", text, re.MULTILINE))


def why_not_ready(serial: str, states: dict[str, str]) -> str | None:
    state = states.get(serial, "absent")
    return None if state == READY else f"the phone {serial} {_ADVICE.get(state, f'is in the state {state}')}"


class Adb:
    def __init__(self) -> None:
        if not (program := shutil.which("adb")):
            raise DeviceUnavailable("android needs the program adb (Debian: adb)")
        self._program = program

    def states(self) -> dict[str, str]:
        try:
            command = self._program, "devices"
            asked = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=QUERY_SECONDS)
        except subprocess.TimeoutExpired:
            raise DeviceUnavailable("adb does not answer") from None
        if asked.returncode:
            raise DeviceUnavailable(f"adb does not work: {asked.stderr.decode(errors='replace').strip()}")
        return parse_devices(asked.stdout.decode(errors="replace"))

    def only_serial(self) -> str:
        serials = list(self.states())
        if len(serials) > 1:
            raise DeviceUnavailable(f"say which phone: {', '.join(f'android:{serial}' for serial in serials)}")
        if not serials:
            raise DeviceUnavailable("no phone is attached: plug one in, with USB debugging on")
        return serials[0]

    def ask(self, serial: str, script: str) -> str:
        return self.shell(serial, script).data.decode(errors="replace")

    def shell(self, serial: str, script: str, stdin: bytes = b"", seconds: float = QUERY_SECONDS) -> Output:
        """The script's input stays open while the agent waits for it, so it can tell when to give up.

        Raises DeviceAway or DeviceUnavailable, unless the script ran to its end.
        """
        marker = secrets.token_hex(8)
        command = self._program, "-s", serial, "shell", "-T", f"{script}\necho -n {marker}"
        with stream_file() as output, stream_file() as errors:
            is_overdue = _run(command, stdin, output.fileno(), errors.fileno(), seconds)
            output.seek(0)
            errors.seek(0)
            data, log = output.read(), errors.read(MAX_LOG_BYTES).decode(errors="replace")
        if data.endswith(marker.encode()):
            return Output(data.removesuffix(marker.encode()), log)
        if reason := why_not_ready(serial, self.states()):
            raise DeviceAway(reason)
        if is_overdue:
            raise Overdue(f"the phone {serial} did not answer within {seconds:.0f} seconds")
        raise DeviceUnavailable(f"the phone {serial} broke off a command: {log.strip()}")


def _run(command: tuple[str, ...], stdin: bytes, output: int, errors: int, seconds: float) -> bool:
    """Whether it had to be stopped."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=errors, bufsize=0) as client:
        watchdog = threading.Timer(seconds, client.kill)
        watchdog.daemon = True
        deadline = time.monotonic() + seconds
        watchdog.start()
        try:
            unsent = memoryview(stdin)
            with suppress(BrokenPipeError):
                while client.stdin and unsent:
                    unsent = unsent[client.stdin.write(unsent) :]
            return client.wait() < 0 and time.monotonic() >= deadline
        finally:
            watchdog.cancel()
            client.kill()
