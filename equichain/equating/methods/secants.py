"""Stable errors for a percentile-rank link whose distributions are not smoothed.

The delta method turns an error in a percentile rank into score points by the quantile function's slope at one
point, which in an unsmoothed distribution rests on the few examinees at one score. The secant over the ranks
that the error spans is what the estimate really moves along (Woodruff, 1952).
"""

from collections.abc import Sequence
from functools import reduce
from operator import mul, truediv

import numpy as np

from equichain.equating.complex_step import STEP
from equichain.equating.methods.ranks import Continuous, Rank
from equichain.equating.scales import Array

REACH = 1.96  # standard errors on either side


def secant_factors(stages: Sequence[tuple[Continuous, Rank]], noise: float) -> tuple[Array, Array]:
    """What the new group's and the reference group's errors are multiplied by, at each score.

    `stages` are the distributions that a score passes, in turn by quantile and by rank, and `noise` is 1/N1 + 1/N2.
    The reference group's errors pass only the last.
    """
    ratios = [_secant_over_tangent(distribution, rank, noise) for distribution, rank in stages]
    return reduce(truediv, ratios[1::2], reduce(mul, ratios[::2])), ratios[-1]


def _secant_over_tangent(distribution: Continuous, rank: Rank, noise: float) -> Array:
    tail = rank.tail
    with np.errstate(all="ignore"):
        reach = REACH * np.sqrt(tail * (1 - tail) * noise)
        low, high = np.maximum(tail - reach, tail / 4), np.minimum(tail + reach, (1 + tail) / 2)
        ranks = Rank(np.concatenate([low, high, tail + 1j * STEP], axis=1), np.concatenate([rank.upper] * 3, axis=1))
        below, above, at = distribution.quantile(ranks).reshape(3, -1)
        ratio = (above - below).real / (high - low)[0] / (at.imag / STEP)
    return np.where(np.isfinite(ratio) & (ratio > 0), ratio, 1.0)
