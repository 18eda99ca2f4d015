"""Takes the manual's screenshots, from a real run of `montfleet up` on this machine's CPU and in Chromium."""

import argparse
import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, ViewportSize, sync_playwright

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import Up, eventually, up

ROOT = Path(__file__).parents[1]
KERNELS = {"cios": 0, "no-carry": 64, "sos": 0, "cios-adx": 0, "mitscha-baude": 29, "emmart": 0}  # A lazy twin's limbs.
REDUCTION = "  reduce_once(z, t, 0);\n"

LOOKS: dict[str, ViewportSize] = {
    "light": {"width": 1240, "height": 500},
    "dark": {"width": 1240, "height": 500},
    "phone": {"width": 390, "height": 844},
}
TALLEST = 1400
IN_MANUAL = {
    *("regressions-light", "report-light", "wrong-light", "rankings-light", "rankings-phone"),
    *("series-dark", "kernel-dark", "alert-light", "fleet-light", "report-phone"),
}


def start_repository(repo: Repo) -> None:
    """A handful of the suite's kernels, on one field. CIOS starts with no square of its own."""
    shutil.copytree(ROOT / "kernels/common", repo.path / "kernels/common")
    for name, bits in KERNELS.items():
        manifest = shutil.copytree(ROOT / "kernels" / name, repo.path / "kernels" / name) / "kernel.toml"
        text = re.sub(r"\[variants\.w3\d\]\nlimb_bits = \d+\n", "", manifest.read_text())
        twin = f'\n[variants.w{bits}-lazy]\nlimb_bits = {bits}\nreduction = "lazy"\n' if bits else ""
        manifest.write_text(f'fields = ["bn254-fr"]\n{text}{twin}')
    edit(repo, "cios/kernel.toml", "square = true", "square = false")
    repo.commit("Add the first kernels")


def edit(repo: Repo, name: str, old: str, new: str) -> None:
    text = (repo.path / "kernels" / name).read_text()
    if old not in text:
        raise LookupError(f"kernels/{name} no longer has {old!r}")
    repo.write(f"kernels/{name}", text.replace(old, new))


def write_history(repo: Repo) -> Iterator[str]:
    """Makes a commit at a time, and gives the branch that it is on."""

    def notes(*subjects: str) -> Iterator[str]:
        for subject in subjects:
            repo.write("NOTES.md", subject)
            repo.commit(subject)
            yield "main"

    yield from notes("Say where each kernel comes from", "Explain the spare bit")
    edit(repo, "cios/kernel.toml", "square = false", "square = true")
    repo.commit("Give CIOS a square of its own")
    yield "main"
    yield from notes("Describe the squaring rows")
    edit(repo, "no-carry/kernel.c", REDUCTION, f"{REDUCTION}  reduce_once(z, z, 0);\n")
    repo.commit("Reduce twice in no-carry, to be safe")
    yield "main"
    yield from notes("List the fields that we serve", "Mend a link")

    repo.git("switch", "--quiet", "--create", "skip-subtraction")
    edit(repo, "cios/kernel.c", "reduce_once(z, t, t[LIMBS])", "copy_limbs(z, t)")
    repo.commit("Skip the last subtraction in CIOS")
    yield "skip-subtraction"
    repo.git("switch", "--quiet", "--create", "tune-reductions", "main")
    edit(repo, "no-carry/kernel.c", "  reduce_once(z, z, 0);\n", "")
    edit(repo, "cios/kernel.toml", "square = true", "square = false")
    repo.commit("Reduce once in no-carry, and drop the square of CIOS")
    yield "tune-reductions"


def pages_of(server: Up) -> dict[str, str]:
    numbers = {each["ref"]: each["id"] for each in server.get("/submissions")["items"]}
    alert = server.get("/alerts")["items"][0]
    return {
        **{name: f"/{name}" for name in ("submissions", "rankings", "history", "alerts", "fleet", "submit", "sign-in")},
        "regressions": "/",
        "report": f"/submissions/{numbers['tune-reductions']}?task=sqr+chain&device=host",
        "wrong": f"/submissions/{numbers['skip-subtraction']}",
        "alert": f"/alerts/{alert['id']}",
        "series": f"/history/{alert['findings'][0]['series']}",
        "kernel": f"/kernels/no-carry?submission={alert['submission']}",
        "source": "/kernels/no-carry?view=source",
        "machine-code": "/kernels/cios-adx?view=machine-code",
    }


def photograph(page: Page, path: Path) -> None:
    eventually(lambda: "Not listed yet" not in page.inner_text("main"))
    page.evaluate("document.fonts.ready")
    image = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    image = image.crop((0, 0, image.width, min(image.height, TALLEST)))
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2000).save(path, optimize=True)


def take_all(server: Up, folder: Path, everything: bool) -> None:
    assert server.sign_in_link
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.sign_in_link)
        address = page.url.partition("/rankings")[0]
        for name, path in pages_of(server).items():
            for look, size in LOOKS.items():
                if everything or f"{name}-{look}" in IN_MANUAL:
                    page.set_viewport_size(size)
                    page.emulate_media(color_scheme="dark" if look == "dark" else "light")
                    page.goto(address + path)
                    photograph(page, folder / f"{name}-{look}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs/screenshots")
    parser.add_argument("--keep", type=Path, help="Keep the run in this folder, or take it from there.")
    parser.add_argument("--all", action="store_true", help="Every page, in light, in dark and on a phone.")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        is_new, repo = not (folder / "data").exists(), Repo(folder / "montgomery")
        if is_new:
            start_repository(repo)
        with up(folder / "data", f"--repo={repo.path}", "--device=host", "--device=chromium") as server:
            server.wait_for(1)
            for ref in write_history(repo) if is_new else ():
                print(ref, server.judge(ref)["counts"], flush=True)
            take_all(server, options.out, options.all)


if __name__ == "__main__":
    main()
