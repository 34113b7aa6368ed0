"""The hierarchical model behind every shrunk link's error.

    y_i ~ N(θ_i, v_i)     θ_i ~ N(μ + β z_i, τ²)     μ ~ N(0, τ²/4)     log τ ~ N(log s, 0.7²)

y is a link's departure from the identity, and z is a covariate. An outlier's θ spreads three times as far.
Given τ and the newest link's kind the model is normal, so those two are summed on a grid.
Leading axes are separate problems throughout.
"""

from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array

SHIFT_SCALE = 0.15  # s for a shift, in standard deviations of the examinees
SLOPE_SCALE = 0.03  # s for a log slope
OUTLIERS, OUTLIER_SPREAD = 0.02, 3.0
_GRID = np.linspace(-4, 6, 31)  # log τ, in its prior's standard deviations


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """The prior distribution of μ, β and τ, before any link is seen."""

    scale: Array | float
    """s, the median τ."""
    centred: bool = False
    """Whether μ is fixed at 0."""
    beta_sd: Array | float = 0.0
    """β ~ N(0, beta_sd²)."""
    prior_outliers: float = OUTLIERS
    link_outliers: float = 0.2
    """The chance that the newest link is an outlier. It is set high, since shrinking one does the most harm."""


@dataclass(frozen=True, eq=False)
class LearnedPrior:
    """The posterior given earlier equatings: a weight for each τ, and at each τ the mean and covariance of (μ, β)."""

    model: Hyperprior
    tau2: Array
    log_weights: Array
    coefficients: Array
    covariance: Array

    @property
    def beta(self) -> Array:
        return np.asarray((_normalized(self.log_weights, 1) * self.coefficients[..., 1]).sum(axis=-1))

    @property
    def beta_variance(self) -> Array:
        """β's variance given τ, averaged over τ."""
        return np.asarray((_normalized(self.log_weights, 1) * self.covariance[..., 1, 1]).sum(axis=-1))

    def predict(self, z: Array) -> tuple[Array, Array]:
        """The mean and variance of θ for links with covariates `z` (…, n) that are no outliers."""
        means, unsure = self.regression(z)
        weights = _normalized(self.log_weights, 1)[..., None]
        mean = (weights * means).sum(axis=-2)
        variances = self.tau2[..., None] + np.diagonal(unsure, 0, -2, -1) + (means - mean[..., None, :]) ** 2
        return mean, (weights * variances).sum(axis=-2)

    def regression(self, z: Array) -> tuple[Array, Array]:
        """At each τ, the mean and covariance of μ + βz."""
        design = _design(z)[..., None, :, :]
        return self.coefficients @ _design(z).mT, design @ self.covariance @ design.mT


@dataclass(frozen=True, eq=False)
class Posterior:
    """θ for n links estimated together."""

    mean: Array
    covariance: Array
    gain: Array
    """How each mean moves with each link's own estimate."""
    common: Array
    """The part of each error that comes from not knowing μ, and so is shared with other links."""


def learn(model: Hyperprior, y: Array, v: Array, z: Array | float = 0.0) -> LearnedPrior:
    """From independent priors (…, m), of which those that are NaN are left out.

    At each τ this is a weighted regression, repeated so that likely outliers count for less.
    """
    tau2 = (np.asarray(model.scale)[..., None] * np.exp(0.7 * _GRID)) ** 2
    design, known = _design(np.broadcast_to(np.nan_to_num(z), y.shape)), ~np.isnan(y + v)[..., None, :]
    y, v = (np.where(known, values[..., None, :], 0) for values in (y, v))
    products = (design[..., :, None] * design[..., None, :]).reshape(*design.shape[:-1], 4)
    variances = (1e-16 if model.centred else 0.25) * tau2, np.asarray(model.beta_sd)[..., None] ** 2 + 1e-24
    before = 1 / np.stack(np.broadcast_arrays(*variances), axis=-1)
    usual, wide = 1 / (tau2[..., None] + v), 1 / (OUTLIER_SPREAD**2 * tau2[..., None] + v)
    # A prior's density is that of an outlier, times `prior_outliers` + `ratio`.
    peak, fall = (1 - model.prior_outliers) * np.sqrt(usual / wide), (wide - usual) / 2
    ratio = peak * np.exp(np.maximum(fall * y * y, -700))
    for _ in range(2):
        precisions = known * (ratio * usual + model.prior_outliers * wide) / (ratio + model.prior_outliers)
        information = precisions @ products
        information = information.reshape(*information.shape[:-1], 2, 2) + before[..., None] * np.eye(2)
        covariance, log_determinant = _inverse(information)
        coefficients = (covariance @ ((precisions * y) @ design)[..., None])[..., 0]
        squares = (y - coefficients @ design.mT) ** 2
        ratio = peak * np.exp(np.maximum(fall * squares, -700))
    log_densities = np.log((ratio + model.prior_outliers) * np.sqrt(wide)) - squares * wide / 2
    misfit = _GRID**2 + (before * coefficients**2 - np.log(before)).sum(axis=-1) + log_determinant
    return LearnedPrior(model, tau2, (known * log_densities).sum(axis=-1) - misfit / 2, coefficients, covariance)


