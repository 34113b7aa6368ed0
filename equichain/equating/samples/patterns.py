"""Samples: counts of distinct score patterns, with any sampling weights and clusters."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.responses import Responses
from equichain.equating.samples.unit_keys import unit_keys
from equichain.equating.scales import Array, ScoreScale

BLANK = -1
"""The position of a score that is blank, as an anchor's may be for an examinee whom its links leave out."""
_SCORE, _COUNT, _WEIGHT, _CLUSTER = "score: ", "examinees", "weight", "cluster"  # the stored table's columns


def position_of(scores: Array, scale: ScoreScale) -> Array:
    """Each score's position on the scale, or `BLANK` for NaN."""
    blank = np.isnan(scores)
    return scale.index(np.where(blank, scale.min + BLANK * scale.step, scores) if np.count_nonzero(blank) else scores)


@dataclass(frozen=True, eq=False)
class Sample:
    """One administration's examinees, with a row for those who are alike in every score, in weight and in cluster.

    `patterns` gives, for each column, each row's position on `scales[column]`, or `BLANK`.
    `anchors` names the declared anchors that the source holds, whether or not a link uses them.
    """

    name: str
    scales: Mapping[str, ScoreScale]
    patterns: Mapping[str, Array]
    counts: Array
    anchors: tuple[str, ...] = ()
    weights: Array | None = None
    """The sampling weight of each examinee in a row. None if all weigh the same."""
    clusters: Array | None = None
    """Each row's cluster, numbered from 0. None if examinees were sampled one by one."""
    anchor_items: tuple[AnchorItems, ...] = ()
    """For item-level data, each link's common items. A selection of rows or columns has none."""
    responses: Mapping[str, Responses] = field(default_factory=dict)
    """For each column that numbers response patterns, those patterns. Only IRT links call for such columns."""

    @classmethod
    def tally(
        cls,
        name: str,
        scales: Mapping[str, ScoreScale],
        scores: Mapping[str, Array],
        counts: Array | None = None,
        anchors: Sequence[str] = (),
        *,
        weights: Array | None = None,
        clusters: Array | None = None,
    ) -> "Sample":
        """Count the patterns in valid rows. The order of rows and of columns, and clusters' codes, change nothing."""
        positions = {column: position_of(scores[column], scale) for column, scale in scales.items()}
        counts = np.ones(len(next(iter(positions.values())))) if counts is None else counts
        return cls(name, scales, positions, counts, tuple(anchors), weights, clusters).select(list(scales))

    @classmethod
    def from_table(
        cls, name: str, scales: Mapping[str, ScoreScale], table: Mapping[str, Array], anchors: Sequence[str] = ()
    ) -> Self:
        """The sample whose `to_table` gave `table`."""
        patterns = {column: position_of(table[_SCORE + column], scale) for column, scale in scales.items()}
        clusters = table[_CLUSTER].astype(np.intp) if _CLUSTER in table else None
        return cls(name, scales, patterns, table[_COUNT].astype(np.int64), tuple(anchors), table.get(_WEIGHT), clusters)

    def to_table(self) -> dict[str, Array]:
        """The rows as columns to store."""
        rest = {_COUNT: self.counts, _WEIGHT: self.weights, _CLUSTER: self.clusters}
        scores = {_SCORE + column: self.scores(column) for column in self.scales}
        return scores | {name: values for name, values in rest.items() if values is not None}

    @property
    def simple(self) -> bool:
        """Whether it is a simple random sample: one with no weights and no clusters."""
        return self.weights is None and self.clusters is None

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def unit_counts(self) -> Array:
        """How many sampling units each cluster stands for, which is one, or else each row."""
        return self.counts if self.clusters is None else np.ones(self.clusters.max(initial=-1) + 1, np.int64)

    def left_in(self, kept: str | None) -> Array:
        """Each row's examinees, or 0 where column `kept` leaves them out."""
        return self.counts * self.patterns[kept] if kept else self.counts

    def weights_left_in(self, kept: str | None) -> Array:
        """The total weight of each row's examinees who are left in, scaled so that their mean weight is 1."""
        return scaled_weights(self.left_in(kept), self.weights)

    def scores(self, column: str) -> Array:
        """The column's score in each pattern, or NaN where it is blank."""
        scores: Array = np.append(self.scales[column].points, np.nan)[self.patterns[column]]
        return scores

    def identities(self, column: str) -> Array:
        """Each row's entry in a column, in terms that do not depend on who else is in the sample."""
        table = self.responses.get(column)
        return table.hashes[self.patterns[column]] if table else self.patterns[column]

    def measures_alike(self, other: "Sample", column: str) -> bool:
        """Whether another sample has one of this one's columns, with the same possible scores or the same items."""
        if column in self.responses:
            return column in other.responses and self.responses[column].same_items(other.responses[column])
        return other.scales.get(column) == self.scales[column]

    def frequencies(self, column: str = "total") -> Array:
        """The number of examinees at each of the column's possible scores."""
        return np.bincount(self.patterns[column], self.counts, self.scales[column].size)

    def cells(self, columns: Sequence[str]) -> Array:
        """Each pattern's cell in the flattened cross-table of a few columns.

        A blank falls in the lowest score's cell, so a column with blanks goes with one that marks who is left in.
        """
        if (key := tuple(columns)) not in self._cells:
            shape = [self.scales[column].size for column in columns]
            self._cells[key] = flat_cells([np.maximum(self.patterns[column], 0) for column in columns], shape)
        return self._cells[key]

    @cached_property
    def _cells(self) -> dict[tuple[str, ...], Array]:
        return {}

    def select(self, columns: Sequence[str]) -> "Sample":
        """The same examinees seen through some columns, with rows that are then alike merged, in lexical order."""
        scales = {column: self.scales[column] for column in sorted(set(columns))}
        if not self.simple:
            return self.where(self.counts > 0)._merged(scales)
        sizes = [scale.size for scale in scales.values()]
        rows, counts = _distinct([self.patterns[column] for column in scales], sizes, self.counts)
        return self._with(scales, dict(zip(scales, rows, strict=True)), counts)

    def where(self, kept: Array) -> "Sample":
        """The examinees whose rows are marked in `kept`. Clusters are dropped if each then has one examinee."""
        patterns = {column: positions[kept] for column, positions in self.patterns.items()}
        counts, weights = self.counts[kept], None if self.weights is None else self.weights[kept]
        clusters = None if self.clusters is None else np.unique(self.clusters[kept], return_inverse=True)[1]
        if clusters is not None and clusters.max(initial=-1) + 1 == counts.sum():
            clusters = None
        return self._with(self.scales, patterns, counts, weights, clusters)

    def _merged(self, scales: Mapping[str, ScoreScale]) -> "Sample":
        """Clusters are numbered by what they hold. Equal weights are dropped."""
        columns = [self.patterns[column] for column in scales]
        levels, ranks = np.unique(np.ones(len(self.counts)) if self.weights is None else self.weights, False, True)
        codes = np.zeros_like(ranks)
        if clustered := self.clusters is not None:
            codes = unit_keys(columns, self.counts, self.weights, self.clusters).argsort().argsort()[self.clusters]
        sizes = [*(scale.size for scale in scales.values()), len(levels) or 1, int(codes.max(initial=0)) + 1]
        (*rows, ranks, codes), counts = _distinct([*columns, ranks, codes], sizes, self.counts)
        weights, clusters = levels[ranks].astype(float) if len(levels) > 1 else None, codes if clustered else None
        return self._with(scales, dict(zip(scales, rows, strict=True)), counts, weights, clusters)

    def _with(
        self,
        scales: Mapping[str, ScoreScale],
        patterns: Mapping[str, Array],
        counts: Array,
        weights: Array | None = None,
        clusters: Array | None = None,
    ) -> "Sample":
        responses = {column: table for column, table in self.responses.items() if column in scales}
        return Sample(self.name, scales, patterns, counts, self.anchors, weights, clusters, responses=responses)


