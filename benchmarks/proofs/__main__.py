"""Changes one instruction at a time in builds that are proved. It exits with 1 if a wrong one is proved too."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.proofs.mutants import mutants_of
from benchmarks.proofs.trials import Fate, fate_of
from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.registry import open_device
from montfleet_agent.shares import WORKERS
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Suite

KERNELS = Path(__file__).parents[2] / "kernels"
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


def try_mutants(name: str, count: int, builder: Builder, suite: Suite) -> Counter[Fate]:
    fates = Counter[Fate]()
    with open_device(name, builder) as device, ThreadPoolExecutor(WORKERS) as pool:
        target = device.info.target
        judge = partial(fate_of, device=device, analyser=Analyser(builder, builder.cache, target))
        for recipe in map(suite.recipes.__getitem__, RECIPES[name]):
            assert isinstance(recipe.contract, Contract)
            mutants = dict(mutants_of(builder.kernel(recipe, recipe.contract, target), target, count))
            for change, fate in zip(mutants, pool.map(judge, mutants.values()), strict=True):
                fates[fate] += 1
                if fate is Fate.FALSE_PROOF:
                    print(f"false proof: {recipe} on {name}, with {change}", file=sys.stderr)
    return fates


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proofs", description=__doc__)
    parser.add_argument("--count", type=int, default=210, help="mutants of each build")
    count, builder, suite = parser.parse_args().count, Builder.for_this_machine(), Suite.from_folder(KERNELS)
    columns = [try_mutants(name, count, builder, suite) for name in RECIPES]
    columns.append(sum(columns, Counter()))
    print("| Mutants |", " | ".join(f"`{name}`" for name in RECIPES), "| All |\n|---|" + "--:|" * len(columns))
    for fate in Fate:
        print(f"| {fate} |", " | ".join(str(column[fate]) for column in columns), "|")
    sys.exit(columns[-1][Fate.FALSE_PROOF] > 0)


if __name__ == "__main__":
    main()
