"""The figures of one form's conversion."""

from itertools import cycle

from equichain.equating.chain.advice import what_would_help
from equichain.equating.chain.conversions import Share
from equichain.report.charts import Axis, Band, Chart, Line, Mark, Note, Points, broken, covering, shortened
from equichain.report.difference_charts import among_examinees, difference_chart, raw_axis
from equichain.report.form_views import FocalScore, FormView
from equichain.report.style import BLUE, DASHED, DASHES, INK, MUTED, ORANGE, SERIES

SHARES_SHOWN = 6
NEIGHBOURS = 5


def conversion_chart(view: FormView) -> Chart:
    raw = view.columns["raw"]
    gap, low, high = (view.columns[name] - raw for name in ("equated", "lower", "upper"))
    marks: list[Mark] = [Band(raw, low, high, "95% interval")] if (high > low).any() else []
    caption = (
        "Above zero, a raw score on this form is worth more than the same score on the base form, "
        "as when a form is harder or shorter."
    )
    marks.append(Line(raw, gap, "Conversion", width=2))
    shown = [gap, among_examinees(view, low, high)]
    return difference_chart(view, "Equated minus raw score", caption, "Equated − raw, in points", marks, shown)


def cut_chart(view: FormView, focal: FocalScore) -> Chart | None:
    """The scores around a cut, each with its interval on the reported scale."""
    reporting, decision = view.result.reporting, focal.decision
    if not (reporting and decision) or focal.row is None:
        return None
    rows = slice(max(focal.row - NEIGHBOURS, 0), focal.row + NEIGHBOURS)
    raw, reported = view.columns["raw"][rows], view.columns["reported"][rows]
    low, high = (reporting.report(reporting.scale(view.columns[end][rows])[0]) for end in ("lower", "upper"))
    ends, reach = covering(raw), reported >= decision.score
    bars = Line(broken(zip(raw, raw, strict=True)), broken(zip(low, high, strict=True)), "95% interval", MUTED, width=1)
    marks: list[Mark] = [
        Line(ends, [decision.score] * 2, f"Cut: {decision.cut} at {decision.score:g}", INK, DASHED, 0.9),
        *([bars] if (high > low).any() else []),
        Points(raw[~reach], reported[~reach], "Falls short", ORANGE, size=6, hollow=True),
        Points(raw[reach], reported[reach], "Reaches the cut", BLUE, size=6),
    ]
    return Chart(
        "What each score near the cut reports",
        "Where a bar crosses the dashed line, equating error could have put that score on the other side.",
        Axis(raw_axis(view).label, ends, {score: f"{score:g}" for score in raw.tolist()[:: 1 + (raw % 1).any()]}),
        Axis("Reported score", covering(low, high, reported, [decision.score])),
        marks,
    )


def methods_chart(view: FormView) -> Chart | None:
    comparison = view.result.comparison
    if not (comparison and comparison.alternatives):
        return None
    styles = zip(comparison.alternatives, cycle(SERIES), cycle(DASHES))
    marks = [Line(comparison.raw, other.difference, other.method, color, dashes) for other, color, dashes in styles]
    shown = among_examinees(view, *(other.difference for other in comparison.alternatives))
    caption = "Each takes the place of this form's own links, unshrunk. Inside the band, the choice hardly matters."
    return difference_chart(view, "Other methods", caption, "Other − chosen, in points", marks[::-1], [shown])


def routes_chart(view: FormView) -> Chart | None:
    if not (drift := view.result.drift):
        return None
    marks, shown = list[Mark](), []
    for pair, color, dashes in zip(drift.differences, cycle(SERIES), cycle(DASHES)):
        low, high = pair.difference - 2 * pair.se, pair.difference + 2 * pair.se
        marks.append(Band(pair.raw, low, high, "" if marks else "±2 standard errors", color))
        marks.append(Line(pair.raw, pair.difference, f"{pair.first} minus {pair.second}", color, dashes))
        shown.append(among_examinees(view, low, high, pair.difference))
    chance = "p < 0.0001" if drift.p_value < 1e-4 else f"p = {drift.p_value:.2g}"
    caption = (
        "Each link gives a route to the base form, and sound routes agree. "
        f"The test that they all do gives {drift.statistic:.2f} on {drift.freedom} degrees of freedom, {chance}."
    )
    return difference_chart(view, "Disagreement between the links", caption, "Difference, in points", marks, shown)


def _size(share: Share) -> str:
    return f" (n = {share.n:,})" if share.n else f" ({share.items:,} items)" if share.items else ""


def shares_chart(view: FormView) -> Chart | None:
    shares = view.result.conversion.shares
    if not shares:
        return None
    count = len(shares) if len(shares) <= SHARES_SHOWN else SHARES_SHOWN - 1
    bars = [(shortened(one.source, 34) + _size(one), one.share) for one in shares[:count]]
    bars += [(f"{len(rest):,} others", sum(one.share for one in rest))] if (rest := shares[count:]) else []
    x = broken([0, 100 * share] for _, share in bars)
    y = broken([-row, -row] for row in range(len(bars)))
    notes = [Note(0, 0.45 - row, name) for row, (name, _) in enumerate(bars)]
    notes += [Note(100 * share + 1, -row, f"{share:.0%}", color=MUTED) for row, (_, share) in enumerate(bars)]
    return Chart(
        "Where the error comes from",
        "Shares of the conversion's variance, averaged over this form's examinees."
        + " A prior term is what shrinking leaves uncertain." * any(not (one.n or one.items) for one in shares[:count])
        + f" {what_would_help(shares)}".rstrip(),
        Axis("Share of the variance, %", (0, 110)),
        Axis("", (0.6 - SHARES_SHOWN, 0.75), {}),
        [Band(x, y - 0.17, y + 0.17, opacity=1), *notes],
    )


def form_charts(view: FormView) -> dict[str, Chart]:
    """The base form has none: its conversion is the identity."""
    if view.name == view.base:
        return {}
    charts = {
        "conversion": conversion_chart(view),
        "shares": shares_chart(view),
        "methods": methods_chart(view),
        "routes": routes_chart(view),
    }
    return {name: chart for name, chart in charts.items() if chart}


def headline_chart(view: FormView) -> Chart | None:
    at_cut = cut_chart(view, view.focal_scores[0]) if view.focal_scores else None
    return at_cut or (conversion_chart(view) if view.name != view.base else None)
