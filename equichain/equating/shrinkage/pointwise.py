"""Shrinking each score by itself: empirical Bayes and the synthetic function of Kim, Livingston and Lewis."""

from collections.abc import Sequence

import numpy as np

from equichain.equating.curves import Curve, decreases
from equichain.equating.estimates import Function, Jacobians, Shrinkage
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.shrinkage.posterior import SHIFT_SCALE, SLOPE_SCALE, Hyperprior, learn, posterior
from equichain.equating.shrinkage.priors import Prior, rescaled
from equichain.equating.sparse_rows import product
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.influences import LinkFit

PRIOR_CORRELATION = 0.2  # between the prior terms of different links
SHARED_TERM = "prior term shared by shrunk links"  # three sources: of the shift, the slope and the bend
_NUMBERS_AT_ONCE = 20_000

Shrunk = tuple[Function, Shrinkage, Array]
"""The shrunk link, its record, and the rows that were levelled so as not to decrease."""


def empirical_bayes(y: Array, v: Array, prior_y: Array, prior_v: Array) -> tuple[Array, Array, Array]:
    """The estimate ȳ + a (y − ȳ), the weight a = s² / (s² + v), and ȳ. Priors lie along the last axis.

    Over the priors and the link itself, s² = max(0, Σ (y_i − ȳ)² / (n − 1) − mean v_i).
    Priors that are NaN are left out, and with none the link stands as it is.
    """
    prior_y, prior_v = (np.broadcast_to(prior, (*y.shape, prior.shape[-1])) for prior in (prior_y, prior_v))
    values = np.concatenate([prior_y, y[..., None]], axis=-1)
    variances = np.concatenate([prior_v, v[..., None]], axis=-1)
    n, mean = (~np.isnan(values)).sum(axis=-1), np.nanmean(values, axis=-1)
    observed = np.nansum((values - mean[..., None]) ** 2, axis=-1) / np.maximum(n - 1, 1)
    between = np.maximum(0, observed - np.nanmean(variances, axis=-1))
    weight = np.divide(between, between + v, out=np.ones_like(mean), where=(n > 1) & (v > 0))
    return mean + weight * (y - mean), weight, mean


def pointwise(fit: LinkFit, priors: Sequence[Prior], errors: ChainErrors) -> Shrunk:
    v = errors.variance(fit.function, "delta")
    tables = rescale(priors, fit.new.scale, fit.reference.scale)
    estimate, weight, mean = empirical_bayes(fit.curve.table, v, *tables)
    function, repaired, conflict = _with_errors(fit, estimate, weight, tables, False, errors)
    own_weight, target = float(np.average(weight, weights=fit.new.frequencies)), Curve(fit.new.scale, mean)
    return function, Shrinkage("pointwise", function.curve, own_weight, target, listed(priors, fit), conflict), repaired


def synthetic(fit: LinkFit, weight: float, errors: ChainErrors) -> Shrunk:
    new, reference = fit.new.scale, fit.reference.scale
    estimate, weights = toward_identity(fit.curve, reference, weight), np.full(new.size, weight)
    function, repaired, conflict = _with_errors(fit, estimate, weights, rescale((), new, reference), True, errors)
    return function, Shrinkage("synthetic", function.curve, weight, identity(new, reference), {}, conflict), repaired


def toward_identity(link: Curve, reference: ScoreScale, weight: float) -> Array:
    """The synthetic function: the link averaged with the identity."""
    return weight * link.table + (1 - weight) * identity(link.scale, reference).table


def identity(new: ScoreScale, reference: ScoreScale) -> Curve:
    """The reference scores with the same percent correct."""
    return Curve(new, Curve.identity(reference).values)


def rescale(priors: Sequence[Prior], new: ScoreScale, reference: ScoreScale) -> tuple[Array, Array]:
    """The priors' values and variances on a link's scales, with a row for each score."""
    pairs = np.array([(table.values, table.variances) for table in rescaled(priors, new, reference)])
    values, variances = pairs.reshape(len(priors), 2, new.size).transpose(1, 2, 0)
    return values, variances


def listed(priors: Sequence[Prior], fit: LinkFit) -> dict[str, Array]:
    """The priors that say anything about a link, at each of its scores."""
    tables = rescaled(priors, fit.new.scale, fit.reference.scale)
    return {prior.name: table.values for prior, table in zip(priors, tables, strict=True) if table.has_values}


def _with_errors(
    fit: LinkFit, estimate: Array, weight: Array, priors: tuple[Array, Array], centred: bool, errors: ChainErrors
) -> tuple[Function, Array, float]:
    """The estimate with its error, the rows that were levelled, and the link's conflict with the priors.

    The error is the estimate's root mean square under the hierarchical model's posterior. That counts its bias
    and the uncertainty of the priors' mean and variance, so no floor can make it 0. The part that the link's
    samples do not explain is the prior term.
    """
    x, table = fit.new.scale.points, levelled(estimate)
    v = errors.variance(fit.function, "reported")
    same = identity(fit.new.scale, fit.reference.scale).table
    s = np.hypot(SHIFT_SCALE * fit.reference.sd, SLOPE_SCALE * (same - np.interp(fit.new.mean, x, same)))
    columns = s, fit.curve.table - same, v, priors[0] - same[:, None], priors[1]
    parts = np.array_split(np.arange(len(x)), min(len(x), 1 + priors[0].size // _NUMBERS_AT_ONCE))
    mean, unsure, surprise = np.hstack([_truth(centred, *(each[rows] for each in columns)) for rows in parts])
    term = np.sqrt(np.maximum(0, unsure + (same + mean - table) ** 2 - weight**2 * v)) * (weight < 1)
    jacobians = Jacobians(
        links={fit.name: product(weight, fit.curve.to_knots(x))},
        priors={
            prior_term(fit.name): np.sqrt(1 - PRIOR_CORRELATION) * term[:, None],
            SHARED_TERM: np.outer(term, [np.sqrt(PRIOR_CORRELATION), 0, 0]),
        },
    )
    conflict = float(np.interp(fit.new.mean, x, surprise))
    return Function(Curve(fit.new.scale, table), jacobians), np.abs(table - estimate) > 1e-9, conflict


def _truth(centred: bool, s: Array, y: Array, v: Array, prior_y: Array, prior_v: Array) -> Array:
    """At each score, θ's posterior mean and variance, and y as a standard score under the priors alone."""
    learned = learn(Hyperprior(s, centred), prior_y, prior_v)
    result, (expected, spread) = (
        posterior(learned, y[:, None], v[:, None, None]),
        learned.predict(np.zeros((len(y), 1))),
    )
    return np.array([result.mean[:, 0], result.covariance[:, 0, 0], (y - expected[:, 0]) / np.sqrt(spread[:, 0] + v)])


def prior_term(link: str) -> str:
    return f"prior term of {link}"


def levelled(tables: Array) -> Array:
    """The nearest table that never decreases, for each table along the last axis."""
    rows = tables.reshape(-1, tables.shape[-1]).copy()
    for row in np.flatnonzero(decreases(rows)):
        from scipy.optimize import isotonic_regression  # slow to import

        rows[row] = isotonic_regression(rows[row]).x
    return rows.reshape(tables.shape)
