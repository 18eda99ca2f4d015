"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from montfleet_core.errors import UserError, describe_invalid
from montfleet_core.operations import Op
from montfleet_core.suite.cases import GENERATED_INPUTS, Inputs, Workload
from montfleet_core.suite.recordings import Recording
from montfleet_core.suite.selection import Selection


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
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, for programs.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every row, even those that say little.")]


def selection_from(inputs: list[str] | None = None, **filters: object) -> Selection:
    kinds = [each.lower() for each in inputs or () if each.lower() in GENERATED_INPUTS]
    files = [Path(each) for each in inputs or () if each.lower() not in GENERATED_INPUTS]
    if len(files) > 1:
        raise UserError("--inputs takes one file at a time")
    for file in files:
        if not file.is_file():
            raise UserError(f"--inputs: {file} is no file, and none of {', '.join(GENERATED_INPUTS)}")
        filters["operands"] = Recording.read(file)
    filters["inputs"] = kinds + [Inputs.RECORDED] * len(files)
    try:
        return Selection.model_validate({name: value for name, value in filters.items() if value})
    except ValidationError as error:
        raise UserError(describe_invalid(error)) from None
