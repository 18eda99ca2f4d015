"""Botrel, Gutoski and Piellard's study: what no-carry saves over CIOS as the modulus grows."""

import math
import random

from matplotlib.ticker import PercentFormatter

from benchmarks.studies import plots
from benchmarks.studies.lab import Form, load_suite, measure, saving, widest_limb
from benchmarks.studies.page import Report, cell, table
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.reports.figures import nanoseconds
from montfleet_core.suite.kernels import FIELDS_FILE

LIMB_COUNTS = (*range(2, 13), 14, 16, 20, 24, 32)
PUBLISHED_SAVINGS = {2: 0.047, 3: 0.088, 4: 0.131, 5: 0.184, 6: 0.177, 7: 0.143, 8: 0.140}
ALTERNATIVES = ("no-carry", "fios", "fips")

_SMALL_FACTORS = math.lcm(*range(2, 2000))


def probable_prime(bits: int) -> int:
    """Always the same one. It has no special limbs for the compiler to exploit, and its chains are quick to check."""
    draw = random.Random(bits)
    while True:
        candidate = draw.getrandbits(bits) | 1 << (bits - 1) | 1
        if math.gcd(candidate, _SMALL_FACTORS) == 1 and pow(2, candidate - 1, candidate) == 1:
            return candidate


def run(workbench: Workbench) -> Report:
    width = widest_limb(workbench)
    fields = "".join(f'limbs-{n} = "{probable_prime(n * width - 2)}"\n' for n in LIMB_COUNTS)
    cases = {
        (kernel, n): Form(kernel, f"w{width}").case(field=f"limbs-{n}")
        for kernel in ("cios", *ALTERNATIVES)
        for n in LIMB_COUNTS
    }
    results = measure(workbench, load_suite({FIELDS_FILE: fields}), cases.values())
    ns = {key: results[case].ns_per_op for key, case in cases.items()}
    savings = {kernel: {n: saving(ns[kernel, n], ns["cios", n]) for n in LIMB_COUNTS} for kernel in ALTERNATIVES}

    headers = [f"Limbs of {width} bits", "`cios`, ns", "Published saving"]
    rows = [
        [
            *(str(n), nanoseconds(ns["cios", n])),
            cell(PUBLISHED_SAVINGS.get(n), "+.1%"),
            *(cell(savings[kernel][n], "+z.1%") for kernel in ALTERNATIVES),
        ]
        for n in LIMB_COUNTS
    ]
    text = table([*headers, *(f"`{kernel}` saves" for kernel in ALTERNATIVES)], rows, labels=0)

    figure, [axes] = plots.panels("Time saved over CIOS, in a chain of products")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.plot(*zip(*PUBLISHED_SAVINGS.items(), strict=True), "s--", color=plots.PUBLISHED, label="no-carry, published")
    for colour, (kernel, by_size) in zip(plots.COLOURS, savings.items(), strict=False):
        known = {n: share for n, share in by_size.items() if share is not None}
        axes.plot(list(known), list(known.values()), "o-", color=colour, label=f"{kernel}, ours")
    axes.set_xscale("log")
    axes.set_xticks(LIMB_COUNTS, map(str, LIMB_COUNTS))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel=f"limbs of {width} bits", ylabel="time saved (higher is faster)")
    plots.add_legend(figure)
    return Report([text], figure)
