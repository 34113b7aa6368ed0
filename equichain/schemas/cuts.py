"""Refusing a reported scale that a slip has spoiled, and cuts that pass or fail everyone.

These rules judge the plan in use. They are not part of parsing, since a stored plan must stay readable.
"""

import datetime
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from equichain.equating.chain.reporting import FAR, Reporting
from equichain.equating.scales import Array
from equichain.errors import PlanError
from equichain.schemas.plan import Plan
from equichain.schemas.reported_scale import ReportedScale, Restart

MOST_CLAMPED = 0.75
"""The largest share of the base form's raw scores that the scale's limits may move."""


Table = Mapping[str, Array]
"""A conversion's columns."""


def base_reporting(plan: Plan, form: str, file_points: Sequence[Sequence[float]] | None) -> Reporting | None:
    """The scale on which a form is reported, if any. `file_points` are those of the scale's file, if it names one."""
    if (scale := plan.scale_of(form)) is None:
        return None
    raw, scaled = np.array(scale.points or file_points, dtype=float).T
    base = plan.forms[name := plan.base_of(form)]
    if raw[0] > base.min or raw[-1] < base.max:
        key = "restarts.points" if isinstance(scale, Restart) else "scale.points"
        raise PlanError(
            f"{scale.file or key}: the scale runs from raw score {raw[0]:g} to {raw[-1]:g}, but "
            f"base form {name} runs from {base.min:g} to {base.max:g}. Add the missing end."
        )
    return Reporting(raw, scaled, scale.round, scale.min, scale.max)


def check_scale(plan: Plan, file_points: Sequence[Sequence[float]] | None) -> None:
    """Refuse limits, overrides and cuts, of any date, that do not fit the base form's reported scores."""
    for base in (plan.base, *(each.form for each in plan.restarts)):
        if (scale := plan.scale_of(base)) and (reporting := base_reporting(plan, base, file_points)):
            _check_one_scale(plan, base, scale, reporting)
    if plan.timeline and (scale := plan.scale_of((last := plan.administrations[plan.timeline[-1]]).form)):
        _require_a_cut(scale, last.date)


def _check_one_scale(plan: Plan, base: str, scale: ReportedScale, reporting: Reporting) -> None:
    scaled = reporting.scale(plan.forms[base].scale.points)[0]
    reported = reporting.report(scaled)
    _check_limits(scale, scaled, reported)
    for row, name, score in ((0, "bottom", scale.overrides.bottom), (-1, "top", scale.overrides.top)):
        if score is not None:
            _check_override(name, score, scaled)
            reported[row] = score
    for name in scale.cuts:
        for cut in scale.history(name):
            if cut.score is None:
                continue
            if 0 < cut.score < 1 <= scale.round and reported.max() >= 10:
                raise PlanError(
                    f"scale.cuts.{name}: {cut.score:g} looks like a proportion, but reported scores go in steps of "
                    f"{scale.round:g} up to {reported.max():g}. Give the cut as a reported score."
                )
            if who := _undivided(cut.score, reported):
                raise PlanError(
                    f"scale.cuts.{name}: {who} of base form {base} reaches {cut.score:g}, since it reports "
                    f"{reported.min():g} to {reported.max():g}. Give a cut inside that range, as a reported score "
                    "and not a raw one, or correct the scale."
                )


def cut_scores(
    plan: Plan, scale: ReportedScale, date: datetime.date, table_of: Callable[[str], Table | None]
) -> dict[str, float]:
    """The reported score of each cut in force on a date. A raw cut is left out while its form has no table."""
    scores = {}
    for name, cut in scale.in_force(date).items():
        if cut.score is not None:
            scores[name] = cut.score
        elif (table := table_of(form := plan.form_of_cut(cut, scale))) is not None:
            scores[name] = _reported_at(name, form, float(cut.raw or 0), table)
    return scores


def _reported_at(name: str, form: str, raw: float, table: Table) -> float:
    row, reported = int(np.abs(table["raw"] - raw).argmin()), table["reported"]
    if abs(table["raw"][row] - raw) > 1e-9:
        raise PlanError(f"cuts.{name}.raw: {raw:g} is not a score in the table of form {form}. Supersede that first.")
    if row and reported[row - 1] >= reported[row]:
        raise PlanError(
            f"cuts.{name}: raw scores {table['raw'][row - 1]:g} and {raw:g} of form {form} both report "
            f"{reported[row]:g}, so no cut on this scale passes one and fails the other. Choose another raw score, "
            "or start a finer scale on that form under [[restarts]]."
        )
    return float(reported[row])


def deciding_cuts(
    plan: Plan, scale: ReportedScale, date: datetime.date, form: str, table_of: Callable[[str], Table], reported: Array
) -> dict[str, float]:
    """The cuts by which to score a form's examinees of one date, given its table's `reported` column."""
    _require_a_cut(scale, date)
    check_cuts(cuts := cut_scores(plan, scale, date, table_of), form, reported)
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


def _require_a_cut(scale: ReportedScale, date: datetime.date) -> None:
    if scale.in_force(date) or not scale.cuts:
        return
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
