"""Equated means that climb or fall along the chain, as they do when each link's common items share a shift.

No error term sees such a shift, since within one link it looks like an abler or a weaker group. A line is fitted to
the equated means of the chain's groups, and its rise is set against the links' errors and the scatter of real groups.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import get_args

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.estimates import Estimate, Function, Jacobians
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.influences import Side
from equichain.program.checks.findings import Finding, Level
from equichain.program.checks.jumps import WINDOWS_ASSUMED
from equichain.program.checks.noise import critical, student
from equichain.program.checks.scope import HISTORY, links_behind
from equichain.program.program import Program
from equichain.schemas.links import Link

SPANS = (HISTORY, HISTORY // 2, HISTORY // 4)
"""The numbers of latest links that are tried, so that a steady past does not hide a recent trend."""
FEWEST_LINKS = 4
ITEM_DRIFT = 0.2
"""Where only totals are known, each common item is taken to drift by this many standard deviations of the total."""


@dataclass(frozen=True, eq=False)
class EquatedGroup:
    """A group's totals on the base form's scale. `weights` give its mean from the knots of its form's conversion."""

    form: str
    weights: Array
    mean: float
    variance: float
    units: int


def trend_findings(program: Program, form: str) -> Iterator[Finding]:
    """The gravest finding of any span, and of those the longest span's."""
    links = links_behind(program.plan, form)
    spans = [span for span in dict.fromkeys(min(span, len(links)) for span in SPANS) if _anchored(links[-span:])]
    if not spans:
        return
    errors = _errors_within(program, links)
    groups = [_equated(program, program.plan.new_form(link), program.fit(link.label).new) for link in links]
    found: list[Finding] = []
    for span in spans:
        start = _equated(program, program.plan.reference_form(links[-span]), program.fit(links[-span].label).reference)
        found += _span_findings(program, links[-span:], [start, *groups[-span:]], errors)
    if found:
        yield max(found, key=lambda finding: get_args(Level).index(finding.level))


def _anchored(links: Sequence[Link]) -> bool:
    return sum(bool(link.anchor) and link.method != "identity" for link in links) >= FEWEST_LINKS


def _equated(program: Program, form: str, side: Side) -> EquatedGroup:
    curve, shares = program.estimate(form).curve, side.frequencies / side.frequencies.sum()
    mean = float(shares @ curve.table)
    weights = shares @ curve.weights(curve.scale.points) if curve.straight else shares
    return EquatedGroup(form, weights, mean, float(shares @ (curve.table - mean) ** 2), side.units or side.n)


def _span_findings(
    program: Program, links: Sequence[Link], groups: Sequence[EquatedGroup], errors: ChainErrors
) -> Iterator[Finding]:
    """All sizes are in standard deviations of the equated scores within a group."""
    limits, sizes = program.plan.checks, np.array([group.units for group in groups])
    if not (sd := sqrt(np.average([group.variance for group in groups], weights=sizes))):
        return
    means, places = np.array([group.mean for group in groups]) / sd, np.linspace(-0.5, 0.5, len(groups))
    contrast = places / (places @ places)
    if abs(rise := float(contrast @ means)) <= limits.trend:
        return
    linking = _link_variance(errors, groups, contrast / sd) + _unmeasured_variance(program, links, contrast)
    squares, residuals = float(((means - means.mean() - rise * places) ** 2).sum()), len(groups) - 2

    def beyond(scatter: float, freedom: float, confidence: float) -> bool:
        """`scatter` is the variance of a group's mean about the line, and `freedom` its degrees of freedom."""
        variance = linking + (between := scatter * float(contrast @ contrast))
        satterthwaite = freedom * min(variance / max(between, 1e-300), 100) ** 2
        return abs(rise) > student(critical(confidence, 2 * len(SPANS)), satterthwaite) * sqrt(variance)

    # A few groups can lie on a line by chance or by season, so `cohort_sd` has its say, as it does for a jump.
    sampling, freedom = float(np.mean(1 / sizes)), WINDOWS_ASSUMED + residuals
    usual = (WINDOWS_ASSUMED * (limits.cohort_sd**2 + sampling) + squares) / freedom
    level: Level
    if abs(rise) > limits.trend_hold and beyond(usual, freedom, limits.hold_confidence):
        level = "hold"
    elif beyond(usual, freedom, limits.confidence):
        level = "warning"
    elif beyond(max(squares / residuals, sampling), residuals, limits.confidence):
        level = "note"
    else:
        return
    limit = f"warns over {limits.trend:g}, holds over {limits.trend_hold:g}"
    first, last = groups[0], groups[-1]
    message = (
        f"Over the {len(links)} links from form {first.form}, the equated mean {'climbs' if rise > 0 else 'falls'} "
        f"from {first.mean:.1f} to {last.mean:.1f}. Its trend is {abs(rise):.2f} standard deviations, where the links' "
        f"error is {sqrt(linking):.2f} (limit: {limit}). {_advice(level, rise, first.form, last.form)}"
    )
    yield Finding("trend", level, last.form, message, rise, limit)


def _advice(level: Level, rise: float, first: str, last: str) -> str:
    if level == "note":
        return "Real groups can differ as much, by season for one. If yours do not, lower cohort_sd in [checks]."
    causes = (
        "moved earlier in the form, or became known" if rise > 0 else "moved later in the form, or went out of date"
    )
    return (
        f"Either the groups have changed, or the common items get {'easier' if rise > 0 else 'harder'} at each link, "
        f"which no standard error shows. Check whether they {causes}. To tell which, close a ring: link form {last} or "
        f"the next to form {first} directly as well, and compare the routes. If the groups did change, raise "
        f"{'trend and trend_hold' if level == 'hold' else 'trend'} in [checks]."
    )


def _errors_within(program: Program, links: Sequence[Link]) -> ChainErrors:
    """Errors that take other forms' conversions as known. Earlier errors move every mean alike, and so cancel."""
    forms = set(map(program.plan.new_form, links))

    def estimate(form: str) -> Estimate:
        whole = program.estimate(form)
        return whole if form in forms else replace(whole, plain=Jacobians(), reported=None)

    return ChainErrors(program.samples, program.fit, estimate)


def _link_variance(errors: ChainErrors, groups: Sequence[EquatedGroup], contrast: Array) -> float:
    """The variance that the conversions give a contrast of the means, from examinees, priors and common items."""
    rows = {group.form: np.tile(c * group.weights, (2, 1)) for group, c in zip(groups, contrast, strict=True)}
    constant = Function(Curve(ScoreScale(0, 1), np.zeros(2)), Jacobians(tables=rows))
    return float(errors.with_anchors(constant, errors.factor(constant, "reported")).total[0])


def _unmeasured_variance(program: Program, links: Sequence[Link], contrast: Array) -> float:
    """What common items without item scores are taken to add. A link's shift moves every later group's mean."""
    moves = contrast[::-1].cumsum()[::-1][1:]
    return sum(
        float(ITEM_DRIFT * move) ** 2 / sum(program.plan.anchors[name].scale.size - 1 for name in link.anchors)
        for link, move in zip(links, moves, strict=True)
        if link.method != "identity" and program.lacks_item_scores(link)
    )
