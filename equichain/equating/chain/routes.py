"""Several routes from one form: how to weight them, and whether they agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.estimates import Function, weighted_sum
from equichain.equating.flags import Flag
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors


@dataclass(frozen=True, eq=False)
class Difference:
    """`first` minus `second` at every score, on the base form's scale. `se` is NaN where it is not known."""

    first: str
    second: str
    raw: Array
    difference: Array
    se: Array

    @property
    def columns(self) -> dict[str, Array]:
        return {"raw": self.raw, "difference": self.difference, "se": self.se}


@dataclass(frozen=True, eq=False)
class Drift:
    """The first route minus each other route, and one test of whether they all agree."""

    differences: tuple[Difference, ...]
    statistic: float
    freedom: int
    p_value: float


def difference(names: tuple[str, str], functions: Sequence[Function], flags: Array, errors: ChainErrors) -> Difference:
    """Two functions' difference, whose error allows for every sample that they share."""
    gap = weighted_sum(functions, (1, -1))
    se = np.sqrt(errors.variance(gap, "reported"))
    return Difference(*names, gap.curve.scale.points, gap.curve.table, np.where(flags & Flag.NO_ERROR, np.nan, se))


def drift(
    names: Sequence[str], routes: Sequence[Function], flags: Array, frequencies: Array, errors: ChainErrors
) -> Drift:
    """A Wald test of the differences' level and slope over the examinees, and of their bend if they are curved.

    It is referred to Hotelling's T², with the Satterthwaite degrees of freedom of the errors.
    """
    from scipy.special import fdtrc  # slow to import

    gaps = [weighted_sum((routes[0], other), (1, -1)) for other in routes[1:]]
    usable = np.where(flags & Flag.SPARSE, 0, frequencies)
    weights = (usable if usable.any() else frequencies) / frequencies.sum()
    factors = errors.factors(gaps, "reported")
    contrasts = [_contrasts(gap, weights) for gap in gaps]
    values = np.concatenate([matrix @ gap.curve.values for matrix, gap in zip(contrasts, gaps, strict=True)])
    stacked = np.vstack([matrix @ factor for matrix, factor in zip(contrasts, factors, strict=True)])
    variances, directions = np.linalg.eigh(stacked @ stacked.T)
    kept = variances > max(1e-16, 1e-4 * variances[-1])  # mean links, for one, have no slope to differ in
    statistic, freedom = float(((values @ directions[:, kept]) ** 2 / variances[kept]).sum()), int(kept.sum())
    satterthwaite = np.median(errors.components(gaps[0], factors[0]).freedom[weights > 0])
    known = float(np.clip(satterthwaite, freedom, 1e9))
    ratio = statistic * (known - freedom + 1) / (known * max(freedom, 1))
    return Drift(
        tuple(
            difference((names[0], name), (routes[0], route), flags, errors)
            for name, route in zip(names[1:], routes[1:], strict=True)
        ),
        statistic,
        freedom,
        float(fdtrc(freedom, known - freedom + 1, ratio)) if freedom else float(np.abs(values).max() < 1e-8),
    )


def least_variance_weights(routes: Sequence[Function], frequencies: Array, errors: ChainErrors) -> list[float]:
    """The weights, none negative, that minimize the variance averaged over the examinees.

    One weight serves every score, since weights that vary could make the average decrease.
    """
    from scipy.optimize import nnls  # slow to import

    roots, points = np.sqrt(frequencies / frequencies.sum())[:, None], routes[0].curve.scale.points
    factors = np.array(
        [
            (roots * route.curve.weights(points) @ factor).ravel()
            for route, factor in zip(routes, errors.factors(list(routes), "reported"), strict=True)
        ]
    )
    covariance = factors @ factors.T
    root = np.linalg.cholesky(covariance + (1e-9 * covariance.trace() + 1e-30) * np.eye(len(routes)))
    weights, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(routes))))
    return [float(weight) for weight in weights / weights.sum()]


def _contrasts(gap: Function, weights: Array) -> Array:
    """Rows that take a function's knots to its coefficients on polynomials, orthonormal over the examinees."""
    points, roots = gap.curve.scale.points, np.sqrt(weights)[:, None]
    powers = np.vander(np.linspace(-1, 1, len(points)), 2 if gap.curve.straight else 3, increasing=True)
    contrasts: Array = (np.linalg.qr(roots * powers)[0] * roots).T @ gap.curve.weights(points)
    return contrasts
