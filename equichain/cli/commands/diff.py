"""`equichain diff`."""

from dataclasses import asdict

import click

from equichain.cli.options import ProgramPaths, format_option, program_options


@click.command("diff")
@click.argument("form", required=False)
@click.option("--from", "start", type=int, metavar="N", help="The version of FORM to start from.")
@click.option("--to", "end", type=int, metavar="N", help="The version to compare it with.  [default: the newest]")
@program_options
@format_option
def command(form: str | None, start: int | None, end: int | None, paths: ProgramPaths, output_format: str) -> None:
    """Show what changed in inputs, reported scores and pass decisions.

    With no FORM, it covers every form that is held because the past has changed. With one, it compares that form's
    newest conversion with the one before. csv has a row for each score that moves, and json has everything.
    """
    from equichain.cli.output import print_json, print_table
    from equichain.cli.sign_off_text import change_lines, move_columns
    from equichain.publishing.compared_versions import cut_moves, held_changes, latest_change

    if not form and (start, end) != (None, None):
        raise click.UsageError("--from and --to need a FORM.")
    if start is not None and start == end:
        raise click.UsageError("--from and --to name the same version.")
    state = paths.current_state()
    changes = latest_change(state, form, start, end) if form else held_changes(state)
    if form and (start, end) == (None, None) and state.recorded:
        changes += [each for each in cut_moves(state) if each.form == form]
    if output_format == "json":
        print_json([asdict(each) for each in changes])
    elif output_format == "csv":
        print_table(move_columns(changes), "csv")
    elif changes:
        click.echo("\n\n".join("\n".join(change_lines(each, every_move=bool(form))) for each in changes))
    else:
        click.echo(f"Form {form} has had one conversion only." if form else "No published form's past has changed.")
