"""`equichain score`."""

import datetime
from pathlib import Path

import click

from equichain.cli.options import plan_option, store_option, table_options


@click.command("score")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--form", required=True, help="The form that these examinees took.")
@click.option("--version", "number", type=int, metavar="N", help="This publication, even if it is held or superseded.")
@click.option("--administration", metavar="NAME", help="Read the file as this one's, and use the cuts of its date.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="Use the cuts in force on this date.")
@plan_option
@store_option
@table_options
def command(
    file: Path,
    form: str,
    number: int | None,
    administration: str | None,
    date: datetime.datetime | None,
    plan_path: Path,
    store_url: str | None,
    output_format: str | None,
    out: Path | None,
) -> None:
    """Apply a published conversion to a file of examinees.

    The output names the version, and so does the log. Ids go to the output and nowhere else.
    """
    from equichain.audit.scoring import score
    from equichain.cli.inputs import protect_inputs
    from equichain.cli.output import chosen_format, counted, note, table_bytes, write_result
    from equichain.steps.project import open_project

    protect_inputs(out, plan_path, store_url, file)
    output_format = chosen_format(output_format, out)
    columns = score(
        open_project(plan_path, store_url), file, form, number, administration, date.date() if date else None
    )
    write_result(table_bytes(columns, output_format, form), out)
    note(f"Scored {counted(len(columns['row']), 'examinee')} with version {columns['version'][0]} of form {form}.")
