"""Analyses every build of a suite, on every target. It exits with 1 if any misbehaves or breaks its promise."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.build import rust
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.cache import Cache
from montfleet_agent.shares import WORKERS
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import RUST_FILE, Suite
from montfleet_core.targets import Target

FIELDS = "bn254-fr", "bls12-381-fq", "secp256k1-fp"


def builds_of(suite: Suite, builder: Builder, target: Target) -> list[Build]:
    wanted = [
        (recipe, recipe.contract)
        for recipe in suite.recipes.values()
        if recipe.field.name in FIELDS and target in recipe.variant.targets and isinstance(recipe.contract, Contract)
        if not (recipe.kernel.has(RUST_FILE) and rust.lacks(target))
    ]
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(lambda each: builder.kernel(each[0], each[1], target), wanted))


def report(builds: list[Build], analyser: Analyser, target: Target) -> bool:
    """Prints the target's row. Returns whether every build is sound."""
    seconds, findings, is_sound = [], Counter[bool | None](), True
    for build in builds:
        start = time.perf_counter()
        analysis = analyser.analyse(build)
        seconds.append(time.perf_counter() - start)
        found, fault = analysis.properties, analysis.misconduct or analysis.broken_promise
        findings[found.constant_time] += 1
        is_sound &= not fault
        if fault or found.constant_time is None:
            print(f"{build.recipe} on {target}: {fault or found.constant_time_reason}", file=sys.stderr)
    counts = " | ".join(str(findings[answer]) for answer in (True, False, None))
    print(f"| `{target}` | {len(builds)} | {counts} | {statistics.median(seconds):.2f} | {max(seconds):.1f} |")
    return is_sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", type=Path, default=Path("kernels"))
    suite, builder = Suite.from_folder(parser.parse_args().suite), Builder.for_this_machine()
    print("| Target | Builds | Constant time | Not | Unknown | Median, s | Slowest, s |\n|---|" + "--:|" * 6)
    with tempfile.TemporaryDirectory() as empty:
        cache = Cache(Path(empty))
        sound = [report(builds_of(suite, builder, each), Analyser(builder, cache, each), each) for each in Target]
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