def scaled_weights(counts: Array, weights: Array | None) -> Array:
    """Counts times weights, scaled to add up to the counts along the last axis. Zeros if there is no weight."""
    if weights is None:
        return counts
    weighted = counts * weights
    total = weighted.sum(axis=-1, keepdims=True)
    return np.asarray(weighted / np.where(total > 0, total, 1) * counts.sum(axis=-1, keepdims=True))


def _distinct(columns: Sequence[Array], sizes: Sequence[int], counts: Array) -> tuple[list[Array], Array]:
    """The distinct rows of some columns that have examinees, in lexical order, and how many each has."""
    shifts = [int(column.min(initial=0) == BLANK) for column in columns]
    columns = [column + shift if shift else column for column, shift in zip(columns, shifts, strict=True)]
    shape = [size + shift for size, shift in zip(sizes, shifts, strict=True)]
    if prod(shape) > sys.maxsize:
        rows, inverse = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        patterns, totals = tuple(rows.T), np.bincount(inverse, counts)
    else:
        cells, totals = count_cells(flat_cells(columns, shape), counts, prod(shape))
        patterns = cell_positions(cells, shape)
    if np.count_nonzero(earned := totals > 0) < len(totals):
        patterns, totals = tuple(pattern[earned] for pattern in patterns), totals[earned]
    positions = [pattern - shift if shift else pattern for pattern, shift in zip(patterns, shifts, strict=True)]
    return positions, totals.astype(np.int64)


def flat_cells(positions: Sequence[Array], shape: Sequence[int]) -> Array:
    """The cell of a flattened table at each position. This is `np.ravel_multi_index`, several times quicker."""
    assert prod(shape) <= sys.maxsize
    cells = positions[0].astype(np.intp, copy=len(shape) > 1)
    for position, size in zip(positions[1:], shape[1:], strict=True):
        cells *= size
        cells += position
    return cells


def cell_positions(cells: Array, shape: Sequence[int]) -> tuple[Array, ...]:
    """Each cell's position on each axis of a flattened table. This is `np.unravel_index`, several times quicker."""
    positions: list[Array] = []
    for size in shape[:0:-1]:
        rest = cells // size
        positions, cells = [cells - rest * size, *positions], rest
    return cells, *positions


def count_cells(cells: Array, counts: Array, size: int) -> tuple[Array, Array]:
    """The cells in use, in order, and each one's total count. A small table is tallied, not sorted."""
    if size <= 8 * len(cells):
        totals = np.bincount(cells, counts)
        used = (totals > 0).nonzero()[0]
        return used, totals[used]
    if len(cells) and (counts == 1).all():
        ordered = np.sort(cells)
        bounds = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]).nonzero()[0]
        return ordered[bounds[:-1]], np.subtract(bounds[1:], bounds[:-1], dtype=float)
    used, inverse = np.unique(cells, return_inverse=True)
    return used, np.bincount(inverse, counts)
