"""`equichain override`."""

import click

from equichain.cli.options import ProgramPaths, program_options


@click.command("override")
@click.argument("administration")
@click.option("--by", required=True, metavar="NAME", help="Who decides.")
@click.option("--reason", required=True, help="Why its data are sound all the same.")
@program_options
def command(administration: str, by: str, reason: str, paths: ProgramPaths) -> None:
    """Let a held administration be scored and pooled.

    The decision goes in the log, and lapses if the administration's totals change.
    """
    from equichain.cli.output import paragraph
    from equichain.publishing.overriding import override

    reasons = override(paths.current_state(), administration, by, reason)
    click.echo(paragraph(f"{administration} is no longer held for this: {' '.join(reasons)}", "", "  "))
    click.echo("Use `equichain run` to bring the drafts into line.")
