"""`equichain regenerate`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options


@click.command("regenerate")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--id", "candidate", metavar="ID", help="Show this candidate's row of each output.")
@click.option("--entry", "number", type=int, metavar="N", help="Only the scoring with this number in the log.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the output again, to this file.")
@program_options
def command(file: Path, candidate: str | None, number: int | None, out: Path | None, paths: ProgramPaths) -> None:
    """Make a file's reported scores again, and check them against the log.

    It needs only FILE, as it was when it was scored, and the store. The exit status is 4 if an output differs.
    """
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import paragraph, text_table, write_result
    from equichain.cli.score_output import logged_output, score_chunks
    from equichain.cli.sign_off_text import entry_summary
    from equichain.errors import DataError, StoreError
    from equichain.publishing.score_log import regenerable, regenerated
    from equichain.readers.source_files import file_bytes
    from equichain.storage.history import History

    protect_inputs(out, *paths, file)
    out_format, history, content = table_format(None, out), History(paths.open_store()), file_bytes(Path(), str(file))
    entries, differing = regenerable(history, file, content, number), []
    if out and len({entry.details["output"]["sha256"] for entry in entries}) > 1:
        numbers = ", ".join(str(entry.number) for entry in entries)
        raise click.UsageError(f"{file} was scored in log entries {numbers}. Say which to write, with --entry.")
    for entry in entries:
        scores, logged = regenerated(history, entry, file, content), entry.details["output"]
        row = None if candidate is None else scores.of_candidate(candidate)
        if row is not None and not len(row["row"]):
            raise DataError(f"{file}: has no such id. Give it as the file has it, with any leading zeros.")
        if not (same := logged_output(scores, logged["format"]).digest() == logged["sha256"]):
            differing.append(str(entry.number))
        verdict = f"The output {'matches' if same else 'DOES NOT match'} the logged SHA-256, {logged['sha256']}."
        click.echo(paragraph(f"Entry {entry.number}, {entry.at}: {entry_summary(entry)}. {verdict}", "", "  "))
        if row:
            click.echo(text_table(row, "  "))
    if differing:
        raise StoreError(
            f"The output of log entry {', '.join(differing)} was not regenerated. Use `equichain verify`, and try the "
            "version of Equichain that scored it."
        )
    if out:
        write_result(score_chunks(scores, out_format), out)
