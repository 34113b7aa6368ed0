"""`equichain.equate`: one link, with no plan to write."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equichain.api.evaluation import evaluate
from equichain.api.frames import shown_as_html, shown_as_text
from equichain.api.results import Results
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.samples import Array
from equichain.errors import DataError, PlanError, suggest
from equichain.readers.formats import with_named_index
from equichain.schemas.reading import fold

Scale = float | tuple[float, ...] | range
"""The highest score, or (lowest, highest), or (lowest, highest, step), or the range of scores."""

_NEED_THE_ENDS = ("identity", "circle-arc", "nominal-weights")


@dataclass(frozen=True, repr=False)
class Equating:
    """The conversion from the new form to the reference form."""

    results: Results

    def table(self) -> pd.DataFrame:
        return self.results.table("new")

    def bootstrap(self, reps: int = 1000, seed: int = 0) -> pd.DataFrame:
        return self.results.bootstrap("new", reps, seed)

    def compare(self, methods: str | Sequence[str] = ()) -> pd.DataFrame:
        return self.results.compare("new", methods)

    @property
    def settings(self) -> dict[str, float]:
        """What the data chose: the synthetic weight, smoothing degrees and bandwidths."""
        return dict(self.results.program.fit(self.results.plan.links[0].label).settings)

    def convert(self, scores: ArrayLike) -> Array:
        """The reference form's equivalents of new-form scores, linear between the table's rows."""
        curve = self.results.program.estimate("new").curve
        try:
            x = np.asarray(scores, dtype=float)
        except (TypeError, ValueError):
            raise DataError("Scores must be numbers, with none missing.") from None
        if not ((x >= curve.scale.min) & (x <= curve.scale.max)).all():
            raise DataError(f"Scores must be from {curve.scale.min:g} to {curve.scale.max:g}, with none missing.")
        return curve.at(x.ravel()).reshape(x.shape)

    def _title(self) -> str:
        link = self.results.plan.links[0]
        fit = self.results.program.fit(link.label)
        new, reference = (
            f"(N = {side.n:,}, scores {side.scale.min:g} to {side.scale.max:g})" for side in (fit.new, fit.reference)
        )
        chosen = "".join(f", {name} {value:.3g}" for name, value in fit.settings.items())
        return f"{link.method} equating of the new form {new} to the reference form {reference}{chosen}"

    def __repr__(self) -> str:
        return shown_as_text(self._title(), self.table().drop(columns="se_independent"))

    def _repr_html_(self) -> str:
        return shown_as_html(self._title(), self.table().drop(columns="se_independent"))


def equate(
    new: pd.DataFrame | ArrayLike,
    reference: pd.DataFrame | ArrayLike,
    method: str,
    *,
    scale: Scale | None = None,
    reference_scale: Scale | None = None,
    anchor_scale: Scale | None = None,
    internal: bool | None = None,
    total: str = "total",
    anchor: str | None = None,
    **options: Any,
) -> Equating:
    """Equate a new form to a reference form.

    Each group is a sequence of totals, or their `value_counts()`, or a DataFrame with `total`, optionally
    `anchor` and, in a frequency table, `count`. The arguments `total` and `anchor` name other columns for those.
    `scale` is the new form's and, unless given, the reference form's too.
    With no scale, both run from 0 to the highest score in the data. `options` are those of a plan's link:
    `weight`, `presmooth`, `bandwidth`, `shrink` and `design`.
    """
    groups = {"new": _frame(new, total), "reference": _frame(reference, total)}
    anchored = anchor is not None or anchor_scale is not None or method in ANCHOR_METHODS.keys() - PLAIN_METHODS.keys()
    anchor = "anchor" if anchor is None else anchor
    anchored |= any(_place(group, anchor) is not None for group in groups.values())
    anchored &= options.get("design") not in ("single-group", "random-groups")
    _check_columns(groups, {"total": total, "anchor": anchor} if anchored else {"total": total})
    _check_knowns(method, scale, anchor_scale, internal)
    ends = _ends(scale, list(groups.values()), total)
    plan: dict[str, Any] = {
        "base": "reference",
        "forms": {
            "new": ends,
            "reference": ends if reference_scale is None else _ends(reference_scale, [], total),
        },
        "administrations": {name: {"form": name, "date": datetime.date.min} for name in groups},
        "data": {"columns": {"total": str(total)}},
        "links": [{"new": "new", "reference": "reference", "method": method, **options}],
    }
    if options.get("design") == "single-group":
        groups = _single_group(plan, groups, total)
    elif anchored:
        plan["anchors"] = {"anchor": _ends(anchor_scale, list(groups.values()), anchor) | {"internal": bool(internal)}}
        plan["data"]["columns"]["anchor"] = str(anchor)
        plan["links"][0]["anchor"] = "anchor"
    try:
        return Equating(evaluate(plan, groups))
    except PlanError as error:
        # The caller wrote no plan, so its keys would only confuse.
        raise PlanError(re.sub(r"(?m)^plan: (links\[1\](: |\.))?", "", str(error))) from None


def _check_columns(groups: Mapping[str, pd.DataFrame], columns: Mapping[str, str]) -> None:
    for name, group in groups.items():
        for argument, column in columns.items():
            if _place(group, column) is None:
                hint = suggest(str(column), map(str, group.columns))
                raise DataError(f"{name}: has no column '{column}'. {hint} Name it with {argument}=\"…\".")


def _check_knowns(method: str, scale: Scale | None, anchor_scale: Scale | None, internal: bool | None) -> None:
    """Refuse to guess what the method's result depends on."""
    if method.startswith("levine") and internal is None:
        raise PlanError(f"{method} depends on whether the anchor counts toward the total. Give internal=True or False.")
    if method in _NEED_THE_ENDS and (scale is None or (method == "nominal-weights" and anchor_scale is None)):
        needed = "scale and anchor_scale" if method == "nominal-weights" else "scale"
        raise PlanError(f"{method} depends on the highest possible score. Give {needed}, as in scale=40.")


