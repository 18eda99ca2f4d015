"""Headless browsers, which the agent starts."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.rig.running import eventually
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.browser.engines import Chromium, ChromiumWide, Firefox
from montfleet_agent.devices.browser.headless import Browser
from montfleet_agent.devices.browser.node import Node
from montfleet_agent.devices.browser.user_agent import browser_of, system_of
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.names import DEVICE_NAMES
from montfleet_agent.harness.protocol import Crash, Plan
from tests.conftest import missing
from tests.support.plans import Chain, recipes_in


@pytest.mark.parametrize(("name", "brand"), [("chromium", "Chrom"), ("firefox", "Firefox"), ("webkit", "WebKitGTK")])
def test_an_engine_says_what_it_is_and_runs_plans(name, brand, device, builder, tmp_path):
    recipes = recipes_in(tmp_path)
    with device(name) as browser:
        assert brand in browser.info.environment["browser"]
        assert "safari" not in browser.info.model_dump_json().lower()
        assert "simd128" in browser.info.features
        assert browser.info.sandboxed == (name != "webkit" and builder.toolchain.sandbox.isolates)
        assert browser.timer_resolution_ns < 100_000
        chain = Chain(builder, browser, recipes["sound"])
        chain.check(browser.run(chain.plan))
        with pytest.raises(Crash, match=r"crashes: RuntimeError: [Uu]nreachable"):
            browser.run(Chain(builder, browser, recipes["crash"]).plan)


def test_wide_arithmetic_is_a_device_of_its_own_that_must_be_asked_for(device, builder):
    plain, wide = device("chromium").info, device("chromium-wide").info
    assert set(wide.features) == {*plain.features, "wide-arithmetic"}
    assert wide.name not in DEVICE_NAMES

    class Wanting(ChromiumWide):
        switches_on = "no-such-feature"

    with pytest.raises(DeviceUnavailable, match=r"needs no-such-feature, which .* lacks even with its flag"):
        Browser(Wanting, builder)


def test_a_probe_is_remembered_until_the_browser_fails_to_start(device, builder):
    class Broken(Chromium):
        def command(self, profile, url):
            return ["sh", "-c", "echo no such luck >&2"]

    known = device("chromium")
    remembered = Browser(Broken, builder)
    assert remembered.info == known.info
    with pytest.raises(DeviceUnavailable, match="no such luck"):
        remembered.run(Plan([], [], [], seconds=5))
    with pytest.raises(DeviceUnavailable, match="no such luck"):
        Browser(Broken, builder)


def test_a_browser_that_has_lost_its_sandbox_runs_nothing_until_it_says_so(device, tmp_path):
    class Loosened(Chromium):
        def command(self, profile, url):
            return [*super().command(profile, url), "--no-sandbox"]

    if not device("chromium").info.sandboxed:
        missing("this needs a sandbox")
    own = Builder.for_this_machine(tmp_path)
    Browser(Chromium, own).close()  # It is remembered as sandboxed.
    with pytest.raises(DeviceUnavailable, match="without the sandbox"):
        Browser(Loosened, own).run(Plan([], [], [], seconds=5))
    assert not Browser(Loosened, own).info.sandboxed


def test_node_sees_none_of_the_agents_files(device, builder):
    if not device("host").info.sandboxed:
        missing("this needs a sandbox")
    device("node")
    here = json.dumps(__file__)
    quits_if_it_sees = f"import fs from 'node:fs'; if (fs.existsSync({here})) process.exit(9)"
    assert Node(builder, f"--import=data:text/javascript,{quits_if_it_sees}").info.sandboxed


def test_a_missing_browser_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setattr(Firefox, "programs", ("no-such-browser",))
    with pytest.raises(DeviceUnavailable, match="firefox-esr"):
        Browser(Firefox, Builder.for_this_machine(tmp_path))


def test_a_tethered_program_ends_with_an_agent_that_is_killed(tmp_path):
    script = """
import os, pathlib, sys
from montfleet_agent.devices.browser.tether import tethered
with tethered(["sleep", "3600"], os.environ, pathlib.Path(sys.argv[1])) as process:
    print(process.pid, flush=True)
    os.kill(os.getpid(), 9)
"""
    pid = int(subprocess.run([sys.executable, "-c", script, tmp_path / "log"], capture_output=True).stdout)
    eventually(lambda: not Path(f"/proc/{pid}/cwd").exists())


IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)"
ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko)"
LINUX = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/605.1.15 (KHTML, like Gecko)"


@pytest.mark.parametrize(
    ("user_agent", "browser", "system"),
    [
        (f"{IPHONE} Version/17.5 Mobile/15E148 Safari/604.1", "Safari 17.5", "iPhone; CPU iPhone OS 17_5 like"),
        (f"{IPHONE} CriOS/126.0 Mobile/15E148 Safari/604.1", "Chrome 126.0 for iOS (WebKit)", "iPhone"),
        (f"{ANDROID} Chrome/126.0.0.0 Mobile Safari/537.36", "Chrome 126.0.0.0", "Linux; Android 10; K"),
        (f"{ANDROID} SamsungBrowser/25.0 Chrome/121.0 Mobile Safari/537.36", "Samsung Internet 25.0", "Linux"),
        ("Mozilla/5.0 (Android 14; Mobile; rv:128.0) Gecko/128.0 Firefox/128.0", "Firefox 128.0", "Android 14; Mobile"),
        (f"{LINUX} Version/60.5 Safari/605.1.15", "WebKit 605.1.15", "X11; Linux x86_64"),
        ("", "unknown", "unknown"),
    ],
)
def test_only_apples_browser_is_called_safari(user_agent, browser, system):
    assert browser_of(user_agent) == browser
    assert system_of(user_agent).startswith(system)
