"""The hierarchical model behind every shrunk link's error.

    y_i ~ N(θ_i, v_i)     θ_i ~ N(μ, τ²)     μ ~ N(0, τ²/4)     log τ ~ N(log s, 0.7²)

y is a link's departure from the identity. μ is integrated exactly, and τ on a grid.
"""

from dataclasses import dataclass

import numpy as np

from equichain.equating.samples import Array

SHIFT_SCALE = 0.15  # s for a shift, in standard deviations of the reference group
SLOPE_SCALE = 0.04  # s for a log slope
_GRID = np.linspace(-5, 6, 34)  # log τ, in its prior's standard deviations


@dataclass(frozen=True, eq=False)
class Posterior:
    """For n links estimated together. Any leading axes are separate problems."""

    mean: Array
    covariance: Array
    gain: Array
    """How each mean moves with each link's own estimate."""
    common: Array
    """The part of each error that comes from not knowing μ, and so is shared with other links."""
    target: Array
    """μ as the priors alone put it."""
    surprise: Array
    """Each estimate's distance from `target`, in the standard deviations that the priors alone predict."""


def posterior(y: Array, v: Array, prior_y: Array, prior_v: Array, s: Array | float, centred: bool = False) -> Posterior:
    """Links `y` (…, n) with sampling covariance `v` (…, n, n), given independent priors (…, m).

    A prior that is NaN is left out. `centred` fixes μ at 0.
    """
    tau2 = (np.asarray(s)[..., None] * np.exp(0.7 * _GRID)) ** 2
    mu, mu_variance, log_prior = _from_priors(prior_y, prior_v, tau2, centred)
    identity = np.eye(y.shape[-1])
    between = tau2[..., None, None] * identity + mu_variance[..., None, None]
    total = between + v[..., None, :, :]
    precision = np.linalg.inv(total)
    gain, departure = between @ precision, (y[..., None, :] - mu[..., None])[..., None]
    fit = (departure * (precision @ departure)).sum(axis=(-2, -1)) + np.linalg.slogdet(total)[1]
    weights, before = _normalized(log_prior - fit / 2), _normalized(log_prior)
    means = mu[..., None] + (gain @ departure)[..., 0]
    mean = (weights[..., None] * means).sum(axis=-2)
    moves = means - mean[..., None, :]
    covariance = gain @ v[..., None, :, :] + moves[..., :, None] * moves[..., None, :]
    target = (before * mu).sum(axis=-1, keepdims=True)
    predicted = (before * (tau2 + mu_variance + (mu - target) ** 2)).sum(axis=-1, keepdims=True)
    return Posterior(
        mean=mean,
        covariance=(weights[..., None, None] * covariance).sum(axis=-3),
        gain=(weights[..., None, None] * gain).sum(axis=-3),
        common=((weights * np.sqrt(mu_variance))[..., None] * (1 - gain.sum(axis=-1))).sum(axis=-2),
        target=target[..., 0],
        surprise=(y - target) / np.sqrt(predicted + np.diagonal(v, axis1=-2, axis2=-1)),
    )


def _from_priors(y: Array, v: Array, tau2: Array, centred: bool) -> tuple[Array, Array, Array]:
    """At each τ: μ's mean and variance given the priors, and the log of τ's weight."""
    known = ~(np.isnan(y) | np.isnan(v))[..., None, :]
    y, total = np.where(known, y[..., None, :], 0), np.where(known, tau2[..., None] + v[..., None, :], 1)
    log_weight = -(_GRID**2 + (y * y / total + np.log(total)).sum(axis=-1)) / 2
    if centred:
        return np.zeros_like(log_weight), np.zeros_like(log_weight), log_weight
    precision, pull = 4 / tau2 + (known / total).sum(axis=-1), (y / total).sum(axis=-1)
    return pull / precision, 1 / precision, log_weight + (pull**2 / precision - np.log(precision * tau2)) / 2


def _normalized(log_weights: Array) -> Array:
    weights: Array = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
