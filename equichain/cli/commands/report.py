"""`equichain report`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options
from equichain.cli.report_refresh import correct_report
from equichain.report import NAME


@click.command("report")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write, with every form's figures.  [default: report.html beside the plan]",
)
@click.option("--form", "forms", multiple=True, metavar="FORM", help="Give only this form a section. May be repeated.")
@program_options
def command(out: Path | None, forms: tuple[str, ...], paths: ProgramPaths) -> None:
    """Write the report: one HTML file that works offline and prints well.

    It shows what is in the store, and marks the drafts that the plan or files have since outdated.
    """
    from equichain.cli.out_files import protect_inputs, require_suffix
    from equichain.cli.output import note
    from equichain.report.page import report_html
    from equichain.report.plan_check import check_plan, location_options
    from equichain.report.report_file import write_report
    from equichain.storage.history import History

    if forms and not out:
        raise click.UsageError(f"{NAME} is kept for the whole program. With --form, give --out FILE.")
    require_suffix(out, ["html", "htm"])
    protect_inputs(out, *paths)
    history = History(paths.open_store())
    _ = history.snapshot  # an empty store is refused before anything is said of the plan
    options = location_options(paths.plan, history.store)
    check = check_plan(paths.current_state, options)
    if check.failure:
        note(f"The drafts are the last run's, unchecked, and the report says so. {check.failure}")
    elif check.behind:
        note("Something has changed since the last run, and the report says so. `equichain status` says what.")
    path = out or paths.plan.with_name(NAME)
    write_report(
        path, report_html(check.state.history if check.state else history, check, forms, all_figures=bool(out))
    )
    if out and (check.failure or check.behind):
        correct_report(paths)
    click.echo(f"Wrote {path}.")
