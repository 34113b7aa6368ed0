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
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import table_bytes, write_result
    from equichain.cli.technical_report import TechnicalReport

    protect_inputs(out, *paths)
    output_format = table_format(output_format, out)
    table = TechnicalReport(paths.open_project(), administration).tables.dif()
    write_result(table_bytes(table, output_format, "DIF"), out)
