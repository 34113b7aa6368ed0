"""Control limits for a statistic over administrations of different sizes. They describe, and decide nothing."""

from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array

FEWEST = 4
MEDIAN_RANGE = 0.9539
"""The median distance between two standard normal values."""


@dataclass(frozen=True, eq=False)
class ControlLimits:
    """The limits are NaN where there are too few values to set any."""

    values: Array
    centre: Array
    lower: Array
    upper: Array

    @property
    def outside(self) -> Array:
        outside: Array = (self.values < self.lower - 1e-9) | (self.values > self.upper + 1e-9)
        return outside


def control(values: Array, sizes: Array, variance: float) -> ControlLimits:
    """The examinees' overall mean ± 3 k √(variance / n), as in Laney's p′ chart.

    Groups differ by more than sampling. k allows for that: it is the standardized values' median moving range
    over that of normal values, and at least 1. One wild value hardly moves it.
    """
    centre, se = np.full(len(values), np.average(values, weights=sizes)), np.sqrt(variance / sizes)
    if len(values) < FEWEST or variance <= 0:
        return ControlLimits(values, centre, centre * np.nan, centre * np.nan)
    excess = max(1.0, float(np.median(np.abs(np.diff((values - centre) / se)))) / MEDIAN_RANGE)
    return ControlLimits(values, centre, centre - 3 * excess * se, centre + 3 * excess * se)


def mean_control(means: Array, variances: Array, sizes: Array) -> ControlLimits:
    return control(means, sizes, float(np.average(variances, weights=sizes)))


def rate_control(rates: Array, sizes: Array, cut_scores: Array) -> ControlLimits:
    """Rates under different scores of a cut are not comparable, so each score has its own limits."""
    centre, lower, upper = np.empty((3, len(rates)))
    for score in np.unique(cut_scores):
        rows = cut_scores == score
        overall = float(np.average(rates[rows], weights=sizes[rows]))
        part = control(rates[rows], sizes[rows], overall * (1 - overall))
        centre[rows], lower[rows], upper[rows] = part.centre, part.lower, part.upper
    return ControlLimits(rates, centre, np.clip(lower, 0, 1), np.clip(upper, 0, 1))
