"""Priors on items' parameters, which keep finite the estimates that the data alone would not.

They are on the scale where the group's ability has mean 0 and standard deviation 1, so they do not depend on the scale
of any fixed items.
"""

from dataclasses import dataclass

import numpy as np

from equichain.equating.irt.items import IrtModel
from equichain.equating.scales import Array

Terms = tuple[Array, Array, Array]
"""For each parameter: its log density up to a constant, the derivative of that, and the negative second derivative."""


@dataclass(frozen=True)
class ItemPriors:
    """Each field's default is to have no such prior."""

    intercept_weight: float = 0.0
    """w in the log density −4w log cosh(intercept / 4). However extreme the intercept, this pulls on it less than w
    examinees would, so an unused score is given an expected count of about w."""
    slope_weight: float = 0.0
    """w in the log density w (log slope − slope), a gamma distribution with its mode at 1."""
    slope_lognormal: tuple[float, float] | None = None
    """The mean and standard deviation of the log slope of an item with guessing, in place of the gamma distribution.
    It is a density in the slope."""
    guessing_logit: tuple[float, float] | None = None
    """The mean and standard deviation of a normal density in the logit of guessing."""

    def of_intercepts(self, intercepts: Array) -> Terms:
        weight, tangent = self.intercept_weight, np.tanh(intercepts / 4)
        log_cosh = np.logaddexp(intercepts / 4, -intercepts / 4)
        return -4 * weight * log_cosh, -weight * tangent, weight * (1 - tangent**2) / 4

    def of_slopes(self, slopes: Array) -> Terms:
        if not (weight := self.slope_weight):
            return _flat(slopes)
        return weight * (np.log(slopes) - slopes), weight * (1 / slopes - 1), weight / slopes**2

    def of_slopes_with_guessing(self, slopes: Array) -> Terms:
        if self.slope_lognormal is None:
            return self.of_slopes(slopes)
        logs = np.log(slopes)
        value, first, second = _normal(logs, *self.slope_lognormal)
        return value - logs, (first - 1) / slopes, (second + first - 1) / slopes**2

    def of_guessing(self, logits: Array) -> Terms:
        return _flat(logits) if self.guessing_logit is None else _normal(logits, *self.guessing_logit)


NO_PRIORS = ItemPriors()


def default_priors(model: IrtModel) -> ItemPriors:
    """They move a table by under 0.01 at N = 3,000. The 3PL's slopes and guessing need stronger ones."""
    if model == "3pl":
        return ItemPriors(0.03, 0.03, slope_lognormal=(0.2, 0.5), guessing_logit=(-1.4, 0.5))
    return ItemPriors(0.03, 0.03)


def _normal(values: Array, mean: float, sd: float) -> Terms:
    return -(((values - mean) / sd) ** 2) / 2, (mean - values) / sd**2, np.full(len(values), sd**-2)


def _flat(values: Array) -> Terms:
    return np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values))
