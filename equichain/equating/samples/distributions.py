"""The observed score distributions that a curved link takes from a group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.samples.groups import Group
from equichain.equating.samples.summaries import Derivatives, Summary
from equichain.equating.scales import Array, ScoreScale


@dataclass(frozen=True, eq=False)
class Margins:
    """The probability of each total and of each anchor score, with a row for each replicate."""

    total: Array
    anchor: Array

    def anchor_shifted(self, scale: ScoreScale, points: float) -> tuple["Margins", float]:
        """The same with every anchor score raised by `points` but kept on its scale, and how far their mean rises.

        Examinees who land between two possible scores are shared between them.
        """
        shares = Curve(scale, scale.points).weights(np.clip(scale.points + points, scale.min, scale.max))
        shifted = self._with_anchor(shares)
        return shifted, float((shifted.anchor - self.anchor)[0] @ scale.points)

    def _with_anchor(self, shares: Array) -> "Margins":
        """`shares` has a row for each anchor score, which says to which scores its examinees go."""
        return Margins(self.total, self.anchor @ shares)


class MarginSummary(Summary[Margins]):
    """One indicator for each total that someone earned, and for each such anchor score."""

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        (self.earned, total), (self.anchors_earned, anchor) = earned_scores(group.total), earned_scores(group.anchor)
        self.columns = total, len(self.earned) + anchor
        self.size = len(self.earned) + len(self.anchors_earned)

    @property
    def cost(self) -> int:
        return self.group.scale.size + self.group.anchor_size

    def totals(self, weights: Array) -> Array:
        total, anchor = (sum_by(weights, column, self.size) for column in self.columns)
        both: Array = total + anchor
        return both

    def derivatives(self, function: Callable[[Margins], Array], batch: int) -> Derivatives:
        places = np.array(self.columns).T
        return Derivatives(np.ones(places.shape), places, self._jacobian(function, batch))

    def view(self, means: Array, n: Any) -> Margins:
        total, anchor = means[:, : len(self.earned)], means[:, len(self.earned) :]
        return Margins(
            in_columns(total, self.earned, self.group.scale.size),
            in_columns(anchor, self.anchors_earned, self.group.anchor_size),
        )


def earned_scores(scores: Array) -> tuple[Array, Array]:
    """The scores that someone earned, in order, and each cell's place among them."""
    earned = np.bincount(scores) > 0
    return np.flatnonzero(earned), (earned.cumsum() - 1)[scores]


def in_columns(values: Array, columns: Array, size: int) -> Array:
    """Rows of length `size`, with the values in `columns` and 0 elsewhere."""
    rows = np.zeros((len(values), size), values.dtype)
    rows[:, columns] = values
    return rows


def sum_by(values: Array, labels: Array, size: int) -> Array:
    """The sums of the columns of `values` that share each label from 0 to `size` − 1."""
    if (labels[1:] < labels[:-1]).any():
        order = np.argsort(labels, kind="stable")
        values, labels = values.take(order, axis=1), labels[order]
    sums = np.zeros((len(values), size), values.dtype)
    starts = np.flatnonzero(labels != np.concatenate([[-1], labels[:-1]]))
    sums[:, labels[starts]] = np.add.reduceat(values, starts, axis=1)
    return sums
