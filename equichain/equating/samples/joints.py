"""The observed joint distribution of totals and anchor scores, which frequency estimation takes from a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.complex_step import jacobian, real
from equichain.equating.samples.distributions import Margins, earned_scores, in_columns, sum_by
from equichain.equating.samples.summaries import Derivatives, Summary
from equichain.equating.scales import Array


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


class JointSummary(Summary[Joint]):
    """One indicator for each cell."""

    @property
    def cost(self) -> int:
        return len(self.group.counts) + self.group.scale.size

    def totals(self, weights: Array) -> Array:
        return weights

    def derivatives(self, function: Callable[[Joint], Array], batch: int) -> Derivatives:
        places = np.arange(len(self.group.counts))[:, None]
        return Derivatives(np.ones(places.shape), places, self._jacobian(function, batch))

    def view(self, means: Array, n: Any) -> Joint:
        group = self.group
        if means is self.means:
            cells, size = group.anchor * group.scale.size + group.total, group.anchor_size * group.scale.size
            table = np.bincount(cells, means[0], size).reshape(group.anchor_size, -1)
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


class ReweightedSummary(JointSummary):
    """The same, for a method that does not read the whole table.

    Such a method sees a cell only through the anchor's margin and some reweighted margins of the total. So its
    derivatives need a step for each score, and not for each cell.
    """

    def derivatives(self, function: Callable[[Any], Array], batch: int) -> Derivatives:
        group, read = self.group, _MarginsRead(self.observed)
        function(read)
        (earned, total), (anchors_earned, anchor) = earned_scores(group.total), earned_scores(group.anchor)
        starts = len(earned) * np.arange(len(read.weights) + 1)

        def stepped(steps: Array) -> Array:
            *totals, anchors = np.hsplit(steps, starts[1:])
            totals = [in_columns(each, earned, group.scale.size) for each in totals]
            return function(_MarginsRead(self.observed, in_columns(anchors, anchors_earned, group.anchor_size), totals))

        features = np.array([*(weights[0, group.anchor] for weights in read.weights), np.ones(len(anchor))]).T
        places = np.array([total] * len(read.weights) + [anchor]).T + starts
        return Derivatives(features, places, jacobian(stepped, np.zeros(starts[-1] + len(anchors_earned)), batch))


class _MarginsRead:
    """Stands in for a `Joint` during one call of a method, and notes the `weights` of the margins that it reads.

    `anchor_steps` are added to the anchor's margin, and `total_steps` to those of the total, in the order of reading.
    """

    def __init__(self, at: Joint, anchor_steps: Array | float = 0.0, total_steps: Sequence[Array] = ()) -> None:
        self.at, self.anchor, self.total_steps = at, at.anchor + anchor_steps, iter(total_steps)
        self.weights: list[Array] = []

    @property
    def total(self) -> Array:
        return self.reweighted(np.ones(self.at.anchor.shape))

    def reweighted(self, weights: Array) -> Array:
        self.weights.append(real(weights))
        return np.asarray(self.at.reweighted(weights) + next(self.total_steps, 0.0))
