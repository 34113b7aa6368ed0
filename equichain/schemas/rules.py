"""The rules for each included examinee's row. `evaluate` applies them directly, and a run as expectations."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.schemas.examinee_data import AdministrationSummary, ExamineeData
from equichain.schemas.faults import ROWS_SHOWN, Fault, faults_at
from equichain.schemas.source_spec import Score, SourceSpec

# What stands in a numeric column for a cell that is no usable number. A blank is NaN.
TEXT = np.inf
AMBIGUOUS = -np.inf
FAR_OFF = 1e12
MAX_COUNT = 1e9

_UNREADABLE = {
    TEXT: 'holds text, not a number. Correct it, delete a summary row, or declare the code: missing = ["X"].',
    AMBIGUOUS: 'a number such as 1,000 or 1.000 could be one or a thousand. Say thousands = "," (or "."), '
    "or save the file without that mark.",
}


@dataclass(frozen=True, eq=False)
class Ingested:
    """One administration as it was read, before validation. It holds numbers only, and no identifier."""

    examinees: ExamineeData
    items: dict[str, Array]
    """Item statistics, with an entry for each of `summary["items"]`."""
    summary: AdministrationSummary
    faults: list[Fault]
    """Those found in reading, such as a row that is cut short or an impossible item score."""
    ids: Array | None
    """In place of each included examinee's id, the row in which it first stands."""
    expected: dict[str, Array]
    """The included examinees' values in each column that an expectation of the user's names."""


@dataclass(frozen=True, eq=False)
class Rule:
    """Every row's value lies from `low` to `high`, and on `grid` if there is one."""

    name: str
    header: str
    values: Array
    low: float
    high: float
    grid: ScoreScale | None = None
    problem: str = ""
    """What to say of a value out of range. `{}` stands for the values found."""
    blank_fix: str = "Fill it in."
    column: str = ""
    """The score that the rule is about, by which expectations of several rules share a column."""
    difference_of: tuple[Array, Array] | None = None
    """The two scores whose difference `values` is, if it is one, so that an expectation can compare them itself."""
    repeats_in: Array | None = None
    """For the rule on ids, the row in which each first stands, so that an expectation can look for repeats itself."""

    def broken(self) -> Array:
        if self.grid:
            return np.asarray(nearest(self.values, self.grid) != self.values)
        return ~((self.values >= self.low) & (self.values <= self.high))

    def explain(self, broken: Array, rows: Array) -> list[Fault]:
        """A fault for each cause among the rows that break the rule."""
        values, rows = self.values[broken], rows[broken]
        faults = faults_at(rows[np.isnan(values)], self.header, f"is blank or missing. {self.blank_fix}")
        for code, problem in _UNREADABLE.items():
            faults += faults_at(rows[values == code], self.header, problem)
        inside = (values >= self.low) & (values <= self.high)
        outside = np.isfinite(values) & ~inside
        faults += faults_at(rows[outside], self.header, self.problem.format(_listed(values[outside])))
        if self.grid:
            problem = (
                f"found {_listed(values[inside])}, but scores go in steps of {self.grid.step:g}. "
                "Correct it, delete a row of means, or give the scale's step."
            )
            faults += faults_at(rows[inside], self.header, problem)
        return faults


def nearest(values: Array, scale: ScoreScale) -> Array:
    """The point of the scale nearest to each value. A blank goes to the minimum."""
    inside: Array = np.fmax(values, scale.min, dtype=float)
    np.minimum(inside, scale.max, out=inside)
    if scale.step == 1 and scale.min % 1 == 0:
        return np.asarray(np.rint(inside, out=inside))
    return np.asarray(scale.points[scale.index(inside)])


def unrounded(values: Array, scale: ScoreScale) -> Array:
    """The values, with each that is a point of the scale rounded for printing, as 3.33 for 10/3, put on that point.

    All are taken to be printed to one number of decimals, whose last place must be under half a step.
    """
    points = nearest(values, scale)
    error = np.abs(points - values)
    on_point = error < 1e-5 * scale.step
    off = np.flatnonzero(np.isfinite(values) & ~on_point)
    shorter, rounded = np.zeros(len(off), bool), np.zeros(len(off), bool)
    for decimals in range(1, 7):
        unit = 10.0**-decimals
        printed = np.isclose(values[off].round(decimals), values[off], rtol=1e-7, atol=0)  # also from single precision
        close = printed & (error[off] <= 0.501 * unit)
        if 2 * unit < scale.step and (close & ~shorter).any():
            rounded = close
        shorter |= printed
    on_point[off] = rounded
    return np.where(on_point, points, values)


def row_faults(spec: SourceSpec, ingested: Ingested) -> list[Fault]:
    """Every reason to refuse the file, other than the user's own expectations."""
    faults = whole_file_faults(ingested)
    for rule in row_rules(spec, ingested):
        if np.count_nonzero(broken := rule.broken()):
            faults += rule.explain(broken, ingested.examinees.included.rows)
    return faults


