"""A stand-in phone: a real adbd, Android's shell and toybox. Only getprop, dumpsys and the CPU's files are made up.

adbd has no authentication here, and listens on every address, vsock included. So it runs unprivileged, in bubblewrap,
in a network namespace of its own, with AF_VSOCK denied. The adb server lives in there too, behind a private socket.
"""

import errno
import os
import platform
import shutil
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.rig.running import eventually
from montfleet_agent.devices.android.facts import CPUS
from montfleet_agent.sandbox import kill_group

ADBD = Path(__file__).parents[2] / ".venv" / "adbd"  # fetch_adbd.sh puts it there.
SERIAL = "127.0.0.1:7777"
_NOBODY = 65534
_START = f"""
LD_LIBRARY_PATH=/adbd/usr/lib/x86_64-linux-gnu/android ADBD_PORT={SERIAL.partition(":")[2]} /adbd/usr/sbin/adbd &
HOME=/tmp exec /usr/bin/adb -L localfilesystem:/run/adb server nodaemon
"""


def what_is_missing() -> str | None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or len(os.sched_getaffinity(0)) < 2:
        return "the stand-in phone needs Linux on x86-64, with two cores"
    if absent := [name for name in ("adb", "bwrap", "mksh", "toybox", "qemu-aarch64") if not shutil.which(name)]:
        return f"the stand-in phone needs {', '.join(absent)}"
    return None if ADBD.exists() else "the stand-in phone needs adbd: run benchmarks/rig/fetch_adbd.sh"


def deny_vsock() -> bytes:
    """A seccomp filter for x86-64. It also shuts the other ways to a socket: io_uring, and the 32-bit ABIs."""
    load, if_equal, if_at_least, finish = 0x20, 0x15, 0x35, 0x06
    number, architecture, first_argument = 0, 4, 16
    x86_64, x32_calls, socket_call, io_uring_setup = 0xC000003E, 0x40000000, 41, 425
    program = [  # Each with how many to skip if it holds, and if it does not.
        (load, 0, 0, architecture),
        (if_equal, 0, 7, x86_64),
        (load, 0, 0, number),
        (if_at_least, 5, 0, x32_calls),
        (if_equal, 4, 0, io_uring_setup),
        (if_equal, 0, 2, socket_call),
        (load, 0, 0, first_argument),
        (if_equal, 1, 0, socket.AF_VSOCK),
        (finish, 0, 0, 0x7FFF0000),
        (finish, 0, 0, 0x00050000 | errno.EPERM),
    ]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)


class StandInPhone:
    """Two of this machine's cores play its big and little ones."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.storage = folder, folder / "storage"
        self.variables = {"ADB_SERVER_SOCKET": f"localfilesystem:{folder}/run/adb"}
        self.little, self.big = sorted(os.sched_getaffinity(0))[:2]
        for name in "bin", "run", "storage", "facts":
            (folder / name).mkdir()
        shutil.copytree(ADBD, folder / "adbd", symlinks=True)
        for applet in subprocess.check_output(["toybox"], text=True).split():
            if applet not in ("sh", "taskset"):
                (folder / "bin" / applet).symlink_to("/usr/bin/toybox")
        shutil.copy(str(shutil.which("mksh")), folder / "bin" / "sh")
        self._script("getprop", "cat /facts/properties")
        self._script("dumpsys", 'cat "/facts/$1"')
        for core, khz in (self.little, 1_800_000), (self.big, 2_800_000):
            for name, value in ("cpuinfo_max_freq", khz), ("scaling_cur_freq", khz), ("scaling_governor", "schedutil"):
                self._write(f"cpus/cpu{core}/cpufreq/{name}", f"{value}\n")
        self.set_abi("x86_64")
        self.set_vitals()

    def set_abi(self, abi: str) -> None:
        """An ARM phone runs its programs under qemu, and says that it is an emulator."""
        emulator = {"x86_64": "", "arm64-v8a": "/usr/bin/qemu-aarch64", "armeabi-v7a": "/usr/bin/qemu-arm"}[abi]
        # An empty mask is refused just as one of parked cores is.
        mask = "mask=$1; shift; rm /data/local/tmp/parked 2>/dev/null && mask=0"
        self._script("taskset", f'{mask}; exec /usr/bin/toybox taskset "$mask" {emulator} "$@"')
        properties = {
            "build.version.release": 14,
            "build.version.sdk": 34,
            "product.cpu.abi": abi,
            "product.model": "Stand-in",
            "boot.qemu": int(bool(emulator)),
        }
        self._write("facts/properties", "".join(f"[ro.{key}]: [{value}]\n" for key, value in properties.items()))
        features = "Features\t: fp asimd" if emulator else "flags\t: sse2"
        self._write("cpuinfo", "".join(f"processor\t: {core}\n{features}\n\n" for core in (self.little, self.big)))

    def park_cores_once(self) -> None:
        (self.storage / "parked").touch()

    def set_vitals(self, battery_percent: int = 80, battery_c: int = 28, thermal_status: int = 0) -> None:
        battery = f"  present: true\n  level: {battery_percent}\n  scale: 100\n  temperature: {10 * battery_c}\n"
        self._write("facts/battery", f"Current Battery Service state:\n{battery}")
        self._write("facts/thermalservice", f"IsStatusOverride: false\nThermal Status: {thermal_status}\n")

    def adb(self, *arguments: str) -> str:
        environment = os.environ | self.variables
        return subprocess.check_output(["adb", *arguments], env=environment, stdin=subprocess.DEVNULL, text=True)

    def plug_in(self) -> None:
        eventually(lambda: "connected to" in self.adb("connect", SERIAL))
        self.adb("-s", SERIAL, "wait-for-device")

    def unplug(self) -> None:
        self.adb("disconnect", SERIAL)

    def _script(self, name: str, text: str) -> None:
        self._write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)

    def _write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


@contextmanager
def stand_in_phone() -> Iterator[StandInPhone]:
    """It starts unplugged. Programs find it through its `variables`."""
    with tempfile.TemporaryDirectory(prefix="montfleet-phone-") as name, tempfile.TemporaryFile() as seccomp:
        folder = Path(name)
        phone, user = StandInPhone(folder), _NOBODY if os.geteuid() == 0 else None
        for path in (folder, *folder.rglob("*")) if user else ():
            os.chown(path, _NOBODY, _NOBODY, follow_symlinks=False)
        seccomp.write(deny_vsock())
        seccomp.seek(0)
        command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--seccomp", str(seccomp.fileno())]
        command += "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"
        for system in "/usr", "/lib", "/lib64":
            command += "--ro-bind", system, system
        for own, seen in {"bin": "/bin", "adbd": "/adbd", "facts": "/facts", "cpus": CPUS}.items():
            command += "--ro-bind", str(folder / own), seen
        command += "--ro-bind", str(folder / "cpuinfo"), "/proc/cpuinfo"
        command += "--bind", str(phone.storage), "/data/local/tmp", "--bind", str(folder / "run"), "/run"
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--setenv", "PATH", "/bin", "/bin/sh", "-c", _START],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"PATH": os.environ["PATH"]},
                cwd="/",
                user=user,
                group=user,
                extra_groups=[] if user else None,
                pass_fds=[seccomp.fileno()],
                start_new_session=True,
            )
        try:
            # A client that finds no server starts one, and that would be outside the sandbox.
            eventually(lambda: process.poll() is not None or (folder / "run" / "adb").exists())
            if process.poll() is not None:
                raise ChildProcessError((folder / "log").read_text())
            yield phone
        finally:
            kill_group(process)
