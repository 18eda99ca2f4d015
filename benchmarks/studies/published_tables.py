"""Koh Wei Jie's two tables, for WASM and for ARM: milliseconds for 2^20 products in BN254's scalar field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.studies import plots
from benchmarks.studies.lab import Form, load_suite, measure, ratio
from benchmarks.studies.page import Report, cell, skipped, table
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.cases import Case, Workload

PRODUCTS = 2**20


@dataclass(frozen=True)
class Entry:
    form: Form
    published_ms: float | None = None
    has_lazy: bool = True  # If not, its branch-free form stands in.

    def case(self, reduction: str, workload: Workload) -> Case:
        return self.form.case(reduction if self.has_lazy else "branch-free", workload)


WASM_ENTRIES = (
    Entry(Form("cios", "w32"), 73),
    Entry(Form("bm17", "w32"), 76),
    Entry(Form("bm17-simd"), 110),
    Entry(Form("emmart", "x2"), 82),
    Entry(Form("mitscha-baude-rows", "w29"), 69),
    Entry(Form("mitscha-baude-rows", "w30"), 70),
    Entry(Form("mitscha-baude", "w29")),
    Entry(Form("no-carry", "w64")),
)
ARM_ENTRIES = (
    Entry(Form("cios", "w32"), 220),
    Entry(Form("cios", "w64"), 104),
    Entry(Form("no-carry", "w32"), 194),
    Entry(Form("no-carry", "w64"), 105),
    Entry(Form("domb", "w64"), 104),
    Entry(Form("bm17-simd"), 123),
    Entry(Form("slgck14"), 182),
    Entry(Form("emmart", "x2")),
    Entry(Form("mitscha-baude", "w29")),
    Entry(Form("mitscha-baude-lanes", "w29-x2")),
    Entry(Form("mitscha-baude-lanes", "w29-x4")),
    Entry(Form("cios-umulh")),
    Entry(Form("cios-pipelined")),
    Entry(Form("umulh-neon"), has_lazy=False),
    Entry(Form("cios-adx")),
)


def wasm(workbench: Workbench) -> Report:
    columns = {"branch-free": ("branch-free", Workload.CHAIN), "lazy": ("lazy", Workload.CHAIN)}
    return _rerun(workbench, "A chain of products", "Node on an i7-13700HX", WASM_ENTRIES, columns)


def arm(workbench: Workbench) -> Report:
    columns = {"batch": ("lazy", Workload.BATCH), "chain": ("lazy", Workload.CHAIN)}
    return _rerun(workbench, "Products with no final reduction", "Raspberry Pi 5", ARM_ENTRIES, columns)


def _rerun(
    workbench: Workbench,
    title: str,
    machine: str,
    entries: Sequence[Entry],
    columns: Mapping[str, tuple[str, Workload]],
) -> Report:
    """The first entry is the yardstick, and the first column is the one that is set against the published times."""
    cases = {name: [entry.case(*how) for entry in entries] for name, how in columns.items()}
    results = measure(workbench, load_suite(), (case for column in cases.values() for case in column))
    ms = {name: [_ms(results[case].ns_per_op) for case in column] for name, column in cases.items()}
    main, ours = next(iter(ms.items()))
    published_ratios = [ratio(entry.published_ms, entries[0].published_ms) for entry in entries]
    our_ratios = [ratio(time, ours[0]) for time in ours]

    rows = (
        [f"`{entry.form}`", cell(entry.published_ms, ".0f"), *map(cell, times)]
        for entry, *times in zip(entries, *ms.values(), strict=True)
        if entry.published_ms or any(times)
    )
    text = table(["Time, ms", "Published", *(f"Our {name}" for name in ms)], rows)

    figure, [axes] = plots.panels(title, height=0.5 * len(entries) + 0.5)
    info = workbench.device.info
    series = {f"published: {machine}": published_ratios, f"ours, {main}: {info.name} ({info.target})": our_ratios}
    labels = [
        str(entry.form) + ("" if time else "\n(not timed here)") for entry, time in zip(entries, ours, strict=True)
    ]
    plots.bars(axes, labels, series, ".2f", (plots.PUBLISHED, *plots.COLOURS))
    axes.set_xlabel(f"time, relative to {entries[0].form} on the same machine (shorter is faster)")
    plots.add_legend(figure)
    return Report([text], figure, skipped(results.values()))


def _ms(ns: float | None) -> float | None:
    return ns and ns * PRODUCTS / 1e6