def posterior(
    learned: LearnedPrior, y: Array, v: Array, z: Array | float = 0.0, correlations: Array | None = None
) -> Posterior:
    """For links `y` (…, n), newest last, with sampling covariance `v` (…, n, n).

    `correlations` are equally likely correlation matrices of their θ, which are otherwise independent.
    """
    expected, unsure = learned.regression(np.broadcast_to(z, y.shape))
    shapes, log_shapes = _shapes(np.eye(y.shape[-1])[None] if correlations is None else correlations, learned.model)
    # From here on, the two axes before the links' are τ and the shape.
    v, between = v[..., None, None, :, :], learned.tau2[..., None, None, None] * shapes + unsure[..., None, :, :]
    precision, log_determinant = _inverse(between + v)
    gain, departure = between @ precision, (y[..., None, :] - expected)[..., None, :, None]
    misfit = (departure * (precision @ departure)).sum(axis=(-2, -1)) + log_determinant
    weights = _normalized(learned.log_weights[..., None] + log_shapes - misfit / 2, 2)

    def average(matrices: Array) -> Array:
        return np.asarray(np.einsum("...ts,...tsij->...ij", weights, matrices))

    means = expected[..., None, :, None] + gain @ departure
    mean = average(means)
    moves = means - mean[..., None, None, :, :]
    common = np.sqrt(learned.covariance[..., None, :1, :1]) * (1 - gain.sum(axis=-1, keepdims=True))
    return Posterior(mean[..., 0], average(gain @ v + moves * moves.mT), average(gain), average(common)[..., 0])


def _design(z: Array) -> Array:
    return np.stack([np.ones(z.shape), z], axis=-1)


def _shapes(correlations: Array, model: Hyperprior) -> tuple[Array, Array]:
    """The covariances of θ / τ with the newest link usual and then an outlier, and the logs of their weights."""
    wide = correlations.copy()
    wide[:, -1, -1] = OUTLIER_SPREAD**2
    shares = np.maximum([1 - model.link_outliers, model.link_outliers], 1e-300)
    return np.concatenate([correlations, wide]), np.log(shares).repeat(len(correlations))


def _inverse(matrices: Array) -> tuple[Array, Array]:
    """Each symmetric matrix's inverse and log determinant. The smallest are far quicker written out."""
    if matrices.shape[-1] == 1:
        return 1 / matrices, np.log(matrices[..., 0, 0])
    if matrices.shape[-1] == 2:
        determinant = matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] ** 2
        return matrices[..., ::-1, ::-1] * [[1, -1], [-1, 1]] / determinant[..., None, None], np.log(determinant)
    return np.linalg.inv(matrices), np.linalg.slogdet(matrices)[1]


def _normalized(log_weights: Array, axes: int) -> Array:
    """Weights that sum to 1 over the last `axes` axes."""
    last = tuple(range(-axes, 0))
    weights: Array = np.exp(log_weights - log_weights.max(axis=last, keepdims=True))
    return np.asarray(weights / weights.sum(axis=last, keepdims=True))
