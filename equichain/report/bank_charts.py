"""The figures of a pre-equated form, from the bank's stored parameters and its administrations' stored checks."""

from dataclasses import replace

import numpy as np

from equichain.equating.irt.true_scores import true_score_abilities
from equichain.program.plan_tables import Tables
from equichain.program.post_equating import PostEquating
from equichain.report.charts import Axis, Band, Chart, Line, Mark, Points, broken, covering
from equichain.report.form_views import FormView
from equichain.report.irt_charts import ChartedForm, characteristic_chart, information_chart, item_labels
from equichain.report.style import FAINT, MUTED, ORANGE
from equichain.report.words import listed
from equichain.schemas.plan import Plan


def bank_curves(view: FormView, plan: Plan, tables: Tables) -> dict[str, Chart]:
    """The form's and its base form's characteristic curves and information, by the bank."""
    assert tables.bank
    forms = [
        ChartedForm(f"Form {name}", tables.bank.items.only(tables.form_items[name]), plan.forms[name].scale)
        for name in (view.name, view.base)
    ]
    by_row = true_score_abilities(forms[0].items)
    cuts = {focal.cut: float(by_row[focal.row]) for focal in view.focal_scores if focal.cut and focal.row is not None}
    middle = np.median(forms[0].items.difficulties)
    abilities = np.linspace(*covering([middle - 4, middle + 4], list(cuts.values()), margin=0.02), 81)
    charts = {
        "characteristic curves": characteristic_chart(forms, abilities, cuts, unscored=False),
        "information": information_chart(forms, abilities, cuts),
    }
    axis = Axis("Ability, on the bank's scale", (abilities[0], abilities[-1]))
    return {name: replace(chart, x=axis) for name, chart in charts.items()}


def post_equating_charts(result: PostEquating, base: str) -> dict[str, Chart]:
    """The tables' difference is drawn only if there is one."""
    charts = {"displacement": _displacement(result)}
    return charts | ({"post-equating": _difference(result, base)} if result.table["difference"].any() else {})


def _displacement(result: PostEquating) -> Chart:
    x, y, se, far = result.difficulty, result.displacement, result.displacement_se, result.displaced
    bars = np.clip([y - 2 * se, y + 2 * se], *covering(y, [-0.5, 0.5], margin=0.25))
    ends, limits = covering(x), covering(bars, [-0.5, 0.5])
    marks: list[Mark] = [
        Line(ends, [0, 0], color=MUTED, width=0.6),
        Line(broken(zip(x, x, strict=True)), broken(bars.T), "±2 standard errors", FAINT, width=1),
        Points(x[~far], y[~far], "Stable item", size=4),
    ]
    caption = "Above zero, an item was harder than the bank says. The stable items hold the scale."
    if names := result.displaced_items:
        marks += [
            Points(x[far], y[far], "Displaced item", ORANGE, "D", 5.5),
            *item_labels(names, x[far], y[far], ends, limits),
        ]
        caption += f" Displaced: {listed(names)}."
    x_axis, y_axis = Axis("Difficulty in the bank", ends), Axis("Displacement, in the bank's units", limits)
    return Chart("Displacement from the bank", caption, x_axis, y_axis, marks)


def _difference(result: PostEquating, base: str) -> Chart:
    raw, gap, se = (result.table[column] for column in ("raw", "difference", "se"))
    ends, low, high = covering(raw, margin=0.02), gap - 2 * se, gap + 2 * se
    marks: list[Mark] = [
        Line(ends, [0, 0], color=MUTED, width=0.6),
        Band(raw, low, high, "±2 standard errors"),
        Line(raw, gap, "Difference", width=2),
    ]
    x_axis = Axis(f"Raw score on form {result.form}", ends)
    y_axis = Axis(f"Raw points of form {base}", covering(low, high, [-0.5, 0.5]))
    caption = "Below zero, a raw score would be worth less by the post-equated table."
    return Chart("Post-equated minus pre-equated table", caption, x_axis, y_axis, marks)
