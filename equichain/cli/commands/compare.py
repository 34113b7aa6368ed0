"""`equichain compare`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options


@click.command("compare")
@click.argument("form")
@click.option("--method", "methods", multiple=True, help="A method to compare. Repeat it for more.")
@program_options
@format_option
def command(form: str, methods: tuple[str, ...], paths: ProgramPaths, output_format: str) -> None:
    """Set other methods beside a form's chosen one.

    Each takes the place of the form's own links. `difference` is that conversion minus the chosen one, and `se`
    is the difference's standard error. Raw cuts and pass rates are those of the form's latest administration.
    """
    from equichain.cli.analysis import results_for, show
    from equichain.cli.output import note
    from equichain.cli.sign_off_text import method_cut_lines
    from equichain.program.comparison import compare
    from equichain.program.method_cuts import comparison_columns, method_cuts
    from equichain.report import words

    results = results_for(paths, form)
    comparison, plan = compare(results.program, form, methods), results.program.plan
    for reason in comparison.undefined.values():
        note(reason)
    chosen = words.methods(plan.links_of[form], " and ")
    cuts, columns = method_cuts(plan, results, comparison, results.frequencies), comparison.columns
    if output_format != "text":
        columns = comparison_columns(plan, results, comparison, cuts)
    elif cuts:
        click.echo("\n".join(method_cut_lines(cuts, chosen)))
    show(f"Form {form}: each method minus the chosen {chosen}.", columns, output_format)
