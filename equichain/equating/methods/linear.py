"""Methods that need only means, variances and covariances (Kolen and Brennan, 2014, chapters 2 and 4)."""

from collections.abc import Callable

import numpy as np

from equichain.equating.complex_step import positive, real
from equichain.equating.methods.definition import Setting
from equichain.equating.samples.moments import Moments
from equichain.equating.scales import Array, ScoreScale

Gamma = Callable[[Moments, ScoreScale, Setting], Array]
"""How far a group's total moves with its anchor score."""


def tucker(group: Moments, scale: ScoreScale, setting: Setting) -> Array:
    return group.covariance / group.anchor_variance


def levine(group: Moments, scale: ScoreScale, setting: Setting) -> Array:
    covariance = positive(group.covariance)
    if setting.internal:
        return group.variance / covariance
    return np.asarray((group.variance + covariance) / (group.anchor_variance + covariance))


def chained(group: Moments, scale: ScoreScale, setting: Setting) -> Array:
    return np.sqrt(group.variance / group.anchor_variance)


def nominal(group: Moments, scale: ScoreScale, setting: Setting) -> Array:
    return np.array(scale.span / setting.anchor.span)


def unit(group: Moments, scale: ScoreScale, setting: Setting) -> Array:
    return np.array(1.0)


def identity(new: Moments, reference: Moments, setting: Setting) -> Array:
    return parallel(np.array(setting.new.min), np.array(setting.reference.min), setting)


def mean(new: Moments, reference: Moments, setting: Setting) -> Array:
    return parallel(new.mean, reference.mean, setting)


def linear(new: Moments, reference: Moments, setting: Setting) -> Array:
    return line(new.mean, new.variance, reference.mean, reference.variance, setting)


def synthetic_linear(gamma: Gamma, new: Moments, reference: Moments, setting: Setting) -> Array:
    """Linear equating in the synthetic population."""
    x, y = _synthetic(gamma, new, reference, setting)
    return line(*x, *y, setting)


def synthetic_mean(gamma: Gamma, new: Moments, reference: Moments, setting: Setting) -> Array:
    """Mean equating in the synthetic population."""
    (x, _), (y, _) = _synthetic(gamma, new, reference, setting)
    return parallel(x, y, setting)


def through_anchor(gamma: Gamma, new: Moments, reference: Moments, setting: Setting) -> Array:
    """μ2(Y) + γ2 d + (γ2 / γ1)(x − μ1(X)): from the new form to the anchor, and on to the reference form."""
    slope = gamma(reference, setting.reference, setting) / gamma(new, setting.new, setting)
    return np.asarray(_middle(gamma, new, reference, setting) + slope * (setting.x - new.mean))


def through_anchor_mean(gamma: Gamma, new: Moments, reference: Moments, setting: Setting) -> Array:
    """The shift that `through_anchor` gives at the new group's mean."""
    return parallel(new.mean, _middle(gamma, new, reference, setting), setting)


def circle_arc(new: Moments, reference: Moments, setting: Setting) -> Array:
    return _arc(new.mean, reference.mean, setting)


def chained_circle_arc(new: Moments, reference: Moments, setting: Setting) -> Array:
    return _arc(new.mean, _middle(chained, new, reference, setting), setting)


def line(x_mean: Array, x_variance: Array, y_mean: Array, y_variance: Array, setting: Setting) -> Array:
    """The line that matches means and standard deviations."""
    return np.asarray(y_mean + np.sqrt(positive(y_variance) / positive(x_variance)) * (setting.x - x_mean))


def arc_curvature(height: Array, q: Array) -> Array:
    """κ of the arc that has this height over its chord at a score x, where q = (x − min)(x − max).

    It is NaN if that is over half a circle. In this form an arc with no bend is not a special case.
    """
    power = q + height * height
    return np.where(real(power) < 0, 2 * height / power, np.nan)


def arc_height(kappa: Array, q: Array) -> Array:
    """The inverse of `arc_curvature`: the arc's height over its chord."""
    return np.asarray(kappa * q / (1 + np.sqrt(1 - kappa * kappa * q)))


def parallel(x: Array, y: Array, setting: Setting) -> Array:
    """The line through (x, y) whose slope is the ratio of the score ranges."""
    return np.asarray(y + setting.reference.span / setting.new.span * (setting.x - x))


def _middle(gamma: Gamma, new: Moments, reference: Moments, setting: Setting) -> Array:
    """The mean that the new group would have had on the reference form."""
    difference = new.anchor_mean - reference.anchor_mean
    return np.asarray(reference.mean + gamma(reference, setting.reference, setting) * difference)


def in_synthetic_population(
    mean: Array, variance: Array, shift: Array, stretch: Array, move: float
) -> tuple[Array, Array]:
    """A form's mean and variance there, given the groups' difference in the mean and variance that anchors predict.

    `move` is the other group's share of that population, negative for the new form.
    """
    return mean + move * shift, variance + move * stretch + abs(move) * (1 - abs(move)) * shift * shift


def _synthetic(gamma: Gamma, new: Moments, reference: Moments, setting: Setting) -> list[tuple[Array, Array]]:
    """Each form's mean and variance in the synthetic population."""
    w = setting.weight
    d, spread = new.anchor_mean - reference.anchor_mean, new.anchor_variance - reference.anchor_variance
    return [
        in_synthetic_population(group.mean, group.variance, g * d, g * g * spread, move)
        for group, g, move in (
            (new, gamma(new, setting.new, setting), w - 1),
            (reference, gamma(reference, setting.reference, setting), w),
        )
    ]


def _arc(x: Array, y: Array, setting: Setting) -> Array:
    """The simplified circle-arc through (x, y) and the scale's ends (Livingston and Kim, 2009)."""
    low, high = setting.new.min, setting.new.max
    start, slope = setting.reference.min, setting.reference.span / setting.new.span
    kappa = arc_curvature(y - start - slope * (x - low), (x - low) * (x - high))
    return np.asarray(start + slope * (setting.x - low) + arc_height(kappa, (setting.x - low) * (setting.x - high)))