def _single_group(plan: dict[str, Any], groups: Mapping[str, pd.DataFrame], total: str) -> dict[str, pd.DataFrame]:
    """The two sets of totals as one sample's, row by row."""
    new, reference = groups.values()
    if len(new) != len(reference) or any(_place(group, "count") is not None for group in (new, reference)):
        raise DataError("A single group needs one row for each examinee, in the same order for both forms.")
    del plan["administrations"]["reference"]
    return {"new": new.assign(reference=np.asarray(reference.iloc[:, _place(reference, total) or 0]))}


def _frame(group: pd.DataFrame | ArrayLike, total: str) -> pd.DataFrame:
    if isinstance(group, pd.DataFrame):
        return with_named_index(group)
    if isinstance(group, pd.Series) and fold(str(total)) in [fold(str(name)) for name in group.index.names]:
        # What `value_counts` and `groupby(...).size()` give is a frequency table, not a list of totals.
        return with_named_index(group.to_frame("count"))
    if isinstance(group, pd.Series) and group.name in ("count", "proportion"):
        raise DataError(
            f"A Series named '{group.name}' could hold totals or frequencies. For totals, add .rename(\"{total}\"). "
            f'For counts of the scores in its index, add .rename_axis("{total}").'
        )
    if np.ndim(group) != 1:
        raise DataError("Give each group as a sequence of totals, or as a DataFrame with total and anchor columns.")
    return pd.DataFrame({total: np.asarray(group)})


def _place(frame: pd.DataFrame, name: str) -> int | None:
    """Where a column is, whatever its case."""
    labels = frame.columns.tolist()
    return next((place for place, label in enumerate(labels) if fold(str(label)) == fold(str(name))), None)


def _ends(scale: Scale | None, groups: list[pd.DataFrame], column: str) -> dict[str, float]:
    """A scale as a plan gives it."""
    if scale is None:
        found = [group.iloc[:, place] for group in groups if (place := _place(group, column)) is not None]
        highest = [pd.to_numeric(scores, errors="coerce").max() for scores in found]
        return {"max": float(np.ceil(max([1, *filter(np.isfinite, highest)])))}
    if isinstance(scale, range) and scale:
        scale = (scale[0], scale[-1], scale.step)
    if isinstance(scale, tuple | list) and len(scale) in (2, 3):
        return dict(zip(("min", "max", "step"), map(float, scale), strict=False))
    if isinstance(scale, int | float | np.number):
        return {"max": float(scale)}
    raise PlanError(f"A scale is the highest score, (lowest, highest) or (lowest, highest, step). Found {scale!r:.60}.")
