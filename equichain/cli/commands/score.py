"""`equichain score`."""

import datetime
from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("score")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--form", required=True, help="The form that these examinees took.")
@click.option("--version", "number", type=int, metavar="N", help="This publication, even if it is held or superseded.")
@click.option("--administration", metavar="NAME", help="Read the file as this one's, and use the cuts of its date.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="Use the cuts in force on this date.")
@click.option("--override", is_flag=True, help="Score a file that looks like another form's, or wrongly keyed.")
@click.option("--reason", help="Why. Needed with --override, and kept in the log.")
@program_options
@table_options
def command(
    file: Path,
    form: str,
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
    from equichain.cli.score_output import score_chunks
    from equichain.publishing.scoring import record_scoring, score
    from equichain.publishing.signing import signature
    from equichain.report.words import counted

    if override and reason is None:
        raise click.UsageError("--override needs a --reason, which goes in the log.")
    reason = None if reason is None else signature("--reason", reason)
    protect_inputs(out, *paths, file)
    output_format, state = table_format(output_format, out), paths.current_state()
    scores = score(state, file, form, number, administration, date.date() if date else None, override=override)
    write_result(score_chunks(scores, output_format), out, lambda: record_scoring(state.store, scores, reason))
    unscored = len(scores.rows) - scores.scored
    others = f" No score was given in {counted(unscored, 'row')}: the column `excluded` says why." * bool(unscored)
    note(f"Scored {counted(scores.scored, 'examinee')} with version {scores.version} of form {form}.{others}")
