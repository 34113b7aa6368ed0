"""The hierarchical model behind every shrunk link's error.

    y_i ~ N(θ_i, v_i)     θ_i ~ N(μ + β z_i, τ²)     μ ~ N(0, τ²/4)     log τ ~ N(log s, 0.7²)

y is a link's departure from the identity, and z is a covariate. An outlier's θ spreads three times as far.
Given τ and the newest link's kind the model is normal, so those two are summed on a grid.
Leading axes are separate problems throughout.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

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
        design, weights = _design(z), _normalized(self.log_weights, 1)[..., None]
        means = self.coefficients @ design.mT
        mean = (weights * means).sum(axis=-2)
        variances = self.tau2[..., None] + self.unsure(design) + (means - mean[..., None, :]) ** 2
        return mean, (weights * variances).sum(axis=-2)

    def unsure(self, design: Array) -> Array:
        """At each τ, the variance of μ + βz for each row (1, z) of `design`."""
        return np.asarray(self.covariance.reshape(*self.covariance.shape[:-2], 4) @ _products(design).mT)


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
    known = known.astype(float)
    products = _products(design)
    variances = (1e-16 if model.centred else 0.25) * tau2, np.asarray(model.beta_sd)[..., None] ** 2 + 1e-24
    before = 1 / np.stack(np.broadcast_arrays(*variances), axis=-1)
    usual, wide = 1 / (tau2[..., None] + v), 1 / (OUTLIER_SPREAD**2 * tau2[..., None] + v)
    peak, fall = (1 - model.prior_outliers) * np.sqrt(usual / wide), (wide - usual) * 0.5

    def density_ratio(squares: Array) -> Array:
        """A prior's density over that of an outlier, given its squared residual."""
        ratio: Array = fall * squares
        np.exp(np.maximum(ratio, -700, out=ratio), out=ratio)
        ratio *= peak
        ratio += model.prior_outliers
        return ratio

    ratio, most, lost = density_ratio(y * y), known * usual, known * (2 * model.prior_outliers) * fall
    for _ in range(2):
        precisions = most + lost / ratio
        information = precisions @ products
        information = information.reshape(*information.shape[:-1], 2, 2) + before[..., None] * np.eye(2)
        covariance, log_determinant = _inverse(information)
        coefficients = (covariance @ ((precisions * y) @ design)[..., None])[..., 0]
        squares = (y - coefficients @ design.mT) ** 2
        ratio = density_ratio(squares)
    log_densities = np.log(ratio * np.sqrt(wide)) - squares * wide * 0.5
    misfit = _GRID**2 + (before * coefficients**2 - np.log(before)).sum(axis=-1) + log_determinant
    return LearnedPrior(model, tau2, np.vecdot(known, log_densities) - misfit / 2, coefficients, covariance)


def posterior(
    learned: LearnedPrior, y: Array, v: Array, z: Array | float = 0.0, correlations: Array | None = None
) -> Posterior:
    """For links `y` (…, n), newest last, with sampling covariance `v` (…, n, n).

    `correlations` are equally likely correlation matrices of their θ, which are otherwise independent.
    """
    n = y.shape[-1]
    design = _design(np.broadcast_to(z, y.shape))
    shapes, log_shapes = _shapes(np.eye(n)[None] if correlations is None else correlations, learned.model)
    # From here on, the two axes before the links' are the shape and τ.
    precision = (_of_one_link if n == 1 else _of_a_run)(learned, design, shapes, v)
    departure = (y[..., None, :] - learned.coefficients @ design.mT)[..., None, :, :]
    pulls = precision.times(departure)
    misfit = (departure * pulls).sum(axis=-1) + precision.log_determinant
    weights = _normalized(learned.log_weights[..., None, :] + log_shapes[:, None] - misfit / 2, 2)

    def average(vectors: Array) -> Array:
        return np.asarray(np.einsum("...st,...sti->...i", weights, vectors))

    # Given τ and the shape, with precision P, the gain is 1 − vP and the covariance v − vPv.
    pull, lost = average(pulls), v @ precision.average(weights)
    moves = pulls - pull[..., None, None, :]
    spread = ((weights[..., None] * moves).mT @ moves).sum(axis=-3)
    common = average(np.sqrt(learned.covariance[..., None, :, 0, :1]) * precision.times(np.ones((1, n))))
    pull, common = (np.vecdot(v, each[..., None, :]) for each in (pull, common))
    return Posterior(y - pull, v - lost @ v + v @ spread @ v, np.eye(n) - lost, common)


class _Precision(NamedTuple):
    """P, the inverse of the covariance of the links' y, at each shape and τ."""

    times: Callable[[Array], Array]
    """P times a vector for each shape and τ."""
    average: Callable[[Array], Array]
    """P's mean under a weight for each shape and τ."""
    log_determinant: Array
    """That of the covariance."""


