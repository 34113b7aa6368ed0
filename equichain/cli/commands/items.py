"""`equichain items`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("items")
@click.argument("administration")
@program_options
@table_options
def command(administration: str, paths: ProgramPaths, output_format: str | None, out: Path | None) -> None:
    """Print an administration's item analysis. It shows the keys."""
    from equichain.cli.technical_report import write_table

    write_table("Items", lambda report: report.tables.items(), administration, paths, output_format, out)
