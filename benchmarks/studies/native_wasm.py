"""What the WASM study left open: whether BM17 and Emmart are slow as algorithms, or only in WASM."""

from benchmarks.studies import plots
from benchmarks.studies.lab import Form, Results, load_suite, measure
from benchmarks.studies.page import Report, cell, skipped, table
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.cases import Workload

FORMS = (Form("cios", "w32"), Form("bm17", "w32"), Form("bm17-simd"), Form("emmart", "x2"), Form("cios", "w64"))
TURNS = 5
TITLES = {Workload.CHAIN: "Chain, ns a call", Workload.BATCH: "Batch, ns a product"}


def run(engine: Workbench, host: Workbench) -> Report:
    suite, cases = load_suite(), [form.case(workload=workload) for form in FORMS for workload in Workload]
    # Two devices cannot share one interleaved run. They take turns, and each keeps its least disturbed one.
    turns = [[measure(workbench, suite, cases) for workbench in (host, engine)] for _ in range(TURNS)]
    native, wasm = (min(runs, key=_total_ns) for runs in zip(*turns, strict=True))

    columns: dict[str, list[float | None]] = {}
    figure, row = plots.panels("The same C, natively and in WASM (shorter is faster)", len(TITLES), height=3.8)
    for axes, (workload, title) in zip(row, TITLES.items(), strict=True):
        natively, in_wasm = ([run[form.case(workload=workload)].ns_per_op for form in FORMS] for run in (native, wasm))
        columns |= {f"Native {workload}": natively, f"WASM {workload}": in_wasm}
        plots.bars(
            axes, list(map(str, FORMS)), {"native": natively, f"WASM: {engine.device.info.name}": in_wasm}, ".0f"
        )
        axes.set_xlabel(title)
    plots.add_legend(figure)
    rows = ([f"`{form}`", *map(cell, times)] for form, *times in zip(FORMS, *columns.values(), strict=True))
    return Report([table(["Time, ns", *columns], rows)], figure, skipped([*native.values(), *wasm.values()]))


def _total_ns(results: Results) -> float:
    return sum(row.ns_per_op or 0 for row in results.values())
