"""`equichain compare`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from equichain.cli.options import ProgramPaths, format_option, program_options

if TYPE_CHECKING:
    from equichain.equating.irt.items import IrtModel


@click.command("compare")
@click.argument("form")
@click.option("--method", "methods", multiple=True, help="A method to compare. Repeat it for more.")
@click.option(
    "--model",
    metavar="[rasch|2pl|3pl]",
    help="For an IRT method. The link's own unless given, or else 2pl.",
)
@program_options
@format_option
def command(
    form: str, methods: tuple[str, ...], model: "IrtModel | None", paths: ProgramPaths, output_format: str
) -> None:
    """Set other methods beside a form's chosen one.

    Each takes the place of the form's own links. `difference` is that conversion minus the chosen one, and `se`
    is the difference's standard error. Raw cuts and pass rates are those of the form's latest administration.
    """
    from equichain.cli.analysis import results_for, show, state_for
    from equichain.cli.output import note
    from equichain.cli.sign_off_text import method_cut_lines
    from equichain.program.form_results import FormResults
    from equichain.program.method_cuts import comparison_columns, method_cuts
    from equichain.report import words

    results = results_for(state := state_for(paths, form), form)
    comparison, plan = results.compared_with(methods, model), results.program.plan
    for reason in comparison.undefined.values():
        note(reason)
    chosen = words.methods(plan.links_of[form], " and ")
    own: FormResults = results
    if not state.steps and state.status.scale_for_cuts(form) != plan.scale_of(form):
        # A form that is kept on an earlier reported scale goes by the cuts that it was signed with.
        signed = state.history.published(form)
        own, plan = replace(signed, cuts=state.cuts.get(form)), signed.inputs.plan
    cuts, columns = method_cuts(plan, own, comparison, results.frequencies), comparison.columns
    if cuts and (given := cuts[0].chosen.administration) in state.held_administrations.reasons:
        note(f"{given} is held, so its pass rates may be wrong. `equichain status` says why.")
    if output_format != "text":
        columns = comparison_columns(plan, own, comparison, cuts)
    elif cuts:
        click.echo("\n".join(method_cut_lines(cuts, chosen)))
    show(f"Form {form}: each method minus the chosen {chosen}.", columns, output_format)
