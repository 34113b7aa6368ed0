"""`equichain report`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options


@click.command("report")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: report.html beside the plan]",
)
@click.option("--form", "forms", multiple=True, metavar="FORM", help="Give only this form a section. May be repeated.")
@program_options
def command(out: Path | None, forms: tuple[str, ...], paths: ProgramPaths) -> None:
    """Write the report: one HTML file that works offline and prints well.

    It shows what is in the store, and marks the drafts that the plan or files have since outdated.
    """
    from equichain.cli.out_files import protect_inputs, require_suffix
    from equichain.cli.output import note
    from equichain.errors import DataError, PlanError
    from equichain.report.page import report_html
    from equichain.report.report_file import NAME, write_report
    from equichain.storage.history import History

    if forms and not out:
        raise click.UsageError(f"{NAME} is kept for the whole program. With --form, give --out FILE.")
    require_suffix(out, ["html", "htm"])
    protect_inputs(out, *paths)
    history, state = History(paths.open_store()), None
    _ = history.snapshot  # an empty store is refused before anything is said of the plan
    try:
        state = paths.current_state()
    except (PlanError, DataError) as error:
        note(f"The drafts are the last run's, unchecked against the plan and files. {error}")
    if state and not state.recorded:
        note("Something has changed since the last run, and the report says so. `equichain status` says what.")
    path = out or paths.plan.with_name(NAME)
    write_report(path, report_html(history, state, forms))
    click.echo(f"Wrote {path}.")
