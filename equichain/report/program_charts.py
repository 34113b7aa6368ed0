"""The figures of a whole program."""

import numpy as np

from equichain.equating.scales import Array
from equichain.report import plan_graph
from equichain.report.charts import (
    Axis,
    Band,
    Chart,
    Line,
    Mark,
    Note,
    Points,
    Range,
    broken,
    cells,
    covering,
    from_zero,
    shortened,
    spaced,
)
from equichain.report.control_limits import FEWEST
from equichain.report.form_views import ProgramView
from equichain.report.style import BLUE, DASHED, FAINT, GREEN, MUTED, ORANGE
from equichain.report.trends import Trend, trends

_STATES = {"published": (GREEN, "o", False), "draft": (BLUE, "o", True), "held": (ORANGE, "D", False)}


def program_charts(program: ProgramView) -> dict[str, Chart]:
    charts = {}
    cuts: list[str | None] = [focal.cut for view in program.in_order for focal in view.focal_scores if focal.cut]
    for cut in dict.fromkeys(cuts or [None]):
        if chart := _errors(program, cut):
            charts[f"errors: {cut}" if cut else "errors"] = chart
    return {f"pass rates: {one.cut}" if one.cut else "means": _trend(one) for one in trends(program)} | charts


def graph_rows(program: ProgramView) -> list[plan_graph.GraphRow]:
    return plan_graph.lay_out(dict(reversed(program.references.items())))


def plan_chart(program: ProgramView) -> Chart:
    """The graph that the report sets beside its list of forms."""
    rows, pieces = graph_rows(program), list[tuple[Range, Range]]()
    for place, row in enumerate(rows):
        pieces += [((lane, row.lane), (0.5 - place, -place)) for lane in row.arriving]
        pieces += [((row.lane, lane), (-place, -0.5 - place)) for lane in row.leaving]
        pieces += [((lane, lane), (0.5 - place, -0.5 - place)) for lane in row.passing]
    marks: list[Mark] = [Line(broken(x for x, _ in pieces), broken(y for _, y in pieces), color=FAINT)]
    lanes = plan_graph.lane_count(rows)
    for place, row in enumerate(rows):
        state = program.states[row.form]
        color, marker, hollow = _STATES.get(state, (MUTED, "s", True))
        marks.append(Points([row.lane], [-place], "", color, marker, 7, hollow))
        marks.append(Note(lanes, -place, f"{shortened(row.form, 20)}  ({state})"))
    x, y = Axis("", (-0.5, max(16, 3 * lanes)), {}), Axis("", (0.5 - len(rows), 0.5), {})
    return Chart("Linking plan, newest form first", "", x, y, marks, 44 + 20 * len(rows))


def _errors(program: ProgramView, cut: str | None) -> Chart | None:
    by_form = {view.name: focal for view in program.in_order for focal in view.focal_scores if focal.cut == cut}
    names = ("se", "se_delta", "se_independent")
    se, delta, independent = (np.array([focal.cells[name] for focal in by_form.values()]) for name in names)
    if not (se > 0).any():
        return None
    independent = np.where(np.isnan(se), np.nan, independent)
    place = {form: number for number, form in enumerate(by_form)}
    edges = [
        [place[other], place[form]] for form in by_form for other in program.references[form][:1] if other in place
    ]
    x, size = np.arange(len(by_form)), _size(len(by_form))
    corrected = np.abs(delta - se) > 0.03 * se
    marks: list[Mark] = [
        Line(broken(edges), broken(independent[edge] for edge in edges), "", ORANGE, DASHED, 1),
        Line(broken(edges), broken(se[edge] for edge in edges), width=1.2),
        Points(x, independent, "If the links were independent", ORANGE, "s", size, hollow=True),
    ]
    if corrected.any():
        marks.append(Points(x[corrected], delta[corrected], "Delta method alone", MUTED, "x", size))
    marks.append(Points(x, se, "Standard error", size=size))
    return Chart(
        f"Error at the cut “{cut}” along the chain" if cut else "Error at the mean along the chain",
        "Lines follow each form's first link. One sample often serves two links, so taking the links as independent "
        "misstates the error. That comparison has no small-sample corrections, and no error from the common items.",
        Axis("Form, oldest first", (-0.5, len(by_form) - 0.5), spaced(list(by_form))),
        Axis("Standard error, in points", from_zero(se, delta, independent)),
        marks,
    )


def _trend(trend: Trend) -> Chart:
    control, unit = trend.control, 100 if trend.cut else 1
    x, values, outside = np.arange(len(control.values)), unit * control.values, control.outside
    centre, lower, upper = (np.repeat(unit * each, 2) for each in (control.centre, control.lower, control.upper))
    limited, size = np.isfinite(lower).any(), _size(len(x))
    marks: list[Mark] = [Band(cells(x, 1), lower, upper, "Control limits", FAINT, 0.3)] if limited else []
    marks.append(Line(cells(x, 1), centre, "All examinees", MUTED, DASHED, 0.9))
    marks += [Line(x, values, width=1), Points(x[~outside], values[~outside], "Administration", size=size)]
    if outside.any():
        marks.append(Points(x[outside], values[outside], "Outside the limits", ORANGE, "D", 6))
    caption = "The limits are wider for smaller groups. Beyond them, look for a change in the group or in the link."
    return Chart(
        f"{trend.what} over time",
        caption if limited else f"Control limits need at least {FEWEST} administrations, and some variation.",
        Axis("Administration, in order of date", (-0.5, len(x) - 0.5), _dates(trend)),
        Axis("Examinees, %" if trend.cut else trend.what, _limits(values, lower, upper, bool(trend.cut))),
        marks,
    )


def _dates(trend: Trend) -> dict[float, str]:
    months = spaced([f"{date:%b %Y}" for date in trend.dates])
    return months if len(set(months.values())) == len(months) else spaced([str(date) for date in trend.dates])


def _limits(values: Array, lower: Array, upper: Array, percent: bool) -> Range:
    low, high = covering(values, lower, upper, margin=0.08 if np.isfinite(lower).any() else 1.0)
    return (max(low, 0), min(high, 100)) if percent else (low, high)


def _size(count: int) -> float:
    return 4.5 if count <= 25 else 3 if count <= 70 else 1.5
