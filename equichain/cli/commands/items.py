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
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import table_bytes, write_result
    from equichain.cli.technical_report import TechnicalReport

    protect_inputs(out, *paths)
    output_format = table_format(output_format, out)
    table = TechnicalReport(paths.open_project(), administration).tables.items()
    write_result(table_bytes(table, output_format, "Items"), out)
