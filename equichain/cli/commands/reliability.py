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
    from equichain.cli.technical_report import write_table

    write_table("Reliability", lambda report: report.reliability(given), administration, paths, output_format, out)
