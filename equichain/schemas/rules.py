"""The row rules, declared once. `evaluate` applies them directly, and the flow as expectations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.scales import Array, ScoreScale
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
    """One administration as read: numbers only, and no identifier.

    `rows` has the examinees who are kept, `items` has one entry for each item in `summary["items"]`.
    """

    rows: dict[str, Array]
    items: dict[str, Array]
    summary: dict[str, Any]

    @property
    def scales(self) -> dict[str, ScoreScale]:
        """The scale of each column of the sample."""
        return {column: ScoreScale(*scale) for column, scale in self.summary["scales"].items()}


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


def on_scale(name: str, header: str, values: Array, scale: ScoreScale, blank_fix: str) -> Rule:
    problem = (
        f"found {{}}, outside the scale {scale.min:g} to {scale.max:g}. "
        "Correct the score or the plan's max, or declare a missing code: missing = [99]."
    )
    return Rule(f"{name} is on its scale", header, values, scale.min, scale.max, scale, problem, blank_fix)


def row_rules(spec: SourceSpec, ingested: Ingested) -> list[Rule]:
    """Every rule that an administration's rows must meet."""
    rows, scales, headers = ingested.rows, ingested.scales, ingested.summary["headers"]
    rules = []
    for score in spec.scores:
        header = headers.get(score.source, score.source)
        values = rows[score.column]
        if score.needed_by is not None:
            needed = np.any([rows[kept] for kept in score.needed_by], axis=0)
            values = np.where(np.isnan(values) & ~needed, score.scale.min, values)
        rules.append(on_scale(score.column, header, values, scales[score.column], _blank_fix(score)))
        if score.internal:
            rules.append(_within_total(score, header, rows, scales))
    if "count" in rows:
        rules += _count_rules(headers["count"], rows["count"])
    if "repeats row" in rows:
        problem = "repeats the id in row {}. Keep one record, or exclude repeaters by a column."
        rules.append(Rule("no id is repeated", headers["id"], rows["repeats row"], 0, 0, problem=problem))
    return rules


def _blank_fix(score: Score) -> str:
    reason = "no-shows" if score.source == "total" else f"no {score.source}"
    rule = f'{{ reason = "{reason}", column = "{score.source}", blank = true }}'
    return f"Fill it in, or leave such rows out with exclude = [{rule}]."


def _within_total(anchor: Score, header: str, rows: Mapping[str, Array], scales: Mapping[str, ScoreScale]) -> Rule:
    """The rest of the form, total less anchor, is a possible score."""
    whole, part = scales[anchor.within], scales[anchor.column]
    low, high = whole.min - part.min, whole.max - part.max
    total, score = rows[anchor.within], rows[anchor.column]
    judged = (total >= whole.min) & (total <= whole.max) & (score >= part.min) & (score <= part.max)
    rest = np.subtract(total, score, out=np.full(len(total), float(low)), where=judged)
    problem = (
        f"the total less this internal anchor is {{}}, but the other items give {low:g} to {high:g}, so the "
        "anchor is above the total or too far below it. Correct the scores, or say internal = false."
    )
    return Rule(f"{anchor.column} fits in the total", header, rest, low - 1e-9, high + 1e-9, problem=problem)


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
    summary = ingested.summary
    faults = [Fault(**fault) for fault in summary["faults"]]
    counts = ingested.rows.get("count", ingested.rows["row"])
    if not faults and not counts.any():
        left_out = ", ".join(f"{reason}: {count:,}" for reason, count in summary["excluded"].items() if count)
        cause = f"all are excluded ({left_out}). Check the exclusions" if left_out else "check the export"
        faults.append(Fault("", f"has no examinees; {cause}.", [], 1))
    return faults


def end_shares(frequencies: Array) -> dict[str, float]:
    """The share of examinees with the lowest and with the highest possible score."""
    examinees = max(frequencies.sum(), 1)
    return {"floor": float(frequencies[0] / examinees), "ceiling": float(frequencies[-1] / examinees)}


def _listed(values: Array) -> str:
    shown = ("a huge number" if abs(value) >= FAR_OFF else f"{value:.10g}" for value in values[:ROWS_SHOWN])
    return ", ".join(dict.fromkeys(shown))
