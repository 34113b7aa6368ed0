"""Samples, as counts of distinct score patterns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from equichain.equating.scales import Array, ScoreScale

BLANK = -1
"""The position of a score that is blank, as an anchor's may be for an examinee whom its links leave out."""


def position_of(scores: Array, scale: ScoreScale) -> Array:
    """Each score's position on the scale, or `BLANK` for NaN."""
    blank = np.isnan(scores)
    return scale.index(np.where(blank, scale.min + BLANK * scale.step, scores) if blank.any() else scores)


@dataclass(frozen=True, eq=False)
class Sample:
    """One administration's examinees.

    `patterns` gives, for each column, its position on `scales[column]` in each distinct pattern, or `BLANK`.
    `anchors` names the declared anchors that the source holds, whether or not a link uses them.
    """

    name: str
    scales: Mapping[str, ScoreScale]
    patterns: Mapping[str, Array]
    counts: Array
    anchors: tuple[str, ...] = ()

    @classmethod
    def tally(
        cls,
        name: str,
        scales: Mapping[str, ScoreScale],
        scores: Mapping[str, Array],
        counts: Array | None = None,
        anchors: Sequence[str] = (),
    ) -> Self:
        """Count the patterns in valid rows. The order of rows and of columns changes nothing."""
        scales = dict(sorted(scales.items()))
        positions = {column: position_of(scores[column], scale) for column, scale in scales.items()}
        return cls(name, scales, *_distinct(scales, positions, counts), tuple(anchors))

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    def scores(self, column: str) -> Array:
        """The column's score in each pattern, or NaN where it is blank."""
        scores: Array = np.append(self.scales[column].points, np.nan)[self.patterns[column]]
        return scores

    def frequencies(self, column: str = "total") -> Array:
        """The number of examinees at each of the column's possible scores."""
        return np.bincount(self.patterns[column], self.counts, self.scales[column].size)

    def cells(self, columns: Sequence[str]) -> Array:
        """Each pattern's cell in the flattened cross-table of a few columns.

        A blank falls in the lowest score's cell, so a column with blanks goes with one that marks who is left in.
        """
        shape = [self.scales[column].size for column in columns]
        return np.asarray(np.ravel_multi_index([self.patterns[column] for column in columns], shape, mode="clip"))

    def select(self, columns: Sequence[str]) -> "Sample":
        """The same examinees, seen through fewer columns."""
        scales = {column: self.scales[column] for column in sorted(set(columns))}
        positions = {column: self.patterns[column] for column in scales}
        return Sample(self.name, scales, *_distinct(scales, positions, self.counts), self.anchors)

    def where(self, kept: Array) -> "Sample":
        """The examinees whose patterns are marked in `kept`."""
        patterns = {column: positions[kept] for column, positions in self.patterns.items()}
        return Sample(self.name, self.scales, patterns, self.counts[kept], self.anchors)


def _distinct(
    scales: Mapping[str, ScoreScale], positions: Mapping[str, Array], counts: Array | None
) -> tuple[dict[str, Array], Array]:
    """The distinct patterns that someone earned, in lexical order, and how many earned each."""
    shifts = [int(column.min(initial=0) == BLANK) for column in positions.values()]
    shape = [scale.size + shift for scale, shift in zip(scales.values(), shifts, strict=True)]
    columns = [column + shift if shift else column for column, shift in zip(positions.values(), shifts, strict=True)]
    if prod(shape) > np.iinfo(np.intp).max:
        rows, inverse = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        patterns, totals = tuple(rows.T), np.bincount(inverse, counts)
    else:
        cells, totals = count_cells(np.asarray(np.ravel_multi_index(columns, shape)), counts, prod(shape))
        patterns = np.unravel_index(cells, shape)
    earned = totals > 0
    kept = {column: pattern[earned] - shift for column, pattern, shift in zip(scales, patterns, shifts, strict=True)}
    return kept, totals[earned].astype(np.int64)


def count_cells(cells: Array, counts: Array | None, size: int) -> tuple[Array, Array]:
    """The cells in use, in order, and each one's total count. A small table is tallied, not sorted."""
    if size <= 8 * len(cells):
        totals = np.bincount(cells, counts)
        used = np.flatnonzero(totals > 0)
        return used, totals[used]
    if counts is None:
        return np.unique(cells, return_counts=True)
    used, inverse = np.unique(cells, return_inverse=True)
    return used, np.bincount(inverse, counts)
