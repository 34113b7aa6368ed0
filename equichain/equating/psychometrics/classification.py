"""Conditional error of measurement, and the consistency and accuracy of a decision (Livingston and Lewis, 1995).

Scores here are proportions of the form's range. The form is taken to behave as a test of `length` equally hard,
independent items, so that an examinee's score is binomial given the true score.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from equichain.equating.psychometrics.item_analysis import NO_VARIANCE, variance
from equichain.equating.samples.beta_binomial import factorial_terms, four_parameter_beta
from equichain.equating.scales import Array

NODES = 128
"""Of the Gauss-Legendre rule on each side of the cut."""
MARGIN = 1e-6
"""A reliability this near to 0 or 1 differs from it only by rounding error."""


@dataclass(frozen=True)
class TrueScores:
    """A beta distribution with shapes `a` and `b`, which runs from `lower` to `upper`."""

    a: float
    b: float
    lower: float = 0.0
    upper: float = 1.0

    @property
    def name(self) -> str:
        return "two-parameter beta" if (self.lower, self.upper) == (0, 1) else "four-parameter beta"

    def share_below(self, score: float) -> float:
        return float(special.betainc(self.a, self.b, np.clip((score - self.lower) / (self.upper - self.lower), 0, 1)))

    def quantiles(self, shares: Array) -> Array:
        return np.asarray(self.lower + (self.upper - self.lower) * special.betaincinv(self.a, self.b, shares))


@dataclass(frozen=True, eq=False)
class BinomialModel:
    """`shares` is the distribution of the totals over the form's possible scores, and `length` its effective length."""

    shares: Array
    length: float

    @classmethod
    def of(cls, frequencies: Array, reliability: float) -> "BinomialModel | None":
        """None unless the reliability is between 0 and 1, the totals vary, and some are at neither end of the scale."""
        scores, shares = np.linspace(0, 1, len(frequencies)), frequencies / frequencies.sum()
        mean, spread = float(shares @ scores), variance(scores, shares)
        if not (MARGIN < reliability < 1 - MARGIN and spread > NO_VARIANCE and shares[1:-1].any()):
            return None
        return cls(shares, (mean * (1 - mean) - reliability * spread) / (spread * (1 - reliability)))

    @cached_property
    def true_scores(self) -> TrueScores:
        """By the method of moments (Lord, 1965): four parameters or, if no such beta lies within 0 and 1, two."""
        moments = self.shares @ factorial_terms(np.linspace(0, self.length, len(self.shares)), self.length)
        mean, spread = moments[0], moments[1] - moments[0] ** 2
        size = mean * (1 - mean) / spread - 1
        return (len(moments) == 4 and _four_parameter_beta(moments)) or TrueScores(mean * size, (1 - mean) * size)

    def csem(self, row: int) -> float:
        """The error of measurement at a raw score, in steps. It is Lord's binomial error with Keats's correction."""
        return math.sqrt(row * (len(self.shares) - 1 - row) / (self.length - 1))

    def consistency_and_accuracy(self, row: int) -> tuple[float, float]:
        """For a cut that is reached at this row of the scale, and that lies half a step below it.

        They are the shares of examinees who would get the same decision from another form, and from their true score.
        """
        if row == 0:
            return 1.0, 1.0
        cut = (row - 0.5) / (len(self.shares) - 1)
        below, (nodes, weights) = self.true_scores.share_below(cut), special.roots_legendre(NODES)
        nodes, truly_passes = (nodes + 1) / 2, np.repeat([False, True], NODES)
        true = self.true_scores.quantiles(np.concatenate([below * nodes, below + (1 - below) * nodes]))
        mass = np.concatenate([below * weights, (1 - below) * weights])
        # This is a binomial's upper tail, and it needs neither the length nor the passing score to be whole.
        needed = self.length * cut + 0.5
        passes = special.betainc(needed, self.length - needed + 1, true)
        consistency = accuracy = 0.0
        for observed, chance, truly in (
            (self.shares[row:].sum(), passes, truly_passes),
            (self.shares[:row].sum(), 1 - passes, ~truly_passes),
        ):
            # The model's share who get this decision is scaled to the share who did.
            joint = observed * mass * chance / max(mass @ chance, np.finfo(float).tiny)
            consistency, accuracy = consistency + joint @ chance, accuracy + joint @ truly
        return float(consistency), float(accuracy)


def _four_parameter_beta(moments: Array) -> TrueScores | None:
    with np.errstate(all="ignore"):
        beta = four_parameter_beta(moments[None])[0]
    return TrueScores(*beta.tolist()) if np.isfinite(beta).all() else None
