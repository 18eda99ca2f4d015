"""The command itself: gather a ballot, choose, export and report."""

from pathlib import Path
from typing import Annotated, Any

import typer

from montfleet_agent.recommend.caveats import caveats
from montfleet_agent.recommend.choice import Form, NoChoice, Pool, choose
from montfleet_cli import options, reports
from montfleet_cli.local import SuiteFolder
from montfleet_cli.recommend import fleet
from montfleet_cli.recommend.ballot import Ballot, measure
from montfleet_cli.recommend.delivery import DEFAULT_PREFIX, Destination, obstacles
from montfleet_cli.recommend.report import PassedOver, Recommendation, how_chosen, print_recommendation
from montfleet_cli.terminal import ExitStatus, notes, print_json
from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Status
from montfleet_core.operations import Op
from montfleet_core.suite import locating as suites
from montfleet_core.suite.cases import Case, Inputs, Task, Workload
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER


def _option(panel: str, flag: str, help_text: str, **settings: Any) -> Any:
    return typer.Option(flag, help=help_text, rich_help_panel=panel, case_sensitive=False, **settings)


def recommend(
    field: Annotated[str, _option("The work", "--field", "The field.")],
    suite: SuiteFolder = None,
    op: Annotated[Op, _option("The work", "--op", "The operation.")] = Op.MUL,
    workload: Annotated[
        Workload | None, _option("The work", "--workload", "By default chain, or batch for other inputs than uniform.")
    ] = None,
    inputs: Annotated[
        str, _option("The work", "--inputs", "uniform, small, near-p, full-width, or a CSV file.")
    ] = Inputs.UNIFORM.value,
    devices: options.Devices = None,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    branching: Annotated[bool, _option("The pool", "--allow-branching", "Admit kernels that may branch.")] = False,
    lazy: Annotated[bool, _option("The pool", "--allow-lazy", "Admit results that are not fully reduced.")] = False,
    from_fleet: Annotated[bool, _option("The fleet", "--fleet", "Choose from the server's latest rankings.")] = False,
    project: Annotated[str | None, _option("The fleet", "--project", "Needed only if the server has several.")] = None,
    output: Annotated[Path | None, _option("The export", "--output", "Export the kernel as this C file.")] = None,
    prefix: Annotated[str, _option("The export", "--prefix", "What its names start with.")] = DEFAULT_PREFIX,
    force: Annotated[bool, _option("The export", "--force", "Replace the file if it exists.")] = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Name the fastest correct kernel for a field, and export it as one C file."""
    if project and not from_fleet:
        raise UserError("--project goes with --fleet")
    destination = Destination(output, prefix.removesuffix("_"), force) if output else None
    workload = workload or (Workload.CHAIN if inputs.lower() == Inputs.UNIFORM else Workload.BATCH)
    selection = options.selection_from(
        kernels=kernels, variants=variants, fields=[field], ops=[op], workloads=[workload], inputs=[inputs]
    )
    if not selection.tasks():
        raise UserError("a chain forgets its inputs: only batches take inputs other than uniform")
    pool = Pool(branching=branching, lazy=lazy)
    if from_fleet:
        ballot = fleet.fetch(Path(suite or DEFAULT_SUITE_FOLDER).as_posix(), selection, pool, devices or [], project)
    else:
        ballot = measure(suites.load_folder(suite), selection, pool, devices or ["host"])

    at_fault = any(row.status in (Status.WRONG, Status.FAILED) for row in ballot.rows)
    try:
        found = _settle(ballot, selection.tasks()[0], destination)
    except NoChoice as reason:
        found = None
        notes.print(f"error: {reason}", soft_wrap=True)
    if as_json:
        print_json({"recommendation": found, "results": ballot.rows})
    else:
        if verbose or at_fault or not found:
            reports.print_bench(ballot.rows, verbose or not found)
        if found:
            print_recommendation(found)
    if at_fault:
        raise typer.Exit(ExitStatus.KERNEL_AT_FAULT)
    raise typer.Exit(ExitStatus.ALL_IS_WELL if found else ExitStatus.COULD_NOT_JUDGE)


def _settle(ballot: Ballot, task: Task, destination: Destination | None) -> Recommendation:
    """Raises NoChoice."""
    unexportable = obstacles(ballot.candidates)
    barred = {**(unexportable if destination else {}), **ballot.passed_over}
    sound = {Form.of(row) for row in ballot.rows if row.status is Status.OK}
    passed_over = {form: reason for form, reason in barred.items() if form in sound}
    choice = choose(ballot.rows, passed_over)

    recipe = ballot.candidates[choice.winner]
    contract = recipe.contract
    assert isinstance(contract, Contract)  # It passed the gate.
    basis = how_chosen(choice, task, ballot.commits)
    warnings = list(caveats(recipe.variant, contract))
    if obstacle := unexportable.get(choice.winner):
        warnings.append(f"--output would pass it over: {obstacle}.")
    return Recommendation(
        **dict(Case.of(recipe.key, task)),
        how_chosen=basis,
        costs=choice.costs,
        checked_on=choice.checked_on,
        tied_with=choice.tied_with,
        passed_over=[PassedOver(**dict(form), reason=reason) for form, reason in passed_over.items()],
        caveats=warnings,
        export=destination.deliver(recipe, contract, basis, ballot.gate_devices()) if destination else None,
    )
