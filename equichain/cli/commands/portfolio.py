"""`equichain portfolio`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from equichain.cli.options import (
    folder_argument,
    format_option,
    root_of,
    scheduler_option,
    stores_option,
    workers_option,
)

if TYPE_CHECKING:
    from equichain.flows.pending_work import ProgramOutcome
    from equichain.pipeline.program_folders import ProgramFolder


@click.command("portfolio")
@folder_argument
@stores_option
@workers_option
@scheduler_option
@format_option
def command(
    folder: Path | None, store_url: str | None, workers: int | None, scheduler: str | None, output_format: str
) -> None:
    """Equate, once, every program under FOLDER that has news.

    One bad program does not stop the others. The exit status is that of the worst: 4, 1, 2, then 3.
    """
    from equichain.cli.output import as_columns, note, print_table
    from equichain.flows.pending_work import programs_to_run
    from equichain.pipeline.program_folders import require_programs

    root = root_of(folder, None)
    changed, outcomes = programs_to_run(require_programs(root, store_url), note)
    if changed:
        outcomes += _run(root, changed, workers, scheduler)
    outcomes.sort(key=lambda outcome: outcome.program)
    if output_format == "text":
        _print_text(outcomes)
    else:
        print_table(as_columns(map(asdict, outcomes), ["program", "state", "ran", "message"]), output_format)
    statuses = {outcome.exit_status for outcome in outcomes}
    click.get_current_context().exit(next((status for status in (4, 1, 2, 3) if status in statuses), 0))


def _run(
    root: Path, programs: list["ProgramFolder"], workers: int | None, scheduler: str | None
) -> list["ProgramOutcome"]:
    from equichain.cli.output import note
    from equichain.report.words import counted
    from equichain.service.cluster import cluster_server

    note(f"Equating {counted(len(programs), 'program')} with Prefect…")
    with cluster_server(workers, scheduler) as runner:
        from equichain.flows.portfolio import run_portfolio

        return run_portfolio(root.name, programs, runner, lambda each: note(f"  {each.program}: {each.state}"))


def _print_text(outcomes: list["ProgramOutcome"]) -> None:
    from equichain.report.words import counted

    for each in outcomes:
        if each.ran or each.state not in ("Completed", "Waiting"):
            click.echo(f"{each.program}: {each.state}. {each.message}".replace("\n", "\n  "))
    click.echo(f"{counted(len(outcomes), 'program')}, of which {sum(each.ran for each in outcomes):,} ran.")
