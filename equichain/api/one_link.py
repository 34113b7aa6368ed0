"""`equichain.equate`: one link, with no plan to write."""

import datetime
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equichain.api.evaluation import evaluate
from equichain.api.frames import shown_as_html, shown_as_text
from equichain.api.results import Results
from equichain.api.scales import OmittedArguments, Scale, plan_scale
from equichain.equating.chain.caveats import caveat
from equichain.equating.curves import Curve
from equichain.equating.irt.methods import IRT_METHODS
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError, suggest
from equichain.readers.counts import DoubtfulCountsError
from equichain.readers.formats import with_named_index
from equichain.schemas.reading import fold

_NAMES_A_SCORE = re.compile("score|total|raw|points|marks")


@dataclass(frozen=True, repr=False)
class Equating:
    """The conversion from the new form to the reference form."""

    results: Results
    omitted: OmittedArguments = field(default_factory=OmittedArguments)

    def table(self) -> pd.DataFrame:
        return self.results.table("new")

    def bootstrap(self, reps: int = 1000, seed: int = 0) -> pd.DataFrame:
        return self.results.bootstrap("new", reps, seed)

    def compare(self, methods: str | Sequence[str] = ()) -> pd.DataFrame:
        """Other methods' conversions. Of the usual ones, those that need an argument that was left out are omitted."""
        table, link = self.results.compare("new", methods), self.results.plan.links[0]
        family, fit = ANCHOR_METHODS if link.anchor else PLAIN_METHODS, self.results.program.fit(link.label)
        for method in table["method"].unique():
            options = {"bandwidth": link.bandwidth}
            smoothed = link.presmooth or "presmooth" not in link.definition.options
            tried = options | ({"presmooth": True} if smoothed and "presmooth" in family[method].options else {})
            try:
                self.omitted.check_method(method, tried)
                other = Curve(fit.curve.scale, table["equated"][table["method"] == method].to_numpy())
                self.omitted.check_fit(method, tried, replace(fit, curve=other))
            except PlanError as error:
                if len(methods):
                    raise
                table.attrs["undefined"][method] = reason = f"{method} is left out: {error}"
                warnings.warn(reason, stacklevel=2)
                table = table[table["method"] != method].reset_index(drop=True)
        return table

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

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        table = self.table().drop(columns=["se_independent", "se_anchor"])
        return self._title(), table, caveat([self.results.conversion("new")])

    def __repr__(self) -> str:
        return shown_as_text(*self._shown())

    def _repr_html_(self) -> str:
        return shown_as_html(*self._shown())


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
    With no scale, both run from 0 to the highest score in the data, and a result that would depend on that is
    refused. `options` are those of a plan's link: `weight`, `presmooth`, `bandwidth`, `shrink` and `design`.
    """
    if method in IRT_METHODS:
        raise PlanError(f"{method} needs each form's items. Give them in a plan, and call equichain.evaluate.")
    groups = {"new": _frame(new, total), "reference": _frame(reference, total)}
    anchored = anchor is not None or anchor_scale is not None or method in ANCHOR_METHODS.keys() - PLAIN_METHODS.keys()
    anchor = "anchor" if anchor is None else anchor
    anchored = anchored or any(_place(group, anchor) is not None for group in groups.values())
    anchored &= options.get("design") not in ("single-group", "random-groups")
    _check_columns(groups, {"total": total, "anchor": anchor} if anchored else {"total": total})
    omitted = OmittedArguments(
        scale is None, reference_scale is None, anchored and anchor_scale is None, internal is None
    )
    omitted.check_method(method, options)
    ends = _scale_keys(scale, list(groups.values()), total)
    plan: dict[str, Any] = {
        "base": "reference",
        "forms": {
            "new": ends,
            "reference": ends if reference_scale is None else plan_scale(reference_scale),
        },
        "administrations": {name: {"form": name, "date": datetime.date.min} for name in groups},
        "data": {"columns": {"total": str(total)}},
        "links": [{"new": "new", "reference": "reference", "method": method, **options}],
    }
    if options.get("design") == "single-group":
        groups = _single_group(plan, groups, total)
    elif anchored:
        plan["anchors"] = {
            "anchor": _scale_keys(anchor_scale, list(groups.values()), anchor) | {"internal": bool(internal)}
        }
        plan["data"]["columns"]["anchor"] = str(anchor)
        plan["links"][0]["anchor"] = "anchor"
    try:
        results = evaluate(plan, groups)
    except PlanError as error:
        # The caller wrote no plan, so its keys would only confuse.
        raise PlanError(re.sub(r"(?m)^plan: (links\[1\](: |\.))?", "", str(error))) from None
    except DoubtfulCountsError as error:
        raise DataError(
            f"{error.source}: column '{error.header:.40}' may say how many examinees a row stands for. If so, rename "
            "it 'count' and keep only it and the scores. If a row is one examinee, drop the column."
        ) from None
    omitted.check_fit(method, options, results.program.fit(results.plan.links[0].label))
    return Equating(results, omitted)


def _check_columns(groups: Mapping[str, pd.DataFrame], columns: Mapping[str, str]) -> None:
    for name, group in groups.items():
        for argument, column in columns.items():
            if _place(group, column) is None:
                hint = suggest(str(column), map(str, group.columns))
                raise DataError(f"{name}: has no column '{column}'. {hint} Name it with {argument}=\"…\".")


def _single_group(plan: dict[str, Any], groups: Mapping[str, pd.DataFrame], total: str) -> dict[str, pd.DataFrame]:
    """The two sets of totals as one sample's, row by row."""
    new, reference = groups.values()
    if len(new) != len(reference) or any(_place(group, "count") is not None for group in (new, reference)):
        raise DataError("A single group needs one row for each examinee, in the same order for both forms.")
    first, second = (
        group.index if (at := _place(group, "id")) is None else pd.Index(group.iloc[:, at])
        for group in (new, reference)
    )
    if not first.equals(second) and first.is_unique and first.isin(second).all():
        raise DataError(
            "A single group's two sets of totals have the same ids or index in different orders. Sort both alike or, "
            "if the rows are already paired, give the totals as lists."
        )
    del plan["administrations"]["reference"]
    return {"new": new.assign(reference=np.asarray(reference.iloc[:, _place(reference, total) or 0]))}


