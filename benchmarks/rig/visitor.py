"""A browser that the agent did not start: Chromium with its usual compilers, as a phone would have it."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.rig.running import PATIENCE_SECONDS, Up, eventually
from montfleet_agent.devices.browser.engines import Chromium

# Browsers count loopback as secure. Under another name it is as insecure as a local network.
HOST = "agent.test"
ON_LOOPBACK = "--link-host=127.0.0.1", "--link-port=0"
_FLAGS = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic"]
# A driven page is never really hidden, so it is told so, as it would be when the screen locks.
_HIDING = """window.setHidden = (value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
};"""


@contextmanager
def visiting_browser() -> Iterator[Browser]:
    program = Chromium().program
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser:
        yield browser


def open_link(browser: Browser, link: str, script: str = "") -> Page:
    """As another phone, which shares no storage with any before."""
    page = browser.new_context(ignore_https_errors=True, viewport={"width": 390, "height": 700}).new_page()
    page.set_default_timeout(1000 * PATIENCE_SECONDS)
    page.add_init_script(_HIDING + script)
    page.goto(link.replace("127.0.0.1", HOST))
    return page


def set_hidden(page: Page, hidden: bool) -> None:
    page.evaluate("value => setHidden(value)", hidden)


def link_printed_by(server: Up, name: str) -> str:
    return eventually(lambda: re.search(rf"To join as {name},.*\n +(\S+)\n", server.log.read_text()))[1]


def make_certificate(folder: Path) -> tuple[Path, Path]:
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={HOST}"
    subprocess.run(["openssl", *request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key
