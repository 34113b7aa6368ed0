"""Beta4 presmoothing: true scores have a four-parameter beta distribution, and errors are binomial (Lord, 1965).

It is fitted by the method of moments. Where no beta within 0 and 1 has all four, one that has three and an end at 0 or
1 serves, whichever comes nearer to the fourth. Failing that, a beta from 0 to 1 has two (Hanson, 1991).
"""

from typing import Any

import numpy as np

from equichain.equating.complex_step import real
from equichain.equating.samples.distributions import Margins
from equichain.equating.samples.groups import Group
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array
from equichain.errors import EquatingError


class BetaBinomialSummary(Summary[Margins]):
    """Features are four factorial moments of the total, and of any anchor, whose means are the true scores' moments."""

    smoothed = True

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        self.lengths = [scale.size - 1 for scale in (group.scale, *group.anchor_scales)]
        if min(self.lengths) < 4:
            raise EquatingError(
                f'{group.name} has a score with under 5 possible values, too few for "beta4". Remove it.'
            )
        scores = zip((group.total, group.anchor), self.lengths, strict=False)
        self.features = np.hstack([factorial_terms(positions, length) for positions, length in scores])

    @property
    def cost(self) -> int:
        return sum(self.lengths)

    @property
    def settings(self) -> dict[str, float]:
        with np.errstate(all="ignore"):
            return {"moments": int(_true_scores(self.means[:, :4])[1][0, 0])}

    def view(self, means: Array, n: Any) -> Margins:
        with np.errstate(all="ignore"):
            moments = np.hsplit(means, len(self.lengths))
            total, *anchor = map(_probabilities, (_true_scores(each)[0] for each in moments), self.lengths)
        if means is self.means and not np.isfinite(np.hstack([total, *anchor])).all():
            raise EquatingError(
                f"no beta distribution fits {self.group.name}, whose scores vary no more than binomial errors would. "
                'Use presmooth = "aic", or a linear method.'
            )
        return Margins(total, anchor[0] if anchor else np.ones((len(total), 1)))


def factorial_terms(correct: Array, length: float) -> Array:
    """For each number correct, unbiased estimates of the true proportion's first four powers."""
    orders = np.arange(4 if length > 3 else 2)
    return np.cumprod((correct[:, None] - orders) / (length - orders), axis=1)


def four_parameter_beta(moments: Array) -> Array:
    """For each row of four moments about 0: the shapes, and the two ends. NaN if no such beta lies within 0 and 1."""
    mean, second, third, fourth = moments.T
    spread = second - mean**2
    skewness = (third - 3 * mean * second + 2 * mean**3) / (spread * np.sqrt(spread))
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / spread**2
    size = 6 * (kurtosis - skewness**2 - 1) / (6 + 3 * skewness**2 - 2 * kurtosis)
    root = np.sqrt((size + 2) ** 2 * skewness**2 + 16 * (size + 1))
    a, width = size / 2 * (1 - (size + 2) * skewness / root), np.sqrt(spread) * root / 2
    lower = mean - width * a / size
    return _checked(a, size - a, lower, lower + width, spread)


def _true_scores(moments: Array) -> tuple[Array, Array]:
    """Each row's beta distribution, and how many of the moments it has."""
    mean, second, third, fourth = moments.T
    spread, zero = second - mean**2, 0 * mean
    size = mean * (1 - mean) / spread - 1
    two = _checked(mean * size, (1 - mean) * size, zero, zero + 1, spread)
    a, b, width = _from_an_end(mean, second, third)
    from_zero = _checked(a, b, zero, width, spread)
    b, a, width = _from_an_end(1 - mean, 1 - 2 * mean + second, 1 - 3 * mean + 3 * second - third)
    to_one = _checked(a, b, 1 - width, zero + 1, spread)
    misses = (np.nan_to_num(np.abs(real(_fourth_moment(each) - fourth)), nan=np.inf) for each in (from_zero, to_one))
    three = np.where(np.less(*misses)[:, None], from_zero, to_one)
    four = four_parameter_beta(moments)
    fits = [np.isfinite(real(each)[:, :1]) for each in (four, three)]
    return np.select(fits, [four, three], two), np.select(fits, [4, 3], 2)


def _from_an_end(first: Array, second: Array, third: Array) -> tuple[Array, Array, Array]:
    """The shapes and width w of the beta from 0 that has these moments: m_(k+1) / m_k = w (a + k) / (a + b + k)."""
    low, middle, high = first, second / first, third / second
    size = 2 * (middle - high) / (high + low - 2 * middle)
    width = middle * (size + 1) - low * size
    return low * size / width, size - low * size / width, width


def _fourth_moment(beta: Array) -> Array:
    a, b, lower, upper = beta.T[:, :, None]
    powers = np.arange(5)
    own = np.cumprod(np.where(powers, (upper - lower) * (a + powers - 1) / (a + b + powers - 1), 1), axis=1)
    return np.asarray((own * lower ** powers[::-1]) @ [1, 4, 6, 4, 1])


def _checked(a: Array, b: Array, lower: Array, upper: Array, spread: Array) -> Array:
    beta = np.stack([a, b, lower, upper], axis=1)
    sound = (a.real > 0) & (b.real > 0) & (lower.real >= 0) & (lower.real < upper.real) & (upper.real <= 1)
    return np.where((sound & (spread.real > 0))[:, None], beta, np.nan)


def _probabilities(beta: Array, length: int) -> Array:
    """Each score's probability.

    With t from the beta on 0 to 1, an item is right with probability lower + (upper − lower) t. That is a beta-binomial
    score in which each wrong answer turns right with probability lower / upper, and each right one then stays
    right with probability `upper`.
    """
    a, b, lower, upper = beta.T[:, :, None]
    scores = np.arange(length)
    ratios = (length - scores) * (a + scores) / ((scores + 1) * (b + length - scores - 1))
    logs = np.hstack([0 * a, np.log(ratios).cumsum(axis=1)])
    probabilities = np.exp(logs - logs.real.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return _thinned(_thinned(probabilities.T[::-1], 1 - (lower / upper).T)[::-1], upper.T).T


def _thinned(probabilities: Array, kept: Array) -> Array:
    """The distribution of a count of which each unit is kept with some probability, by Horner's rule.

    Counts are in rows, and replicates in columns.
    """
    if (kept == 1).all():
        return probabilities
    result, lost = np.zeros(probabilities.shape, probabilities.dtype), 1 - kept
    for done, row in enumerate(probabilities[::-1]):
        carried = kept * result[:done]
        result[:done] *= lost
        result[1 : done + 1] += carried
        result[0] += row
    return result
