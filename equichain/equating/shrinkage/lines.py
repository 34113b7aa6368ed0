"""Shrinking linear links' shifts and slopes, and lending them the bend that curved priors show.

Everything is on arrays with any leading axes, so a resampling study runs the same code as a conversion.
"""

from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.equating.shrinkage.posterior import (
    OUTLIERS,
    SHIFT_SCALE,
    SLOPE_SCALE,
    Hyperprior,
    LearnedPrior,
    Posterior,
    learn,
    posterior,
)
from equichain.equating.shrinkage.shape import BetaPopulation

BEND_SCALE = 0.02  # s for a bend, in standard deviations of the examinees
# On a bounded scale a shift must fade toward the ends, so slope and bend go with it. The priors teach how much.
TILT_SD = 0.1  # of the log slope that goes with a shift of one standard deviation
BEND_SD = 0.3  # of the bend that goes with a unit shift
POOLED_EXAMINEES = 50  # the pooled variance per examinee counts for this many of a group's own


@dataclass(frozen=True, eq=False)
class LearnedShape:
    """What earlier equatings predict of a link's shift, and of its log slope and bend given the shift."""

    examinees: BetaPopulation
    shift: LearnedPrior
    slope: LearnedPrior
    bend: Array
    """The bend that goes with a unit shift. It is 0 unless some prior is curved."""
    bend_unknown: Array
    """The part of that bend's variance that the priors leave. It is 1 unless some prior is curved."""

    def shapes(self, shift: Array, slope: Array) -> Array:
        """The shift, log slope and bend (…, n, 3) of links with these shifts and slopes."""
        most = self.examinees.greatest_bend(slope)
        return np.stack([shift, slope, np.clip(self.bend[..., None] * shift, -most, most)], axis=-1)


def learn_shape(examinees: BetaPopulation, y: Array, v: Array, toward_identity: bool) -> LearnedShape:
    """From m earlier equatings' shift, log slope and bend `y` (…, m, 3), and their variances `v`.

    With `toward_identity`, only their spread is learned, and their mean is taken as 0.
    """
    sd, shift, taught = examinees.sd[..., 0], y[..., 0], not toward_identity
    slope = Hyperprior(np.full_like(sd, SLOPE_SCALE), toward_identity, taught * TILT_SD / sd, link_outliers=OUTLIERS)
    bend, bent = Hyperprior(BEND_SCALE * sd, True, BEND_SD), taught and np.isfinite(y[..., 2]).any()
    bends = learn(bend, y[..., 2], v[..., 2], shift) if bent else None
    return LearnedShape(
        examinees,
        learn(Hyperprior(SHIFT_SCALE * sd, toward_identity), shift, v[..., 0]),
        learn(slope, y[..., 1], v[..., 1], shift),
        bends.beta if bends else np.zeros_like(sd),
        bends.beta_variance / BEND_SD**2 if bends else np.ones_like(sd),
    )


def shrink_lines(learned: LearnedShape, y: Array, v: Array, correlations: Array | None = None) -> tuple[Posterior, ...]:
    """The shifts and log slopes of links `y` (…, 2, n), whose sampling covariances are `v` (…, 2, n, n)."""
    shift = _shrink(learned.shift, y[..., 0, :], v[..., 0, :, :], 0.0, correlations)
    return shift, _shrink(learned.slope, y[..., 1, :], v[..., 1, :, :], shift.mean, correlations)


def steadied(variances: Array, sizes: Array) -> Array:
    """The delta-method variances of shift and log slope (…, 2, groups), each drawn toward the groups' pooled variance.

    Ten examinees estimate their own variance badly, and a link would be trusted most when it got lucky.
    """
    freedom, squares = np.maximum(sizes - 2, 1), variances * sizes**2
    pooled = squares.sum(axis=-1, keepdims=True) / freedom.sum()
    each = (squares + POOLED_EXAMINEES * pooled) / (freedom + POOLED_EXAMINEES)
    return np.asarray(each / np.stack([sizes, freedom]))


def _shrink(learned: LearnedPrior, y: Array, v: Array, z: Array | float, correlations: Array | None) -> Posterior:
    """A value with no sampling error, such as a mean link's slope, is assumed: it stays, and teaches nothing."""
    free = np.diagonal(v, 0, -2, -1) > 1e-16
    result = posterior(learned, y * free, v + 1e3 * ~free[..., None] * np.eye(y.shape[-1]), z, correlations)
    both = free[..., :, None] & free[..., None, :]
    return Posterior(np.where(free, result.mean, y), result.covariance * both, result.gain * both, result.common * free)
