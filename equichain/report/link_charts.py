"""The figures of one link: its groups, its smoothing, its anchor items and its shrinkage."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from equichain.equating.estimates import Shrinkage
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.uncertainty.influences import LinkFit
from equichain.program.checks.form_checks import LinkChecks
from equichain.report.charts import Axis, Band, Chart, Line, Mark, Note, Points, broken, covering, from_zero, shortened
from equichain.report.difference_charts import among_examinees, difference_chart
from equichain.report.form_views import FormView
from equichain.report.irt_charts import irt_charts
from equichain.report.shrinkage_account import shrinkage_account
from equichain.report.style import BLUE, DASHED, DASHES, DOTTED, FAINT, INK, MUTED, ORANGE, SERIES
from equichain.report.words import listed
from equichain.schemas.links import Link

SMALL_GROUP = 200
BINS = 26
PRIORS_SHOWN = 30
ITEMS_NAMED = 8
Counts = tuple[ScoreScale, Array]


def link_charts(view: FormView, label: str) -> dict[str, Chart]:
    result = view.result
    link, fit = result.links[label], result.fits[label]
    checks = next(each for each in result.checks.links if each.link == label)
    shrinkage = next(route.shrinkage for route in result.estimate.routes if route.link == label)
    totals = [(side.scale, side.frequencies) for side in (fit.new, fit.reference)]
    charts = {
        "shrinkage": _shrinkage(view, fit, shrinkage) if shrinkage else None,
        "scores": _distributions("Total scores", "Raw score on each group's own form", link, totals),
        **dict(_anchor_charts(view, link)),
        "smoothing": _smoothing(fit),
        **irt_charts(view, label, checks),
        "delta plot": _delta_plot(checks),
        "subgroups": _subgroups(view, checks),
    }
    return {name: chart for name, chart in charts.items() if chart}


def _anchor_charts(view: FormView, link: Link) -> Iterator[tuple[str, Chart]]:
    for number, anchor in enumerate(link.anchors, 1):
        title = f"Scores on anchor {anchor}" if link.further_anchors else "Anchor scores"
        chart = _distributions(title, "Anchor score", link, _anchors(view, link, anchor))
        yield "anchor" + f" {number}" * (number > 1), chart


def _anchors(view: FormView, link: Link, anchor: str) -> list[Counts]:
    samples, counts = [view.result.samples[name] for name in link.administrations], []
    for side in (samples[: len(link.new)], samples[len(link.new) :]):
        group = Group.of(side, link.own("total"), link.own(anchor), link.kept)
        assert group.anchor_scale
        counts.append((group.anchor_scale, np.bincount(group.anchor, group.weights, group.anchor_scale.size)))
    return counts


def _distributions(title: str, label: str, link: Link, groups: list[Counts]) -> Chart:
    small = min(counts.sum() for _, counts in groups) < SMALL_GROUP
    width = -(-max(scale.size for scale, _ in groups) // BINS) if small else 1
    (x, new), (other_x, reference) = (_steps(scale, counts, width) for scale, counts in groups)
    sizes = [int(counts.sum()) for _, counts in groups]
    marks: list[Mark] = [
        Band(other_x, 0 * reference, reference, f"{listed(link.reference, 2)} (n = {sizes[1]:,})", FAINT, 0.55),
        Line(x, new, f"{listed(link.new, 2)} (n = {sizes[0]:,})", width=1.3),
    ]
    caption = f"Scores are averaged in bins of {width}. " * (width > 1)
    caption += "Confidential: in a small group, a step can be one person's score." * bool(small)
    x_axis = Axis(label, covering(x, other_x, margin=0))
    return Chart(title, caption, x_axis, Axis("Examinees per point, %", from_zero(new, reference)), marks)


def _steps(scale: ScoreScale, counts: Array, width: int) -> tuple[Array, Array]:
    """The outline of a histogram, in percent of the group per point."""
    edges = np.append(np.arange(0, scale.size, width), scale.size)
    heights = 100 * np.add.reduceat(counts, edges[:-1]) / (np.diff(edges) * scale.step * counts.sum())
    return np.repeat(scale.min + (edges - 0.5) * scale.step, 2)[1:-1], np.repeat(heights, 2)


def _smoothing(fit: LinkFit) -> Chart | None:
    marks, heights = list[Mark](), []
    for side, role, color, dashes in ((fit.reference, "Reference", ORANGE, DASHED), (fit.new, "New", BLUE, ())):
        if side.fitted is not None:
            x, unit = side.scale.points, 100 / (side.n * side.scale.step)
            observed, fitted = unit * side.frequencies, unit * side.fitted
            marks.append(Points(x, observed, f"{role}, observed", color, size=2, hollow=bool(dashes)))
            marks.append(Line(x, fitted, f"{role}, smoothed", color, dashes))
            heights += [observed, fitted]
    if not marks:
        return None
    x_axis = Axis("Raw score on each group's own form", covering(fit.new.scale.points, fit.reference.scale.points))
    caption = "The dots should scatter evenly about their curve. Confidential: a low dot can be one person."
    return Chart("Smoothing fit", caption, x_axis, Axis("Examinees per point, %", from_zero(*heights)), marks)


def _delta_plot(checks: LinkChecks) -> Chart | None:
    if not (plot := checks.delta_plot):
        return None
    x, y, far = plot.reference, plot.new, plot.flagged
    limits = covering(x, y, margin=0.12)
    marks: list[Mark] = [
        Line(limits, plot.intercept + plot.slope * np.array(limits), "Major axis", MUTED, width=0.9),
        Points(x[~far], y[~far], "Anchor item", size=4),
    ]
    if far.any():
        marks.append(Points(x[far], y[far], "Drifting item", ORANGE, "D", 5.5))
    named, gap = list[int](), (limits[1] - limits[0]) / 16
    for item in sorted(np.flatnonzero(far).tolist(), key=lambda item: -abs(plot.distance[item]))[:ITEMS_NAMED]:
        if all(abs(y[item] - y[other]) > gap or abs(x[item] - x[other]) > 4 * gap for other in named):
            across = (x[item] - limits[0]) / (limits[1] - limits[0])
            side = -1 if across > (0.3 if plot.distance[item] > 0 else 0.7) else 1  # away from the line, given room
            align = "right" if side < 0 else "left"
            marks.append(Note(x[item] + side * gap / 3, y[item], shortened(plot.items[item], 10), align, ORANGE))
            named.append(item)
    caption = "Each anchor item's difficulty in both groups. An item far above the line has become harder."
    x_axis, y_axis = (Axis(f"Delta in the {group} group", limits) for group in ("reference", "new"))
    return Chart("Delta plot", caption, x_axis, y_axis, marks)


def _shrinkage(view: FormView, fit: LinkFit, shrinkage: Shrinkage) -> Chart:
    raw, priors = fit.curve.scale.points, list(shrinkage.priors.values())[-PRIORS_SHOWN:]
    own, target, result = (curve.table - raw for curve in (fit.curve, shrinkage.target, shrinkage.curve))
    label = "Each prior" if len(priors) == len(shrinkage.priors) else f"The last {len(priors)} priors"
    others = Line(broken(raw for _ in priors), broken(prior - raw for prior in priors), label, FAINT, width=0.7)
    marks = [
        *([others] if priors else []),
        Line(raw, target, "Target", INK, DOTTED),
        Line(raw, own, "Its own data", ORANGE, DASHED),
        Line(raw, result, "Result", width=2),
    ]
    row = next((focal.row for focal in view.focal_scores if focal.cut), None)
    caption = shrinkage_account(fit, shrinkage, row)
    shown = [among_examinees(view, own, target, result, *(prior - raw for prior in priors))]
    return difference_chart(view, f"Shrinkage ({shrinkage.kind})", caption, "Linked − raw, in points", marks, shown)


def _subgroups(view: FormView, checks: LinkChecks) -> Chart | None:
    if not checks.subgroups:
        return None
    marks = [
        Line(one.raw, one.difference, f"{one.column} = {one.label} (n = {one.new_n:,})", color, dashes)
        for one, color, dashes in zip(checks.subgroups, cycle(SERIES), cycle(DASHES))
    ]
    shown = [among_examinees(view, *(one.difference for one in checks.subgroups))]
    caption = "The link as each subgroup alone would give it. The findings weigh this against sampling error."
    return difference_chart(view, "Subgroups", caption, "Subgroup − everyone, in points", marks[::-1], shown)
