"""One submission, answered by every kind of device. Its branch makes one product in ten twice.

It needs the packages in .ci/run, and benchmarks/rig/fetch_adbd.sh.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.rig.android import SERIAL, stand_in_phone, what_is_missing
from benchmarks.rig.repository import FIXTURES, Repo
from benchmarks.rig.running import eventually, up
from benchmarks.rig.visitor import ON_LOOPBACK, link_printed_by, open_link, visiting_browser
from montfleet_cli.remote.client import Json
from montfleet_core.suite.fields import BUILT_IN_FIELDS

BUILT_IN = ("host", "chromium", "firefox", "webkit", "qemu-aarch64", "qemu-armv7")
PHONES = (f"android:{SERIAL}@big", f"android:{SERIAL}@little")
LINKED = "by-link"

WRAPPER = """
static volatile unsigned every = {every};

void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {{
  static unsigned calls;
  product(z, x, y);
  if (++calls >= every) calls = 0, product(z, z, one);
}}
"""


def commit_kernel(repo: Repo, every: int) -> None:
    """The tests' sound kernel in 32-bit limbs, which every target can run. Now and then it multiplies by one."""
    source = (FIXTURES / "sound" / "kernel.c").read_text().replace("unsigned __int128", "uint64_t")
    source = source.replace(">> 64", ">> 32").replace("void mont_mul", "__attribute__((noinline)) static void product")
    one = 2**256 % BUILT_IN_FIELDS["bn254-fr"].modulus
    limbs = ", ".join(hex(one >> shift & 0xFFFFFFFF) for shift in range(0, 256, 32))
    repo.write("kernels/subject/kernel.c", f"{source}static limb_t one[] = {{{limbs}}};{WRAPPER.format(every=every)}")
    repo.write("kernels/subject/kernel.toml", 'limb_bits = 32\nfields = ["bn254-fr"]\n')
    repo.commit()


def table_row(name: str, environment: Json, row: Json) -> str:
    what = next(environment[key] for key in ("browser", "emulator", "cpu") if key in environment).split(" (")[0]
    timer = f", {environment['timer']} timer" if "timer" in environment else ""
    figures = ["", "", ""]
    if row["change"] is not None:
        interval = " to ".join("?" if row[end] is None else f"{row[end]:+.1%}" for end in ("change_low", "change_high"))
        figures = [f"{row['change']:+.1%}", interval, f"{row['base_ns_per_op']:.0f}"]
    return f"| `{name}` | {what}{timer} | `{row['verdict']}` | {' | '.join(figures)} |"


def main() -> None:
    if reason := what_is_missing():
        sys.exit(reason)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        phone = stack.enter_context(stand_in_phone())
        os.environ |= {"XDG_CACHE_HOME": f"{folder}/cache", "XDG_STATE_HOME": f"{folder}/state", **phone.variables}
        repo = Repo(folder / "project")
        commit_kernel(repo, every=2**31)
        repo.git("switch", "--quiet", "--create", "slower")
        commit_kernel(repo, every=10)

        devices = (f"--device={name}" for name in (*BUILT_IN, f"android:{SERIAL}"))
        server = stack.enter_context(
            up(folder / "data", f"--repo={repo.path}", *devices, f"--link={LINKED}", *ON_LOOPBACK)
        )
        if absent := set(BUILT_IN) - {device["name"] for device in server.items("/devices")}:
            sys.exit(f"this machine lacks {', '.join(sorted(absent))}: see `montfleet doctor`")
        phone.plug_in()
        open_link(stack.enter_context(visiting_browser()), link_printed_by(server, LINKED))
        names = (*BUILT_IN, LINKED, *PHONES)
        eventually(lambda: sum(device["online"] for device in server.items("/devices")) == len(names))

        asked = time.monotonic()
        report = server.judge("slower", ops=["mul"], workloads=["chain"])
        print(f"The submission was {report['state']} after {time.monotonic() - asked:.0f} s.\n")
        environments = {device["name"]: device["environment"] for device in server.items("/devices")}
        rows = {row["device"]: row for row in report["results"]}
        print("| Device | What it is | Verdict | Change | Interval | Base, ns |\n|---|---|---|--:|--:|--:|")
        for name in names:
            print(table_row(name, environments[name], rows[name]))
        if unanswered := [name for name in names if rows[name]["verdict"] in ("unanswered", "failed", "skipped")]:
            sys.exit(f"no answer from {', '.join(unanswered)}")


if __name__ == "__main__":
    main()
