"""Analyses and proves every build of a suite, on every target. It exits with 1 if that finds a fault."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from montfleet_agent.analysis.analyser import Analyser, Analysis
from montfleet_agent.analysis.trace import Proof
from montfleet_agent.build import rust
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.cache import Cache
from montfleet_agent.devices.registry import open_device
from montfleet_agent.shares import WORKERS
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import RUST_FILE, Suite
from montfleet_core.targets import Target

FIELDS = "bn254-fr", "bls12-381-fq", "secp256k1-fp"
HEADERS = "Target", "Builds", "Constant time", "Not", "Unknown", "Proved", "Both", "Trace, s", "Proof, s"


def builds_of(suite: Suite, builder: Builder, target: Target) -> list[Build]:
    wanted = [
        (recipe, recipe.contract)
        for recipe in suite.recipes.values()
        if recipe.field.name in FIELDS and target in recipe.variant.targets and isinstance(recipe.contract, Contract)
        if not (recipe.kernel.has(RUST_FILE) and rust.lacks(target))
    ]
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(lambda each: builder.kernel(each[0], each[1], target), wanted))


class Trial(NamedTuple):
    build: Build
    analysis: Analysis
    proof: Proof
    trace_seconds: float
    proof_seconds: float

    @property
    def fault(self) -> str:
        failing = f"it fails for {self.proof.failing_operands}" if self.proof.failing_operands else ""
        return self.analysis.misconduct or self.analysis.broken_promise or failing


def try_build(analyser: Analyser, build: Build) -> Trial:
    start = time.perf_counter()
    analysis = analyser.analyse(build)
    traced = time.perf_counter()
    proof = analyser.prove(build)
    return Trial(build, analysis, proof, traced - start, time.perf_counter() - traced)


def print_row(name: str, trials: list[Trial]) -> None:
    findings = Counter(each.analysis.properties.constant_time for each in trials)
    steady = [each for each in trials if each.analysis.properties.constant_time]
    cells: list[object] = [name, len(trials), *(findings[answer] for answer in (True, False, None))]
    cells += (sum(not each.proof.gap for each in some) for some in (trials, steady))
    for seconds in [each.trace_seconds for each in trials], [each.proof_seconds for each in trials]:
        cells.append(f"{statistics.median(seconds):.2f}, {max(seconds):.1f}")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.analysis", description=__doc__)
    parser.add_argument("suite", nargs="?", type=Path, default=Path("kernels"))
    parser.add_argument("--verbose", "-v", action="store_true", help="say why each unproved build is so")
    parser.add_argument("--compiler", choices=("gcc", "clang"), help="the system's, for this machine's target alone")
    arguments = parser.parse_args()
    suite, builder, everything = Suite.from_folder(arguments.suite), Builder.for_this_machine(), []
    targets = list(Target)
    if arguments.compiler:
        with open_device(f"host-{arguments.compiler}", builder) as host:
            builder, targets = host.own_builder or builder, [host.info.target]
    print("|", " | ".join(HEADERS), "|\n|---|" + "--:|" * (len(HEADERS) - 1))
    with tempfile.TemporaryDirectory() as empty, ThreadPoolExecutor(WORKERS) as pool:
        for target in targets:
            analyser = Analyser(builder, Cache(Path(empty)), target)
            trials = list(pool.map(partial(try_build, analyser), builds_of(suite, builder, target)))
            for trial in trials:
                if remark := trial.fault or (arguments.verbose and trial.proof.gap):
                    print(f"{trial.build.recipe} on {target}: {remark}", file=sys.stderr)
            print_row(f"`{target}`", trials)
            everything += trials
    print_row("All", everything)
    sys.exit(any(trial.fault for trial in everything))


if __name__ == "__main__":
    main()
