"""The moments that a linear link with several anchors takes from a group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.samples.groups import Group
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array, ScoreScale


@dataclass(frozen=True, eq=False)
class Covariances:
    """For each replicate, the means and the covariance matrix of the total and then each anchor."""

    means: Array
    matrix: Array

    def anchor_shifted(self, scales: Sequence[ScoreScale], which: int, points: float) -> tuple["Covariances", float]:
        """The same with every score on one anchor raised by `points`, and how far their mean rises."""
        return Covariances(self.means + points * np.eye(1 + len(scales))[1 + which], self.matrix), points


class CovarianceSummary(Summary[Covariances]):
    """Features are the scores, centred so that variances lose no precision, and their products."""

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        axes = zip((group.scale, *group.anchor_scales), (group.total, *group.anchor_positions), strict=True)
        scores = np.array([scale.points[positions] for scale, positions in axes]).T
        self.centres = group.weights @ scores / group.n
        scores = scores - self.centres
        self.features = np.hstack([scores, (scores[:, :, None] * scores[:, None]).reshape(len(scores), -1)])

    def view(self, means: Array, n: Any) -> Covariances:
        size = len(self.centres)
        first, second = means[:, :size], means[:, size:].reshape(-1, size, size)
        unbiased = np.reshape(np.divide(n, n - 1), (-1, 1, 1))
        return Covariances(first + self.centres, (second - first[:, :, None] * first[:, None]) * unbiased)