def _of_one_link(learned: LearnedPrior, design: Array, shapes: Array, v: Array) -> _Precision:
    variance = learned.tau2[..., None, :] * shapes[:, 0] + learned.unsure(design).mT + v
    return _Precision(
        lambda x: x / variance[..., None],
        lambda weights: (weights / variance).sum(axis=(-2, -1), keepdims=True),
        np.log(variance),
    )


def _of_a_run(learned: LearnedPrior, design: Array, shapes: Array, v: Array) -> _Precision:
    """The later half of the shapes only add to the newest link's variance, so Sherman and Morrison's formula serves."""
    count = len(shapes) // 2
    usual = _by_diagonalizing(learned, design, shapes[:count], v)
    added = (shapes[count:, -1, -1:] - shapes[:count, -1, -1:]) * learned.tau2[..., None, :]
    newest = usual.times(np.eye(v.shape[-1])[-1:])
    growth = 1 + added * newest[..., -1]
    taken = newest * (added / growth)[..., None]

    def times(x: Array) -> Array:
        product = usual.times(x)
        return np.concatenate([product, product - taken * product[..., -1:]], axis=-3)

    def average(weights: Array) -> Array:
        outlier = weights[..., count:, :]
        less = ((outlier[..., None] * taken).mT @ newest).sum(axis=-3)
        return np.asarray(usual.average(weights[..., :count, :] + outlier) - less)

    log_determinant = np.concatenate([usual.log_determinant, usual.log_determinant + np.log(growth)], axis=-2)
    return _Precision(times, average, log_determinant)


def _by_diagonalizing(learned: LearnedPrior, design: Array, shapes: Array, v: Array) -> _Precision:
    """One basis for each shape makes τ² × shape + v diagonal at every τ, so no large matrix is inverted for each τ.

    Not knowing μ and β adds a covariance of rank 2, which Woodbury's identity takes in.
    """
    least = learned.tau2[..., :1, None]
    root = np.linalg.cholesky(least[..., None] * shapes + v[..., None, :, :])
    whitening = np.linalg.inv(root)
    spreads, directions = np.linalg.eigh(whitening @ shapes @ whitening.mT)
    basis = whitening.mT @ directions
    diagonal = 1 / (1 + (learned.tau2[..., None] - least)[..., None, :, :] * spreads[..., None, :])
    rotated = basis.mT @ design[..., None, :, :]
    before, log_before = _inverse(learned.covariance[..., None, :, :, :])
    after, log_after = _inverse(before + (diagonal @ _products(rotated)).reshape(*diagonal.shape[:-1], 2, 2))
    # In the basis, P = diagonal − leftᵀ right.
    left = diagonal[..., None, :] * rotated.mT[..., None, :, :]
    right = after @ left

    def times(x: Array) -> Array:
        x = x @ basis
        return np.asarray((diagonal * x - (x[..., None, :] @ right.mT @ left)[..., 0, :]) @ basis.mT)

    def average(weights: Array) -> Array:
        rows = *left.shape[:-3], -1, left.shape[-1]
        taken = (weights[..., None, None] * left).reshape(rows).mT @ right.reshape(rows)
        return np.asarray(((basis * (weights[..., None, :] @ diagonal) - basis @ taken) @ basis.mT).sum(axis=-3))

    log_least = 2 * np.log(np.diagonal(root, 0, -2, -1)).sum(axis=-1, keepdims=True)
    return _Precision(times, average, log_least - np.log(diagonal).sum(axis=-1) + log_before + log_after)


def _design(z: Array) -> Array:
    design = np.ones((*z.shape, 2))
    design[..., 1] = z
    return design


def _products(design: Array) -> Array:
    """Each row's products with itself, as a row of four."""
    return np.asarray(design.take([0, 0, 1, 1], axis=-1) * design.take([0, 1, 0, 1], axis=-1))


def _shapes(correlations: Array, model: Hyperprior) -> tuple[Array, Array]:
    """The covariances of θ / τ with the newest link usual and then an outlier, and the logs of their weights."""
    wide = correlations.copy()
    wide[:, -1, -1] = OUTLIER_SPREAD**2
    shares = np.maximum([1 - model.link_outliers, model.link_outliers], 1e-300)
    return np.concatenate([correlations, wide]), np.log(shares).repeat(len(correlations))


def _inverse(matrices: Array) -> tuple[Array, Array]:
    """Each symmetric 2 × 2 matrix's inverse and log determinant, which are far quicker written out."""
    determinant = matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] ** 2
    return matrices[..., ::-1, ::-1] * [[1, -1], [-1, 1]] / determinant[..., None, None], np.log(determinant)


def _normalized(log_weights: Array, axes: int) -> Array:
    """Weights that sum to 1 over the last `axes` axes."""
    last = tuple(range(-axes, 0))
    weights: Array = np.exp(log_weights - log_weights.max(axis=last, keepdims=True))
    return np.asarray(weights / weights.sum(axis=last, keepdims=True))