def row_rules(spec: SourceSpec, ingested: Ingested) -> list[Rule]:
    """Every rule, with the included examinees' values.

    A full cross-table has rows with a count of 0. Those need no weight, and their scores need not fit together.
    """
    included, headers, rules = ingested.examinees.included, ingested.summary["headers"], []
    empty = None if included.counts is None else included.counts == 0
    for score in spec.scores:
        header = headers.get(score.source, score.source)
        rules.append(_on_scale(score, header, included))
        if score.internal:
            scores = dict(included.columns)
            if empty is not None:
                scores[score.column] = np.where(empty, np.nan, scores[score.column])
            rules.append(within_total(score, header, scores, included.scales))
    if included.counts is not None:
        rules += _count_rules(headers["count"], included.counts)
    if included.weights is not None:
        weights = included.weights if empty is None else np.where(empty, 1, included.weights)
        rules.append(weight_rule(headers["weight"], weights))
    if (ids := ingested.ids) is not None:
        problem = "repeats the id in row {}. Keep one record, or exclude repeaters by a column."
        repeats = ids * again if (again := ids != included.rows).any() else again
        rules.append(Rule("no id is repeated", headers["id"], repeats, 0, 0, problem=problem, repeats_in=ids))
    return rules


def _on_scale(score: Score, header: str, included: ExamineeData) -> Rule:
    values, scale = included.columns[score.column], included.scales[score.column]
    if score.needed_by is not None:
        needed = np.any([included.columns[kept] for kept in score.needed_by], axis=0)
        values = np.where(np.isnan(values) & ~needed, score.scale.min, values)
    problem = (
        f"found {{}}, outside the scale {scale.min:g} to {scale.max:g}. "
        "Correct the score or the plan's max, or declare a missing code: missing = [99]."
    )
    reason = "no-shows" if score.source == "total" else f"no {score.source}"
    exclusion = f'{{ reason = "{reason}", column = "{score.source}", blank = true }}'
    blank_fix = f"Fill it in, or leave such rows out with exclude = [{exclusion}]."
    name = f"{score.column} is on its scale"
    return Rule(name, header, values, scale.min, scale.max, scale, problem, blank_fix, score.column)


def within_total(anchor: Score, header: str, scores: Mapping[str, Array], scales: Mapping[str, ScoreScale]) -> Rule:
    """The rest of the form, total less anchor, is a possible score."""
    whole, part = scales[anchor.within], scales[anchor.column]
    low, high = whole.min - part.min, whole.max - part.max
    total, score = scores[anchor.within], scores[anchor.column]
    with np.errstate(invalid="ignore"):
        rest = total - score
    if not (len(rest) and low <= rest.min() and rest.max() <= high):
        judged = (total >= whole.min) & (total <= whole.max) & (score >= part.min) & (score <= part.max)
        rest = np.where(judged, rest, low)
    problem = (
        f"the total less this internal anchor is {{}}, but the other items give {low:g} to {high:g}, so the "
        "anchor is above the total or too far below it. Correct the scores, or say internal = false."
    )
    name, low, high = f"{anchor.column} fits in the total", low - 1e-9, high + 1e-9
    return Rule(name, header, rest, low, high, problem=problem, column=anchor.within, difference_of=(total, score))


def weight_rule(header: str, weights: Array) -> Rule:
    problem = f"is not a weight above 0 and up to {MAX_COUNT:,.0f}. Correct it, or exclude those who have no weight."
    return Rule("weight is positive", header, weights, 1e-100, MAX_COUNT, problem=problem)


def usable_counts(counts: Array) -> Array:
    """The examinees for whom each row stands. A count that is out of range stands for none."""
    return np.where((counts >= 0) & (counts <= MAX_COUNT), np.floor(counts), 0)


def _count_rules(header: str, counts: Array) -> list[Rule]:
    ranged = f"found {{}}, but a count is from 0 to {MAX_COUNT:,.0f}. Correct it."
    whole = "is not a whole number. Give numbers of examinees, not percentages or weights."
    fraction = np.where(np.isfinite(counts), counts, 0) % 1
    return [
        Rule("count is in range", header, counts, 0, MAX_COUNT, problem=ranged, blank_fix="Write 0 for none."),
        Rule("count is whole", header, fraction, 0, 0, problem=whole),
    ]


def whole_file_faults(ingested: Ingested) -> list[Fault]:
    """Rows that could not be read, and a file with nobody in it."""
    summary, faults, included = ingested.summary, list(ingested.faults), ingested.examinees.included
    if not faults and not (len(included.rows) if included.counts is None else included.counts.any()):
        left_out = ", ".join(f"{reason}: {count:,}" for reason, count in summary["excluded"].items() if count)
        cause = f"all are excluded ({left_out}). Check the exclusions" if left_out else "check the export"
        faults.append(Fault("", f"has no examinees; {cause}."))
    return faults


def _listed(values: Array) -> str:
    shown = ("a huge number" if abs(value) >= FAR_OFF else f"{value:.10g}" for value in values[:ROWS_SHOWN])
    return ", ".join(dict.fromkeys(shown))
