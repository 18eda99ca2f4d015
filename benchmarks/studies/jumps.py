"""The study in "Notes From The Montgomery Underground": the jump family against c-mul, by reduction and inputs."""

from matplotlib.ticker import PercentFormatter

from benchmarks.studies import plots
from benchmarks.studies.lab import Form, load_suite, measure, saving, widest_limb
from benchmarks.studies.page import Report, cell, skipped, table
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.reports.figures import nanoseconds
from montfleet_core.suite.cases import GENERATED_INPUTS, Case, Inputs, Workload
from montfleet_core.suite.kernels import MANIFEST_FILE

YARDSTICK, JUMPERS = "c-mul", ("a-mul", "h-mul", "s-mul")
KERNELS = (YARDSTICK, *JUMPERS)

Setting = tuple[str, Workload, Inputs]  # The first is the reduction.
SETTINGS: list[Setting] = [
    ("lazy", Workload.BATCH, Inputs.UNIFORM),  # A jump's lazy bound does not close on this field, so no chain.
    ("branch-free", Workload.CHAIN, Inputs.UNIFORM),
    ("branch-free", Workload.BATCH, Inputs.UNIFORM),
    ("branch-free", Workload.BATCH, Inputs.FULL_WIDTH),
    ("branching", Workload.CHAIN, Inputs.UNIFORM),
    *(("branching", Workload.BATCH, inputs) for inputs in GENERATED_INPUTS),
]

# Each published figure, under our nearest setting.
PUBLISHED_SAVINGS: dict[tuple[str, Setting], float] = {
    ("a-mul", ("lazy", Workload.BATCH, Inputs.UNIFORM)): 0.10,
    ("h-mul", ("lazy", Workload.BATCH, Inputs.UNIFORM)): 0.12,
    ("a-mul", ("branching", Workload.CHAIN, Inputs.UNIFORM)): 0.02,
    ("h-mul", ("branching", Workload.CHAIN, Inputs.UNIFORM)): -0.05,
    ("a-mul", ("branching", Workload.BATCH, Inputs.SMALL)): 0.16,
}
PUBLISHED_RATES = {"c-mul": 0.05, "a-mul": 0.27, "h-mul": 0.68}

_FULL_WIDTH_VARIANT = """
[variants.full-width]
limb_bits = {width}
reduction = ["branch-free", "branching"]
input_bound = "R / p"
constants = {{ operand_limit = "R" }}
"""


def run(workbench: Workbench) -> Report:
    width = widest_limb(workbench)

    def case(kernel: str, setting: Setting) -> Case:
        return Form(kernel, "full-width" if Inputs.FULL_WIDTH in setting else f"w{width}").case(*setting)

    suite = load_suite({f"{kernel}/{MANIFEST_FILE}": _FULL_WIDTH_VARIANT.format(width=width) for kernel in KERNELS})
    results = measure(workbench, suite, (case(kernel, setting) for kernel in KERNELS for setting in SETTINGS))
    ns = {(kernel, setting): results[case(kernel, setting)].ns_per_op for kernel in KERNELS for setting in SETTINGS}
    savings = {key: saving(time, ns[YARDSTICK, key[1]]) for key, time in ns.items()}

    def beside_published(key: tuple[str, Setting]) -> str:
        note = f" (published {PUBLISHED_SAVINGS[key]:+.0%})" if key in PUBLISHED_SAVINGS else ""
        return cell(savings[key], "+z.1%") + note

    times = table(
        ["Reduction, workload, inputs", f"`{YARDSTICK}`, ns", *(f"`{kernel}` saves" for kernel in JUMPERS)],
        (
            [
                ", ".join(setting),
                nanoseconds(ns[YARDSTICK, setting]),
                *(beside_published((name, setting)) for name in JUMPERS),
            ]
            for setting in SETTINGS
        ),
    )
    our_rates = [results[case(kernel, SETTINGS[0])].subtraction_rate for kernel in KERNELS]
    rates = table(
        ["Results that reach p", *(f"`{kernel}`" for kernel in KERNELS)],
        [
            ["Published", *(cell(PUBLISHED_RATES.get(kernel), ".0%") for kernel in KERNELS)],
            ["Ours, uniform inputs", *(cell(rate, ".0%") for rate in our_rates)],
        ],
    )

    figure, row = plots.panels(f"Time saved over {YARDSTICK} (to the right is faster)", len(JUMPERS), height=5)
    for axes, kernel in zip(row, JUMPERS, strict=True):
        series = {
            "published": [PUBLISHED_SAVINGS.get((kernel, setting)) for setting in SETTINGS],
            f"ours: {workbench.device.info.name}": [savings[kernel, setting] for setting in SETTINGS],
        }
        plots.bars(axes, [", ".join(each) for each in SETTINGS], series, "+z.0%", (plots.PUBLISHED, *plots.COLOURS))
        axes.axvline(0, color="black", linewidth=0.8)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_title(kernel)
    reach = 1.4 * max(abs(share) for share in (*savings.values(), *PUBLISHED_SAVINGS.values()) if share is not None)
    for axes in row:
        axes.set_xlim(-reach, reach)
    plots.add_legend(figure)
    return Report([times, rates], figure, skipped(results.values()))
