"""The observed score distributions that a curved link takes from a group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.complex_step import real
from equichain.equating.curves import Curve
from equichain.equating.samples.groups import Group
from equichain.equating.samples.summaries import Summary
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


@dataclass(frozen=True, eq=False)
class Joint(Margins):
    reweighted: Callable[[Array], Array]
    """The totals' distribution when examinees are weighted by their anchor score."""
    table: Callable[[], Array]
    """The probabilities by replicate, total and anchor score."""

    def _with_anchor(self, shares: Array) -> "Joint":
        return Joint(
            self.total,
            self.anchor @ shares,
            lambda weights: self.reweighted(weights @ shares.T),
            lambda: self.table() @ shares,
        )


class MarginSummary(Summary[Margins]):
    """One indicator for each total that someone earned, and for each such anchor score."""

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        self.earned, total = np.unique(group.total, return_inverse=True)
        self.anchors_earned, anchor = np.unique(group.anchor, return_inverse=True)
        self.columns = total, len(self.earned) + anchor
        self.size = len(self.earned) + len(self.anchors_earned)

    @property
    def cost(self) -> int:
        return self.group.scale.size + self.group.anchor_size

    def totals(self, weights: Array) -> Array:
        total, anchor = (sum_by(weights, column, self.size) for column in self.columns)
        both: Array = total + anchor
        return both

    def features_times(self, rows: slice, matrix: Array) -> Array:
        product: Array = matrix[self.columns[0][rows]] + matrix[self.columns[1][rows]]
        return product

    def view(self, means: Array, n: Any) -> Margins:
        total = np.zeros((len(means), self.group.scale.size), means.dtype)
        anchor = np.zeros((len(means), self.group.anchor_size), means.dtype)
        total[:, self.earned], anchor[:, self.anchors_earned] = np.hsplit(means, [len(self.earned)])
        return Margins(total, anchor)


class JointSummary(Summary[Joint]):
    """One indicator for each cell."""

    @property
    def cost(self) -> int:
        return len(self.group.counts) + self.group.scale.size

    def totals(self, weights: Array) -> Array:
        return weights

    def features_times(self, rows: slice, matrix: Array) -> Array:
        return matrix[rows]

    def view(self, means: Array, n: Any) -> Joint:
        group = self.group
        if means is self.means:
            table = np.zeros((group.anchor_size, group.scale.size))
            np.add.at(table, (group.anchor, group.total), means[0])
            return Joint(
                table.sum(axis=0)[None], table.sum(axis=1)[None], lambda weights: weights @ table, lambda: table.T[None]
            )
        if np.iscomplexobj(means):  # The sums are linear in T, so only the steps need summing, in real numbers.
            at, step = self.observed, self.view(np.ascontiguousarray(means.imag), n)
            return Joint(
                at.total + 1j * step.total,
                at.anchor + 1j * step.anchor,
                lambda weights: at.reweighted(weights) + 1j * step.reweighted(real(weights)),
                lambda: at.table() + 1j * step.table(),
            )
        shape = len(means), group.scale.size, group.anchor_size
        return Joint(
            sum_by(means, group.total, group.scale.size),
            sum_by(means, group.anchor, group.anchor_size),
            lambda weights: sum_by(means * weights[:, group.anchor], group.total, group.scale.size),
            lambda: sum_by(means, group.total * shape[2] + group.anchor, shape[1] * shape[2]).reshape(shape),
        )


def sum_by(values: Array, labels: Array, size: int) -> Array:
    """The sums of the columns of `values` that share each label from 0 to `size` − 1."""
    if (labels[1:] < labels[:-1]).any():
        order = np.argsort(labels, kind="stable")
        values, labels = values.take(order, axis=1), labels[order]
    sums = np.zeros((len(values), size), values.dtype)
    starts = np.flatnonzero(labels != np.concatenate([[-1], labels[:-1]]))
    sums[:, labels[starts]] = np.add.reduceat(values, starts, axis=1)
    return sums
