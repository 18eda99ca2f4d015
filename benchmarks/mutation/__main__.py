"""Exits with 1 if the gate passes a mutant that is not argued to be equivalent, or rejects one that is."""

import argparse
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import groupby
from os import cpu_count
from pathlib import Path
from statistics import median

from benchmarks.mutation.equivalents import find_equivalents
from benchmarks.mutation.mutants import OPERATORS, Mutant, find_mutants
from benchmarks.mutation.trials import COMPOSITE, Rejection, Trials
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.cpu import cpu_model
from montfleet_agent.devices.device import Device
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.gate.check import run_gate
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.gate.sheet import write_sheet
from montfleet_core.errors import UserError
from montfleet_core.operations import PRODUCTS
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.contract import Contract, Refusal
from montfleet_core.suite.fields import HEADLINE_FIELDS
from montfleet_core.suite.kernels import FIELDS_FILE, Suite

KERNELS = Path(__file__).parents[2] / "kernels"
DEVICES = ("host", "qemu-aarch64", "node")  # Between them they compile every line that has a mutant.

Fates = Mapping[Mutant, Rejection | None]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only these files or folders of kernels/")
    parser.add_argument("--verbose", "-v", action="store_true", help="list every mutant")
    arguments = parser.parse_args()

    files = {**Bundle.from_folder(KERNELS).files, FIELDS_FILE: f'composite = "{COMPOSITE}"'.encode()}
    suite, builder = Suite.from_bundle(Bundle(files), KERNELS.name), Builder.for_this_machine()
    mutants = find_mutants(suite)
    equivalents = find_equivalents(mutants)
    if arguments.paths:
        mutants = [each for each in mutants if any(map(Path(each.path).is_relative_to, arguments.paths))]
    if not mutants:
        raise UserError("there is nothing to mutate there: give a path within kernels/, such as common/reduce.h")

    with ExitStack() as stack:
        devices = [stack.enter_context(open_device(name, builder)) for name in DEVICES]
        fates = _try_all(Trials(suite, devices, builder), mutants, equivalents)
        surprises = _report(fates, equivalents, arguments.verbose)
        if not arguments.paths:
            _time_gate(suite, devices[0], builder)
    return 1 if surprises else 0


def _try_all(trials: Trials, mutants: Sequence[Mutant], equivalents: set[Mutant]) -> Fates:
    by_file = [list(group) for _, group in groupby(mutants, lambda mutant: mutant.path)]
    fates = dict[Mutant, Rejection | None]()
    with ThreadPoolExecutor(cpu_count()) as pool:
        for some in pool.map(lambda group: trials.run(group, equivalents), by_file):
            fates |= some
            print(f"{len(fates)} of {len(mutants)} mutants", file=sys.stderr)
    return fates


def _report(fates: Fates, equivalents: set[Mutant], verbose: bool) -> int:
    surprises = 0
    for mutant, rejection in fates.items():
        is_surprise = (rejection is None) != (mutant in equivalents)
        surprises += is_surprise
        if rejection and (is_surprise or verbose):
            fault = rejection.fault
            family = f" ({fault.counterexample.family})" if isinstance(fault, Wrong) else ""
            print(f"{'NOT EQUIVALENT' if is_surprise else 'rejected'} {mutant}")
            print(f"    {rejection.subject}: {fault.reason}{family}")
        elif is_surprise or verbose:
            print(f"{'SURVIVED' if is_surprise else 'equivalent'} {mutant}")

    print("| Fault | Mutants | Equivalent | Rejected | Survived | Rejected, but passing random tests |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in *OPERATORS, None:
        some = {mutant: fate for mutant, fate in fates.items() if kind in (None, mutant.kind)}
        rejections = list(filter(None, some.values()))
        equivalent = sum(mutant in equivalents and not fate for mutant, fate in some.items())
        counts = len(some), equivalent, len(rejections), len(some) - equivalent - len(rejections)
        subtle = sum(rejection.passes_random_tests for rejection in rejections)
        print(f"| {kind or 'all'} | {' | '.join(map(str, counts))} | {subtle} |")
    return surprises


def _time_gate(suite: Suite, host: Device, builder: Builder) -> None:
    """On sound builds, since a wrong one may be rejected early."""
    workbench, sheets = Workbench(host, builder), cache(write_sheet)
    writing, gating = dict[object, float](), list[float]()
    for recipe in suite.recipes.values():
        is_timed = recipe.variant.is_primary and recipe.field.name in HEADLINE_FIELDS
        if not is_timed or isinstance(workbench.fingerprint(recipe), Refusal):
            continue
        contract = recipe.contract
        assert isinstance(contract, Contract)
        build = builder.kernel(recipe, contract, host.info.target)
        start = time.process_time()
        for op in PRODUCTS:
            sheets(contract.layout, contract.input_limit, op)
        writing.setdefault((contract.layout, contract.input_limit), time.process_time() - start)
        start = time.perf_counter()
        run_gate(host, build, sheets)
        gating.append(time.perf_counter() - start)
    print(f"\nOn {cpu_model()}, for {' and '.join(HEADLINE_FIELDS)}:")
    for name, seconds in ("layouts' operands, in CPU time", [*writing.values()]), ("builds' gates", gating):
        print(f"  {len(seconds)} {name}: median {median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
