"""`equichain score`."""

import datetime
from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("score")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--form", help="The form that these examinees took.  [default: that of the file's administration]")
@click.option("--version", "number", type=int, metavar="N", help="This publication, even if it is held or superseded.")
@click.option("--administration", metavar="NAME", help="Read the file as this one's, and use the cuts of its date.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="Use the cuts in force on this date.")
@click.option("--override", is_flag=True, help="Score a file that looks like another form's, or wrongly keyed.")
@click.option("--reason", help="Why. Needed with --override, and kept in the log.")
@program_options
@table_options
def command(
    file: Path,
    form: str | None,
    number: int | None,
    administration: str | None,
    date: datetime.datetime | None,
    override: bool,
    reason: str | None,
    paths: ProgramPaths,
    output_format: str | None,
    out: Path | None,
) -> None:
    """Apply a published conversion to a file of examinees.

    The file is checked before anything is written. The output names the version, and so does the log. Ids go to the
    output and nowhere else.
    """
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import note, write_result
    from equichain.cli.score_output import logged_output, score_chunks
    from equichain.publishing.score_log import record_scoring
    from equichain.publishing.scoring import score
    from equichain.publishing.signing import signature
    from equichain.report.words import counted

    if override and reason is None:
        raise click.UsageError("--override needs a --reason, which goes in the log.")
    reason = None if reason is None else signature("--reason", reason)
    protect_inputs(out, *paths, file)
    output_format, state = table_format(output_format, out), paths.current_state()
    scores = score(state, file, form, number, administration, date.date() if date else None, override=override)
    output = logged_output(scores, output_format)
    chunks = output if output.format == output_format else score_chunks(scores, output_format)
    write_result(chunks, out, lambda: record_scoring(state.store, scores, output, reason))
    unscored = len(scores.rows) - scores.scored
    others = f" No score was given in {counted(unscored, 'row')}: the column `excluded` says why." * bool(unscored)
    superseded = ", which has been superseded" * (scores.version != state.history.publications[scores.form].version)
    used = f"version {scores.version} of form {scores.form}{superseded}"
    note(f"Scored {counted(scores.scored, 'examinee')} with {used}.{others}")
