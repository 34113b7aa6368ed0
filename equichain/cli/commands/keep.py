"""`equichain keep`."""

import click

from equichain.cli.options import ProgramPaths, program_options
from equichain.cli.report_refresh import refresh_report


@click.command("keep")
@click.argument("form", required=False)
@click.option("--by", required=True, metavar="NAME", help="Who decides.")
@click.option("--reason", required=True, help="Why.")
@click.option("--withdraw", "withdrawing", is_flag=True, help="Take an earlier decision to keep back.")
@program_options
def command(form: str | None, by: str, reason: str, withdrawing: bool, paths: ProgramPaths) -> None:
    """Keep published conversions and their stored data, though the past has changed.

    This sets aside the changes that hold FORM and the forms it rests on, or with no FORM all of them.
    """
    from equichain.cli.output import paragraph
    from equichain.flows.order import current_state
    from equichain.publishing.keeping import keep, withdraw
    from equichain.report.words import listed

    project = paths.open_project()
    if withdrawing:
        click.echo(f"Withdrew the decision to keep {listed(withdraw(project, form, by, reason))}.")
    else:
        for name, changes in keep(current_state(project), form, by, reason).items():
            click.echo(paragraph(f"Kept form {name} as published, setting this aside: {' '.join(changes)}", "", "  "))
    click.echo("Use `equichain run` to bring the drafts into line.")
    refresh_report(project)
