"""`equichain drift`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options


@click.command("drift")
@click.argument("form")
@click.option("--link", "number", type=int, default=2, show_default=True, help="The link to set against the first.")
@program_options
@format_option
def command(form: str, number: int, paths: ProgramPaths, output_format: str) -> None:
    """Show how far a double-linked form's routes disagree."""
    from equichain.cli.analysis import program_for, show
    from equichain.program.comparison import route_difference

    drift, gap = route_difference(program_for(paths, form), form, number)
    title = (
        f"Form {form}: the route through {gap.first} minus that through {gap.second}. Test that all its routes "
        f"agree: statistic {drift.statistic:.2f} on {drift.freedom} degrees of freedom, p = {drift.p_value:.3g}."
    )
    show(title, gap.columns, output_format)
