"""`equichain workbook`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options


@click.command("workbook")
@click.argument("administration")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The .xlsx file to write.")
@click.option("--reliability", "given", type=float, help="An estimate to use in place of alpha, as totals alone need.")
@program_options
def command(administration: str, out: Path, given: float | None, paths: ProgramPaths) -> None:
    """Write an administration's technical tables as one workbook. It shows the keys."""
    from equichain.cli.out_files import protect_inputs, require_suffix
    from equichain.cli.output import note, write_result
    from equichain.cli.spreadsheets import workbook_bytes
    from equichain.cli.technical_report import TechnicalReport

    protect_inputs(out, *paths)
    require_suffix(out, ["xlsx"])
    sheets = TechnicalReport(paths.open_project(), administration).sheets(given)
    write_result(workbook_bytes(sheets), out)
    note(f"Wrote {out}, with the sheets {', '.join(sheets)}.")
