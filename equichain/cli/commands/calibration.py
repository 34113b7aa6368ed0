"""`equichain calibration`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("calibration")
@click.argument("administration")
@program_options
@table_options
def command(administration: str, paths: ProgramPaths, output_format: str | None, out: Path | None) -> None:
    """Print an administration's IRT item parameters.

    Each has its standard error, and each item its fit. There is a row for each item in each calibration that the
    plan's links make of the administration.
    """
    from equichain.cli.analysis import results_for
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import note, table_bytes, write_result
    from equichain.errors import PlanError, suggest
    from equichain.flows.order import current_state
    from equichain.program.item_parameters import item_parameters

    protect_inputs(out, *paths)
    output_format, project = table_format(output_format, out), paths.open_project()
    if administration not in (known := project.plan.administrations):
        raise PlanError(f"There is no administration '{administration}'. {suggest(administration, known)}")
    results = results_for(state := current_state(project), known[administration].form)
    table = item_parameters(results.program, administration, results.details)
    if administration in state.held_administrations.reasons:
        note(f"{administration} is held, so its parameters may be wrong. `equichain status` says why.")
    note("D = 1. On each calibration's scale, the group's ability is normal with ability_mean and ability_sd.")
    write_result(table_bytes(table, output_format, "Item parameters"), out)
