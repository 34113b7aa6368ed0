"""`equichain compare`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options
from equichain.cli.report_refresh import keeps_report_true


@click.command("compare")
@click.argument("form")
@click.option("--method", "methods", multiple=True, help="A method to compare. Repeat it for more.")
@program_options
@format_option
@keeps_report_true
def command(form: str, methods: tuple[str, ...], paths: ProgramPaths, output_format: str) -> None:
    """Set other methods beside a form's chosen one.

    Each takes the place of the form's own links. `difference` is that conversion minus the chosen one, and `se`
    is the difference's standard error.
    """
    from equichain.cli.analysis import program_for, show
    from equichain.cli.output import note
    from equichain.program.comparison import compare
    from equichain.report import words

    program = program_for(paths, form)
    comparison = compare(program, form, methods)
    for reason in comparison.undefined.values():
        note(reason)
    chosen = words.methods(program.plan.links_of[form], " and ")
    show(f"Form {form}: each method minus the chosen {chosen}.", comparison.columns, output_format)
