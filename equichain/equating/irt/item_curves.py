"""Items' score probabilities at some abilities, and their derivatives.

Without guessing, score k has probability q_k ∝ exp(k × slope × θ + the first k intercepts) (Muraki, 1992). With it,
P_k = (1 − c) q_k, and score 1 has c more. Arrays are by score, item and ability, or by the last two of those.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from equichain.equating.scales import Array


class Derivatives(NamedTuple):
    """Results that depend on two sets of items and a grid, with a column of derivatives for each result."""

    values: Array
    by_new: Array
    """A row for each entry of the new items' `vector`."""
    by_reference: Array
    by_points: Array
    """A row for each point of the grid. The grid's weights stay as they are."""


@dataclass(frozen=True, eq=False)
class ItemCurves:
    """What `Items.curves` returns. A score above an item's highest has probability 0."""

    maxima: Array
    weights: Array
    """As a column, like `slopes` and `guessing`."""
    slopes: Array
    guessing: Array
    abilities: Array
    without_guessing: Array
    """The q_k."""

    @cached_property
    def scores(self) -> Array:
        return np.arange(len(self.without_guessing), dtype=float)[:, None, None]

    @cached_property
    def weighted_scores(self) -> Array:
        """What each score of each item adds to the total."""
        return np.asarray(self.scores * self.weights)

    @cached_property
    def probabilities(self) -> Array:
        probabilities: Array = self.without_guessing * (1 - self.guessing)
        probabilities[1] += self.guessing
        return probabilities

    @cached_property
    def expected_scores(self) -> Array:
        """The means of `weighted_scores`."""
        return np.asarray(self.weights * np.einsum("k,kia->ia", self.scores.ravel(), self.probabilities))

    @cached_property
    def first_derivatives(self) -> Array:
        """dP_k/dθ = slope × (1 − c) q_k (k − m), where m is the mean score under q."""
        return np.asarray(self.slopes * (1 - self.guessing) * self.without_guessing * self._score_deviations)

    @property
    def second_derivatives(self) -> Array:
        """d²P_k/dθ² = slope² × (1 − c) q_k ((k − m)² − v), where v is the variance of the score under q."""
        factors = self.slopes**2 * (1 - self.guessing)
        return np.asarray(factors * self.without_guessing * self._deviations(self._score_deviations**2))

    @property
    def expected_score_slopes(self) -> Array:
        """The derivative of `expected_scores` by ability: weight × slope × (1 − c) v."""
        shares = self.without_guessing
        deviations = self.scores - np.einsum("k,kia->ia", self.scores.ravel(), shares)
        variances = np.einsum("kia,kia,kia->ia", shares, deviations, deviations)
        return np.asarray(self.weights * self.slopes * (1 - self.guessing) * variances)

    def by_parameter(self, values: Array) -> Array:
        """The derivatives of each item's Σ_k values_k P_k by its own parameters: by entry of `vector`, and ability.

        With g for `values` and ḡ for their mean under q, that of step s's intercept is (1 − c) Σ_(k ≥ s) q_k (g_k − ḡ).
        That of the slope is θ times the sum of those, and that of c is g_1 − ḡ.
        """
        deviations = self._deviations(values)
        by_step = (self.without_guessing * deviations)[1:] * (1 - self.guessing)
        for step in reversed(range(len(by_step) - 1)):
            by_step[step] += by_step[step + 1]
        is_step = np.arange(len(by_step)) < self.maxima[:, None]
        return np.concatenate([by_step.sum(axis=0) * self.abilities, by_step.swapaxes(0, 1)[is_step], deviations[1]])

    @cached_property
    def _score_deviations(self) -> Array:
        return self._deviations(self.scores)

    def _deviations(self, values: Array) -> Array:
        # The second pass restores what rounding loses where one score is all but certain.
        deviations: Array = values - (self.without_guessing * values).sum(axis=0)
        deviations -= (self.without_guessing * deviations).sum(axis=0)
        return deviations
