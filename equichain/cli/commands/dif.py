"""`equichain dif`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("dif")
@click.argument("administration")
@program_options
@table_options
def command(administration: str, paths: ProgramPaths, output_format: str | None, out: Path | None) -> None:
    """Print each item's differential functioning between the plan's subgroups."""
    from equichain.cli.technical_report import write_table

    write_table("DIF", lambda report: report.tables.dif(), administration, paths, output_format, out)
