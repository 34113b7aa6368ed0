"""Weighted correlations of items and of their options with the rest of a form, and coefficient alpha."""

import math
from collections.abc import Sequence

import numpy as np

from equichain.equating.scales import Array

NO_VARIANCE = 1e-12


def variance(scores: Array, weights: Array) -> float:
    """Divided by the sum of the weights."""
    return float(np.average((scores - np.average(scores, weights=weights)) ** 2, weights=weights))


def correlation(scores: Array, rest: Array, weights: Array) -> float:
    """Pearson's correlation. It is NaN if either side does not vary."""
    shares = weights / weights.sum()
    scores, rest = scores - shares @ scores, rest - shares @ rest
    spreads = shares @ scores**2, shares @ rest**2
    return float(shares @ (scores * rest) / math.sqrt(math.prod(spreads))) if min(spreads) > NO_VARIANCE else math.nan


def option_statistics(chosen: Array, options: int, rest: Array, weights: Array) -> tuple[Array, Array]:
    """The share who chose each option, numbered from 0, and the correlation of choosing it with `rest`."""
    shares = weights / weights.sum()
    rest = rest - shares @ rest
    share, covariance = (np.bincount(chosen, values, options) for values in (shares, shares * rest))
    spread = share * (1 - share) * (shares @ rest**2)
    return share, covariance / np.sqrt(np.where(spread > NO_VARIANCE, spread, np.nan))


def alpha(item_variances: Sequence[float], total_variance: float) -> float:
    """Cronbach's coefficient. It is NaN for a single item, or if the totals do not vary."""
    if (count := len(item_variances)) < 2 or total_variance <= NO_VARIANCE:
        return math.nan
    return count / (count - 1) * (1 - sum(item_variances) / total_variance)