def _frame(group: pd.DataFrame | ArrayLike, total: str) -> pd.DataFrame:
    if isinstance(group, pd.DataFrame):
        return with_named_index(group)
    if isinstance(group, pd.Series) and fold(str(total)) in [fold(str(name)) for name in group.index.names]:
        # What `value_counts` and `groupby(...).size()` give is a frequency table, not a list of totals.
        return with_named_index(group.to_frame("count"))
    if isinstance(group, pd.Series) and (group.name in ("count", "proportion") or _unnamed_by_score(group)):
        raise DataError(
            f"A Series named '{group.name}' could hold totals or frequencies. For totals, add .rename(\"{total}\"). "
            f'For counts of the scores in its index, add .rename_axis("{total}").'
        )
    if np.ndim(group) != 1:
        raise DataError("Give each group as a sequence of totals, or as a DataFrame with total and anchor columns.")
    if isinstance(group, pd.Series):
        return pd.DataFrame({total: group.to_numpy()}, index=group.index.to_flat_index().rename(None))
    return pd.DataFrame({total: group if isinstance(group, np.ma.MaskedArray) else np.asarray(group)})


def _unnamed_by_score(series: "pd.Series[Any]") -> bool:
    """Whether a Series is like the result of `groupby("raw score").size()`."""
    return series.name is None and bool(_NAMES_A_SCORE.search(fold(str(series.index.name))))


def _place(frame: pd.DataFrame, name: str) -> int | None:
    """Where a column is, whatever its case."""
    labels, sought = frame.columns.tolist(), fold(str(name))
    return next((place for place, label in enumerate(labels) if fold(str(label)) == sought), None)


def _scale_keys(scale: Scale | None, groups: list[pd.DataFrame], column: str) -> dict[str, float]:
    """A scale as a plan gives it. One that was left out runs to the highest score in the groups."""
    if scale is not None:
        return plan_scale(scale)
    found = [group.iloc[:, place] for group in groups if (place := _place(group, column)) is not None]
    highest = [pd.to_numeric(scores, errors="coerce").max() for scores in found]
    return {"max": float(np.ceil(max([1, *filter(np.isfinite, highest)])))}
