"""The report's figures, from Python."""

from collections.abc import Iterable
from os import PathLike, fspath
from typing import TYPE_CHECKING

from equichain.report import matplotlib_import  # noqa: F401

# isort: split
from matplotlib.figure import Figure

from equichain.errors import PlanError
from equichain.program.bank_checks import check_against_bank
from equichain.program.plan_tables import Tables
from equichain.program.post_equating import PostEquating
from equichain.report import drawing
from equichain.report.bank_charts import bank_curves, post_equating_charts
from equichain.report.charts import Chart
from equichain.report.form_charts import conversion_chart, cut_chart, form_charts
from equichain.report.form_views import (
    FormView,
    ProgramView,
    evaluated_form,
    evaluated_program,
    last_post_equatings,
    own_data,
    stored_form,
    stored_program,
)
from equichain.report.link_charts import link_charts
from equichain.report.program_charts import plan_chart, program_charts
from equichain.schemas.plan import Plan
from equichain.storage.history import History
from equichain.storage.store import Store
from equichain.storage.versions import Version

if TYPE_CHECKING:
    from equichain.api.results import Results


def figures(source: "Results | str | PathLike[str]" = "store", form: str | None = None) -> dict[str, Figure]:
    """The program's figures, or one form's, as matplotlib figures by name.

    `source` is what `equichain.evaluate` returned, or a store's path or URL. From a store, a form's figures are
    those of its publication in force, or else of its draft.
    """
    if isinstance(source, str | PathLike):
        history = History(Store(fspath(source)))
        charts = _of_program(stored_program(history)) if form is None else _of_stored_form(history, form)
    else:
        charts = _of_program(evaluated_program(source)) if form is None else _of_evaluated_form(source, form)
    return {name: drawing.figure(chart) for name, chart in charts.items()}


def main_plot_svg(version: Version) -> str:
    """Equated minus raw score for a stored conversion, as an SVG image with its title and legend."""
    chart = conversion_chart(stored_form(version, {}))
    return drawing.svg_text(drawing.figure(chart), chart.title)


def _of_stored_form(history: History, form: str) -> dict[str, Chart]:
    history.require_form(form)
    if not (version := history.current(form)):
        raise PlanError(
            f"Form {form} is waiting for {', '.join(history.snapshot.waiting[form])}, so it has no figures."
        )
    view, plan, tables = stored_form(version, own_data(history, version)), version.inputs.plan, version.inputs.tables
    if not (tables and plan.forms[view.name].pre_equated):
        return _of_form(view)
    checked = (step.result for step in last_post_equatings(history, view.name).values())
    return _of_form(view) | _of_bank(view, plan, tables.tables, checked)


def _of_evaluated_form(results: "Results", form: str) -> dict[str, Chart]:
    view, plan, program = evaluated_form(results, form), results.plan, results.program
    if not plan.forms[view.name].pre_equated:
        return _of_form(view)
    checked = (check_against_bank(program, name, results.details[name])[0] for name in view.frequencies)
    return _of_form(view) | _of_bank(view, plan, program.tables, checked)


def _of_bank(view: FormView, plan: Plan, tables: Tables, checked: Iterable[PostEquating | None]) -> dict[str, Chart]:
    """`checked` has each administration against the bank, or None where its data allow no check."""
    charts = bank_curves(view, plan, tables)
    for result in filter(None, checked):
        own = post_equating_charts(result, view.base)
        charts |= {f"{name}: {result.administration}": chart for name, chart in own.items()}
    return charts


def _of_program(program: ProgramView) -> dict[str, Chart]:
    return {"plan": plan_chart(program)} | program_charts(program)


def _of_form(view: FormView) -> dict[str, Chart]:
    charts, links = form_charts(view), view.result.links
    charts |= {f"cut: {focal.cut}": chart for focal in view.focal_scores if (chart := cut_chart(view, focal))}
    for label in links:
        own = link_charts(view, label)
        charts |= {f"{name}: {label}" if len(links) > 1 else name: chart for name, chart in own.items()}
    return charts
