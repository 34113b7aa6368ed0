"""`equichain compare`."""

from pathlib import Path

import click

from equichain.cli.options import format_option, plan_option, store_option


@click.command("compare")
@click.argument("form")
@click.option("--method", "methods", multiple=True, help="A method to compare. Repeat it for more.")
@plan_option
@store_option
@format_option
def command(form: str, methods: tuple[str, ...], plan_path: Path, store_url: str | None, output_format: str) -> None:
    """Set other methods beside a form's chosen one.

    Each takes the place of the form's own links. `difference` is that conversion minus the chosen one, and `se`
    is the difference's standard error.
    """
    from equichain.cli.analysis import program_for, show
    from equichain.cli.output import note
    from equichain.program.comparison import compare

    program = program_for(plan_path, store_url, form)
    comparison = compare(program, form, methods)
    for reason in comparison.undefined.values():
        note(reason)
    chosen = " and ".join(link.method + f" ({link.shrink})" * bool(link.shrink) for link in program.plan.links_of[form])
    show(f"Form {form}: each method minus the chosen {chosen}.", comparison.columns, output_format)
