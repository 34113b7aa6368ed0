"""Shrinking each score by itself: empirical Bayes and the synthetic function of Kim, Livingston and Lewis."""

from collections.abc import Sequence

import numpy as np

from equichain.equating.chain import Function, Jacobians, Shrinkage
from equichain.equating.curves import Curve, decreases
from equichain.equating.links import LinkFit
from equichain.equating.priors import Prior
from equichain.equating.samples import Array
from equichain.equating.shrinkage.posterior import SHIFT_SCALE, SLOPE_SCALE, posterior
from equichain.equating.uncertainty import Ledger, variance

PRIOR_CORRELATION = 0.2  # between the prior terms of different links
SHARED_TERM = "prior term shared by shrunk links"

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


def pointwise(fit: LinkFit, priors: Sequence[Prior], ledger: Ledger) -> Shrunk:
    prior_y, prior_v = rescale(priors, fit, fit.new.scale.points)
    v = variance(fit.curve, ledger.factor(Function.of_link(fit.name, fit.curve), "delta"))
    estimate, weight, _ = empirical_bayes(fit.curve.table, v, prior_y, prior_v)
    return _with_errors("pointwise", fit, estimate, weight, priors, ledger)


def synthetic(fit: LinkFit, weight: float, ledger: Ledger) -> Shrunk:
    """The link averaged with the identity."""
    estimate = weight * fit.curve.table + (1 - weight) * identity(fit, fit.new.scale.points)
    return _with_errors("synthetic", fit, estimate, np.full(len(estimate), weight), (), ledger)


def identity(fit: LinkFit, x: Array) -> Array:
    """The reference scores with the same percent correct."""
    return Curve(fit.new.scale, Curve.identity(fit.reference.scale).values).at(x)


def rescale(priors: Sequence[Prior], fit: LinkFit, x: Array) -> tuple[Array, Array]:
    """The priors' values and variances on this link's scales, with a row for each score."""
    pairs = np.array([prior.rescaled(x, fit.new.scale, fit.reference.scale) for prior in priors])
    values, variances = pairs.reshape(len(priors), 2, len(x)).transpose(1, 2, 0)
    return values, variances


def _with_errors(
    kind: str, fit: LinkFit, estimate: Array, weight: Array, priors: Sequence[Prior], ledger: Ledger
) -> Shrunk:
    """The estimate's error is its root mean square under the hierarchical model's posterior.

    That counts its bias and the uncertainty of the priors' mean and variance, so no floor can make it 0.
    The part that the link's samples do not explain is the prior term.
    """
    scale, x = fit.new.scale, fit.new.scale.points
    levelled = _levelled(estimate)
    v = variance(fit.curve, ledger.factor(Function.of_link(fit.name, fit.curve), "reported"))
    prior_y, prior_v = rescale(priors, fit, x)
    same = identity(fit, x)
    s = np.hypot(SHIFT_SCALE * fit.reference.sd, SLOPE_SCALE * (same - identity(fit, np.array([fit.new.mean]))))
    departure = (fit.curve.table - same)[:, None]
    truth = posterior(departure, v[:, None, None], prior_y - same[:, None], prior_v, s, kind == "synthetic")
    squared_error = truth.covariance[:, 0, 0] + (same + truth.mean[:, 0] - levelled) ** 2
    term = np.sqrt(np.maximum(0, squared_error - weight**2 * v))[:, None]
    jacobians = Jacobians(
        links={fit.name: weight[:, None] * fit.curve.weights(x)},
        priors={
            prior_term(fit.name): np.sqrt(1 - PRIOR_CORRELATION) * term,
            SHARED_TERM: np.sqrt(PRIOR_CORRELATION) * term,
        },
    )
    record = Shrinkage(
        kind=kind,
        curve=Curve(scale, levelled),
        own_weight=float(np.average(weight, weights=fit.new.observed)),
        target=Curve(scale, same + truth.target),
        priors={prior.name: values for prior, values in zip(priors, prior_y.T, strict=True)},
        conflict=float(np.interp(fit.new.mean, x, truth.surprise[:, 0])),
    )
    return Function(record.curve, jacobians), record, np.abs(levelled - estimate) > 1e-9


def prior_term(link: str) -> str:
    return f"prior term of {link}"


def _levelled(values: Array) -> Array:
    """The nearest table that never decreases."""
    if not decreases(values):
        return values
    from scipy.optimize import isotonic_regression  # slow to import

    return isotonic_regression(values).x
