"""Changes one site at a time in kernels' machine code and source. It exits with 1 if a wrong one is proved."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.proofs import machine_code, source_code
from benchmarks.proofs.source_code import FIPS, Original
from benchmarks.proofs.trials import Fate, fate_of
from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.devices.registry import open_device
from montfleet_agent.shares import WORKERS
from montfleet_core.operations import Op
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target

KERNELS = Path(__file__).parents[2] / "kernels"
# Operands that source mutants have failed on, where the gate passes them. They outlast a prover that goes wrong.
KNOWN_FAILURES = Path(__file__).with_name("known_failures.json")
MACHINE_CODE, SOURCE = "machine-code", "source"
COUNTS = {MACHINE_CODE: 210, SOURCE: 30}
# All have unrolled squares. `fips` and `mitscha-baude` scan products.
RECIPES = {
    "host": [
        ("cios-adx", "default", "bn254-fr"),
        ("fips", "w64", "bls12-381-fq"),
        ("fips", "w64", "bn254-fr"),
        ("sos", "w64", "secp256k1-fp"),
        ("cios", "w64/lazy", "bn254-fr"),
    ],
    "qemu-aarch64": [("fips", "w64", "bn254-fr"), ("cios-umulh", "default", "bn254-fr")],
    "qemu-armv7": [("cios", "w32", "bn254-fr")],
    "node": [("mitscha-baude", "w29", "bn254-fr"), ("cios", "w64", "bn254-fr")],
}
ORIGINALS = {
    "host": [
        Original(FIPS, Op.MUL, "bls12-381-fq"),
        Original(FIPS, Op.SQR, "bls12-381-fq"),
        Original("comba", Op.MUL, "bn254-fr"),
        Original("comba", Op.SQR, "bn254-fr"),
        Original("comba", Op.SQR, "bls12-381-fq"),
        Original("cios", Op.MUL, "bn254-fr"),
        Original("cios", Op.MUL, "secp256k1-fp"),
        Original("sos", Op.MUL, "bls12-381-fq"),
        Original("sos", Op.SQR, "bn254-fr"),
        Original("sos", Op.SQR, "bls12-381-fq"),
    ],
    "qemu-aarch64": [Original("comba", Op.SQR, "secp256k1-fp"), Original("sos", Op.SQR, "bn254-fr")],
    "qemu-armv7": [Original("comba", Op.MUL, "bn254-fr", limb_bits=32)],
    "node": [Original("sos", Op.SQR, "bn254-fr", limb_bits=32)],
}


def mutants_for(part: str, name: str, target: Target, count: int, builder: Builder) -> Iterator[tuple[str, Build]]:
    suite = Suite.from_folder(KERNELS)
    if part == SOURCE:
        for original in ORIGINALS[name]:
            mutants = source_code.mutants_of(original, suite, builder, target, count)
            yield from ((f"{original} on {name}, with {change}", build) for change, build in mutants)
        return
    for recipe in map(suite.recipes.__getitem__, RECIPES[name]):
        assert isinstance(recipe.contract, Contract)
        mutants = machine_code.mutants_of(builder.kernel(recipe, recipe.contract, target), target, count)
        yield from ((f"{recipe} on {name}, with {change}", build) for change, build in mutants)


def try_mutants(part: str, name: str, arguments: argparse.Namespace, builder: Builder) -> Counter[Fate]:
    fates, known = Counter[Fate](), json.loads(KNOWN_FAILURES.read_text())
    with open_device(name, builder) as device, ThreadPoolExecutor(arguments.workers) as pool:
        target = device.info.target
        analyser = Analyser(builder, builder.cache, target)
        mutants = dict(mutants_for(part, name, target, arguments.count or COUNTS[part], builder))
        judged = pool.map(lambda change: fate_of(mutants[change], device, analyser, known.get(change, ())), mutants)
        for change, fate in zip(mutants, judged, strict=True):
            fates[fate] += 1
            if fate is Fate.SOLVED and part == SOURCE:
                known.setdefault(change, analyser.prove(mutants[change]).failing_operands)
            if fate is Fate.FALSE_PROOF or (arguments.verbose and fate is Fate.OPEN):
                print(f"{fate}: {change}", file=sys.stderr)
    if arguments.record:
        KNOWN_FAILURES.write_text(json.dumps(known, indent=2, sort_keys=True) + "\n")
    return fates


def print_table(title: str, columns: Mapping[str, Counter[Fate]]) -> None:
    print(f"| {title} |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for fate in Fate:
        print(f"| {fate} |", " | ".join(str(column[fate]) for column in columns.values()), "|")
    print(flush=True)


def print_summary(title: str, fates: Counter[Fate]) -> None:
    shown = fates[Fate.GATED] + fates[Fate.SOLVED]
    unproved = shown + fates[Fate.OPEN]
    print(
        f"{title}: {fates.total()} mutants, {fates[Fate.FALSE_PROOF]} wrong but proved. "
        f"{shown} of {unproved} unproved ones ({shown / max(unproved, 1):.1%}) fail on the device. "
        f"The gate alone misses {fates[Fate.SOLVED]} of those."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proofs", description=__doc__)
    parser.add_argument("--part", action="append", choices=COUNTS, help="only these mutants")
    parser.add_argument("--device", action="append", choices=RECIPES, help="only this one; repeatable")
    parser.add_argument("--count", type=int, help=f"mutants of each build; by default {COUNTS}")
    parser.add_argument("--workers", type=int, default=WORKERS, help="mutants to judge at once")
    parser.add_argument("--record", action="store_true", help=f"add the failing inputs to {KNOWN_FAILURES.name}")
    parser.add_argument("--verbose", "-v", action="store_true", help="name each with no proof and no failing input")
    arguments, builder, totals = parser.parse_args(), Builder.for_this_machine(), {}
    for part in arguments.part or COUNTS:
        columns = {f"`{name}`": try_mutants(part, name, arguments, builder) for name in arguments.device or RECIPES}
        totals[part] = sum(columns.values(), Counter[Fate]())
        print_table(f"Mutants of {part.replace('-', ' ')}", {**columns, "All": totals[part]})
    totals["all"] = sum(totals.values(), Counter[Fate]())
    for part, fates in totals.items():
        print_summary(part, fates)
    sys.exit(totals["all"][Fate.FALSE_PROOF] > 0)


if __name__ == "__main__":
    main()
