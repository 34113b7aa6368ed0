"""The two groups of `equichain.equate` as DataFrames, and the columns in them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equichain.equating.scales import Array
from equichain.errors import DataError, suggest
from equichain.readers.formats import with_named_index
from equichain.schemas.reading import fold

_NAMES_A_SCORE = re.compile("score|total|raw|points|marks")


class GivenGroup:
    """A group as the caller gave it. Its columns are found whatever their case."""

    def __init__(self, name: str, given: pd.DataFrame | ArrayLike, total: str) -> None:
        self.name, self.frame = name, _frame(given, total)
        self._headers = list(map(str, self.frame.columns))
        self._folded = [fold(header) for header in self._headers]

    def has(self, column: str) -> bool:
        return fold(column) in self._folded

    def column(self, column: str) -> "pd.Series[Any]":
        return self.frame.iloc[:, self._folded.index(fold(column))]

    def highest(self, column: str, less: str | None = None) -> float:
        """A column's highest number, or the highest that any examinee has left when another is taken from it."""
        scores = self._numbers(column)
        if less:
            scores = scores - self._numbers(less)
            scores = scores[self._numbers("count") != 0] if self.has("count") else scores
        return float(np.fmax.reduce(scores, initial=-np.inf))

    def _numbers(self, column: str) -> Array:
        return pd.to_numeric(self.column(column), errors="coerce").to_numpy(float, na_value=np.nan)

    def require(self, column: str, naming: str) -> None:
        """Refuse a group that lacks a column, which the argument `naming` would name."""
        if not self.has(column):
            hint = suggest(column, self._headers)
            raise DataError(f"{self.name}: has no column '{column}'. {hint} Name it with {naming}.")


def single_group(new: GivenGroup, reference: GivenGroup, total: str) -> Mapping[str, pd.DataFrame]:
    """The two sets of totals as one sample's, row by row."""
    if len(new.frame) != len(reference.frame) or new.has("count") or reference.has("count"):
        raise DataError("A single group needs one row for each examinee, in the same order for both forms.")
    first, second = (
        pd.Index(group.column("id")) if group.has("id") else group.frame.index for group in (new, reference)
    )
    if not first.equals(second) and first.is_unique and first.isin(second).all():
        raise DataError(
            "A single group's two sets of totals have the same ids or index in different orders. Sort both alike or, "
            "if the rows are already paired, give the totals as lists."
        )
    return {"new": new.frame.assign(reference=np.asarray(reference.column(total)))}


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
