"""The observed score distributions that a curved link takes from a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.samples.groups import Group
from equichain.equating.samples.summaries import Derivatives, FewSteps, Summary
from equichain.equating.scales import Array, ScoreScale


@dataclass(frozen=True, eq=False)
class Margins:
    """The probability of each total and of each anchor score, with a row for each replicate."""

    total: Array
    anchor: Array

    def anchor_shifted(self, scales: Sequence[ScoreScale], which: int, points: float) -> tuple["Margins", float]:
        """The same with one anchor's scores raised by `points` but kept on its scale, and how far their mean rises.

        Examinees who land between two possible scores are shared between them.
        """
        scale, later = scales[which], prod(each.size for each in scales[which + 1 :])
        shares = Curve(scale, scale.points).weights(np.clip(scale.points + points, scale.min, scale.max))
        shifted = self._with_anchor(AnchorMove(shares, later))
        change = (shifted.anchor - self.anchor).reshape(-1, scale.size, later).sum(axis=(0, 2))
        return shifted, float(change @ scale.points)

    def _with_anchor(self, move: "AnchorMove") -> "Margins":
        return Margins(self.total, move.probabilities(self.anchor))


class AnchorMove(NamedTuple):
    """`shares` has a row for each score on one anchor, which says to which scores its examinees go.

    In a cross-table of anchors, those after that one have `later` combinations of scores.
    """

    shares: Array
    later: int

    def probabilities(self, before: Array) -> Array:
        """Those of the cross-table's cells after the move."""
        return self._times(before, self.shares)

    def weights(self, after: Array) -> Array:
        """The mean weight that each cell's examinees get, when cells are weighted after the move."""
        return self._times(after, self.shares.T)

    def _times(self, values: Array, matrix: Array) -> Array:
        by_score = values.reshape(-1, len(matrix), self.later).swapaxes(1, 2)
        return np.tensordot(by_score, matrix, 1).swapaxes(1, 2).reshape(values.shape)


class MarginSummary(Summary[Margins]):
    """One indicator for each total that someone earned and, if there is an anchor, for each such anchor score."""

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        margins = [(group.total, group.scale.size), (group.anchor, group.anchor_size)][: 1 + bool(group.anchor_scales)]
        self.margins: list[_Margin] = []
        self.size = 0
        for scores, size in margins:
            earned, places = earned_scores(scores)
            self.margins.append(_Margin(size, earned, slice(self.size, self.size + len(earned)), places))
            self.size += len(earned)

    @property
    def cost(self) -> int:
        return self.group.scale.size + self.group.anchor_size

    def totals(self, weights: Array) -> Array:
        return np.concatenate([sum_by(weights, each.places, len(each.earned)) for each in self.margins], axis=1)

    def view(self, means: Array, n: Any) -> Margins:
        total, *anchor = (in_columns(means[:, each.features], each.earned, each.size) for each in self.margins)
        return Margins(total, anchor[0] if anchor else np.ones((len(total), 1)))

    def derivatives(self, function: Callable[[Margins], Array], batch: int) -> Derivatives:
        return self._with_features(self._jacobian(function, batch))

    def few_steps(self, by_rank: bool) -> FewSteps | None:
        """Two for each margin, since each equivalent interpolates its cumulative distribution at just one position.

        A step of 1 in every cumulative probability gives the equivalent's slope in it there. A step of k in the kth
        gives that slope times the position. A score's probability then counts by how much of the score lies below.
        """
        if not by_rank:
            return None
        directions = np.zeros((2 * len(self.margins), self.size))
        for row, (_, earned, features, _) in zip((0, 2), self.margins, strict=False):
            directions[row, features.start] = directions[row + 1, features] = 1
            directions[row : row + 2, features.stop - 1] -= 1, len(earned)
        return FewSteps(directions, self._from_positions)

    def _from_positions(self, changes: Array) -> Derivatives:
        jacobian, knots = np.zeros((self.size, changes.shape[1])), np.arange(changes.shape[1])
        for slope, moment, margin in zip(changes[::2], changes[1::2], self.margins, strict=True):
            own, scores = jacobian[margin.features], np.arange(len(margin.earned))
            at = scores[1:].searchsorted(moment / np.where(slope, slope, 1), "right")
            np.copyto(own, slope, where=scores[:, None] < at)
            own[at, knots] = moment - at * slope
        return self._with_features(jacobian)

    def _with_features(self, jacobian: Array) -> Derivatives:
        places = np.array([each.places + each.features.start for each in self.margins]).T
        return Derivatives(np.ones(places.shape), places, jacobian)


class _Margin(NamedTuple):
    """Of a scale's `size` scores, those `earned` are these `features`. `places` has each cell's place among them."""

    size: int
    earned: Array
    features: slice
    places: Array


def earned_scores(scores: Array) -> tuple[Array, Array]:
    """The scores that someone earned, in order, and each cell's place among them."""
    earned = np.bincount(scores) > 0
    return earned.nonzero()[0], (earned.cumsum() - 1)[scores]


def in_columns(values: Array, columns: Array, size: int) -> Array:
    """Rows of length `size`, with the values in `columns` and 0 elsewhere."""
    rows = np.zeros((len(values), size), values.dtype)
    rows[:, columns] = values
    return rows


def sum_by(values: Array, labels: Array, size: int) -> Array:
    """The sums of the columns of `values` that share each label from 0 to `size` − 1."""
    if len(values) == 1 and values.dtype == float and len(labels):
        return np.bincount(labels, values[0], size)[None]
    if (labels[1:] < labels[:-1]).any():
        order = np.argsort(labels, kind="stable")
        values, labels = values.take(order, axis=1), labels[order]
    sums = np.zeros((len(values), size), values.dtype)
    starts = (labels != np.concatenate([[-1], labels[:-1]])).nonzero()[0]
    sums[:, labels[starts]] = np.add.reduceat(values, starts, axis=1)
    return sums
