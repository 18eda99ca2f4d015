"""The options that several commands share."""

from typing import Annotated, Any

import typer

from montfleet_core.operations import Op
from montfleet_core.suite.cases import Workload


def _filter(flag: str, help_text: str) -> Any:
    return typer.Option(flag, help=help_text, case_sensitive=False, rich_help_panel="Filters, each repeatable")


Kernels = Annotated[list[str] | None, _filter("--kernel", "Only this kernel.")]
Variants = Annotated[list[str] | None, _filter("--variant", "Only this variant, such as w64/lazy.")]
Fields = Annotated[list[str] | None, _filter("--field", "Only this field.")]
Devices = Annotated[list[str] | None, _filter("--device", "Run on this device.")]
Ops = Annotated[list[Op] | None, _filter("--op", "Only this operation.")]
Workloads = Annotated[list[Workload] | None, _filter("--workload", "Only this workload.")]
InputKinds = Annotated[list[str] | None, _filter("--inputs", "uniform, small, near-p, full-width, or a CSV file.")]
Full = Annotated[bool, typer.Option("--full", help="Time every reduction, field and kind of input.")]
Budget = Annotated[
    int | None, typer.Option(min=0, help="Seconds that each device may spend on inconclusive cases. By default 60.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, for programs.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every row, even those that say little.")]
