"""`equichain reliability`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("reliability")
@click.argument("administration")
@click.option("--reliability", "given", type=float, help="An estimate to use in place of alpha, as totals alone need.")
@program_options
@table_options
def command(
    administration: str, given: float | None, paths: ProgramPaths, output_format: str | None, out: Path | None
) -> None:
    """Print an administration's reliability, and the consistency and accuracy of each cut."""
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import table_bytes, write_result
    from equichain.cli.technical_report import TechnicalReport

    protect_inputs(out, *paths)
    output_format = table_format(output_format, out)
    table = TechnicalReport(paths.open_project(), administration).reliability(given)
    write_result(table_bytes(table, output_format, "Reliability"), out)
