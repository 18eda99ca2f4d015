"""How numbers are written for people, alike in terminals, pages and messages."""

from collections.abc import Callable


def nanoseconds(value: float | None) -> str:
    return "" if value is None else f"{value:.{2 if value < 100 else 1 if value < 1000 else 0}f}"


def percent(change: float | None) -> str:
    return "" if change is None else f"{change:+z.2%}"


def interval(low: float | None, high: float | None, write: Callable[[float], str]) -> str:
    return "" if low is None or high is None else f"{write(low)} to {write(high)}"
