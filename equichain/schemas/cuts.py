"""Refusing a reported scale that a slip has spoiled, and cuts that pass or fail everyone.

These rules judge the plan in use. They are not part of parsing, since a stored plan must stay readable.
"""

import datetime
from collections.abc import Mapping, Sequence

import numpy as np

from equichain.equating.chain.reporting import FAR, Reporting
from equichain.equating.scales import Array
from equichain.errors import PlanError
from equichain.schemas.plan import Plan
from equichain.schemas.reported_scale import ReportedScale

MOST_CLAMPED = 0.75
"""The largest share of the base form's raw scores that the scale's limits may move."""


def base_reporting(plan: Plan, file_points: Sequence[Sequence[float]] | None) -> Reporting | None:
    """The plan's reported scale, if it has one. `file_points` are those of its file, if it names one."""
    if plan.scale is None:
        return None
    raw, scaled = np.array(plan.scale.points or file_points, dtype=float).T
    base = plan.forms[plan.base]
    if raw[0] > base.min or raw[-1] < base.max:
        raise PlanError(
            f"{plan.scale.file or 'scale.points'}: the scale runs from raw score {raw[0]:g} to {raw[-1]:g}, but "
            f"base form {plan.base} runs from {base.min:g} to {base.max:g}. Add the missing end."
        )
    return Reporting(raw, scaled, plan.scale.round, plan.scale.min, plan.scale.max)


def check_scale(plan: Plan, file_points: Sequence[Sequence[float]] | None) -> None:
    """Refuse limits, overrides and cuts, of any date, that do not fit the base form's reported scores."""
    if not (scale := plan.scale) or not (reporting := base_reporting(plan, file_points)):
        return
    scaled = reporting.scale(plan.forms[plan.base].scale.points)[0]
    reported = reporting.report(scaled)
    _check_limits(scale, scaled, reported)
    for row, name, score in ((0, "bottom", scale.overrides.bottom), (-1, "top", scale.overrides.top)):
        if score is not None:
            _check_override(name, score, scaled)
            reported[row] = score
    for name in scale.cuts:
        for cut in scale.history(name):
            if 0 < cut.score < 1 <= scale.round and reported.max() >= 10:
                raise PlanError(
                    f"scale.cuts.{name}: {cut.score:g} looks like a proportion, but reported scores go in steps of "
                    f"{scale.round:g} up to {reported.max():g}. Give the cut as a reported score."
                )
            if who := _undivided(cut.score, reported):
                raise PlanError(
                    f"scale.cuts.{name}: {who} of base form {plan.base} reaches {cut.score:g}, since it reports "
                    f"{reported.min():g} to {reported.max():g}. Give a cut inside that range, as a reported score "
                    "and not a raw one, or correct the scale."
                )
    if plan.timeline:
        _cuts_in_force(scale, plan.administrations[plan.timeline[-1]].date)


def deciding_cuts(scale: ReportedScale, date: datetime.date, form: str, reported: Array) -> dict[str, float]:
    """The cuts by which to score a form's examinees of one date, given its table's `reported` column."""
    cuts = _cuts_in_force(scale, date)
    check_cuts(cuts, form, reported)
    return cuts


def check_cuts(cuts: Mapping[str, float], form: str, reported: Array) -> None:
    """Refuse a cut that none of a form's reported scores reach, or that all do."""
    for name, score in cuts.items():
        if who := _undivided(score, reported):
            limit, end = ("max", "top") if score > reported.max() else ("min", "bottom")
            raise PlanError(
                f"scale.cuts.{name}: {who} of form {form} reaches {score:g}, since it reports {reported.min():g} to "
                f"{reported.max():g}. Check the cut and the form's link. If both are right, set the scale's {limit} "
                f"and overrides.{end} to the {end} of the scale."
            )


def _undivided(score: float, reported: Array) -> str | None:
    return "no score" if score > reported.max() else "every score" if score <= reported.min() else None


def _cuts_in_force(scale: ReportedScale, date: datetime.date) -> dict[str, float]:
    if (cuts := scale.cuts_on(date)) or not scale.cuts:
        return cuts
    name = next(iter(scale.cuts))
    raise PlanError(
        f"scale.cuts.{name}: applies from {scale.history(name)[0].since}, so no cut is in force on {date}. "
        "Correct a date, or leave from out of the cut's first score."
    )


def _check_limits(scale: ReportedScale, scaled: Array, reported: Array) -> None:
    moved = {
        "min": 0 if scale.min is None else int((scaled < scale.min).sum()),
        "max": 0 if scale.max is None else int((scaled > scale.max).sum()),
    }
    runs = f"the scale runs from {scaled[0]:g} to {scaled[-1]:g}"
    if sum(moved.values()) > MOST_CLAMPED * len(scaled):
        name = max(moved, key=moved.__getitem__)
        raise PlanError(
            f"scale.{name}: {getattr(scale, name):g} cuts off {moved[name]} of the base form's {len(scaled)} scores, "
            f"since {runs}. Give min and max as reported scores, near those ends."
        )
    if reported[0] == reported[-1]:
        raise PlanError(
            f"scale: every score of the base form reports {reported[0]:g}, since {runs} and round is "
            f"{scale.round:g}. Correct its points or round."
        )


def _check_override(name: str, score: float, scaled: Array) -> None:
    """Some programs report 0 for a blank paper, wherever their scale starts."""
    beyond = score - scaled[-1] if name == "top" else scaled[0] - score
    if score != 0 and beyond > FAR * (scaled[-1] - scaled[0]):
        raise PlanError(
            f"scale.overrides.{name}: {score:g} is far off the scale, which runs from {scaled[0]:g} to "
            f"{scaled[-1]:g}. Correct it, or the scale's points."
        )
