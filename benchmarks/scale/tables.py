"""Prints the timings as Markdown."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median, quantiles

from benchmarks.scale.ingesting import Costs
from benchmarks.scale.reading import Timings

_SINGLED_OUT = {
    "Page /": "The home page",
    "Page /submissions/{submission}": "A submission's page, with every case timed",
    "API /submissions/{submission}": "The same from the API, with all its rows",
    "API /rankings": "The rankings from the API, 100 at most",
    "Grafana History: Time per operation": "Grafana: a case's history",
    "Grafana Submission: Head against base": "Grafana: head against base",
}
_OTHERS = {"Page": "other pages", "API": "other reads of the API", "Grafana": "other Grafana queries"}


def print_reading(timings: Timings, sizes: Sequence[str], *, each: bool) -> None:
    """The first round is on a server that has just started, and stands apart."""
    labelled = defaultdict(list)
    for name, by_size in timings.items():
        label = f"`{name}`" if each else _SINGLED_OUT.get(name, name.split()[0])
        labelled[label].append([*(_p95(times[1:]) for times in by_size), by_size[1][0]])
    _print_heading("p95, in ms", *sizes, f"First visit, at {sizes[1]}")
    order = list(labelled) if each else [*_SINGLED_OUT.values(), *_OTHERS]
    for label in filter(labelled.__contains__, order):
        rows = labelled[label]
        title = f"The {len(rows)} {_OTHERS[label]}" if label in _OTHERS else label
        _print_row(title, *map(_range_in_ms, zip(*rows, strict=True)))
    growth = {name: median(long[1:]) / median(short[1:]) for name, (short, long, *_) in timings.items()}
    most = max(growth, key=growth.__getitem__)
    print(f"\nFrom {sizes[0]} to {sizes[1]}, no median grows over {growth[most]:.1f} times (`{most}`).")


def print_ingest(costs: Mapping[str, Costs], size: str) -> None:
    _print_heading(f"CPU seconds for 1,000 more, at {size}", "Taken from the agents", "Filed in the history")
    for name, each in costs.items():
        _print_row(name, f"{each.accepted:.2f}", f"{each.filed:.2f}")


def _p95(seconds: Sequence[float]) -> float:
    return quantiles(seconds, n=20, method="inclusive")[-1]


def _range_in_ms(seconds: Sequence[float]) -> str:
    ends = (f"{end * 1000:,.{1 if end < 0.01 else 0}f}" for end in (min(seconds), max(seconds)))
    return " to ".join(dict.fromkeys(ends))


def _print_heading(*cells: str) -> None:
    print()
    _print_row(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
