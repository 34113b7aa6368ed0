"""`equichain rescore`."""

import datetime
from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("rescore")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--from", "start", type=int, metavar="N", help="The earlier version.  [default: the one before --to]")
@click.option("--to", "end", metavar="N|draft", help="The later version.  [default: the newest, draft or not]")
@click.option("--form", help="The form that these examinees took.  [default: that of the file's administration]")
@click.option("--administration", metavar="NAME", help="Read the file as this one's, and use the cuts of its date.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="Use the cuts in force on this date.")
@program_options
@table_options
def command(
    file: Path,
    start: int | None,
    end: str | None,
    form: str | None,
    administration: str | None,
    date: datetime.datetime | None,
    paths: ProgramPaths,
    output_format: str | None,
    out: Path | None,
) -> None:
    """List each candidate whose score or decision differs between two versions.

    Each version scores FILE by its own key and table. This reports no scores, so nothing is logged.
    """
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import note, table_bytes, write_result
    from equichain.publishing.rescoring import rescore
    from equichain.report.words import counted

    if end not in (None, "draft") and not str(end).isdecimal():
        raise click.UsageError("--to must be a version's number, or draft.")
    protect_inputs(out, *paths, file)
    output_format, number = table_format(output_format, out), int(end) if end and end != "draft" else None
    found = rescore(paths.current_state(), file, start, number, form, administration, date.date() if date else None)
    before, after = found.before, found.after
    if end == "draft" and after.version:
        raise click.UsageError(f"Form {after.form} has no draft. Its newest conversion is --to {after.version}.")
    write_result(table_bytes(found.columns, output_format, after.form), out)
    for doubt in found.doubts:
        note(f"Warning: {doubt}")
    later = f"version {after.version}" if after.version else "the draft"
    note(
        f"From version {before.version} to {later} of form {after.form}, a score or decision changes for "
        f"{len(found.columns['row']):,} of {counted(len(after.rows), 'examinee')}, and a decision for "
        f"{found.decisions_changed:,}."
    )
