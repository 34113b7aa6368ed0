"""Kernel continuization (von Davier, Holland and Thayer, 2004; Lee and von Davier, 2011).

Let Z have the kernel's distribution K, with variance s². With a² = σ² / (σ² + s²h²), the score a(X + hZ) + (1 − a)μ has
the mean and variance of X. Its distribution function is Σ p_j K(u − x_j / h), where u = (x − (1 − a)μ) / (ah).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, ndtri

from equichain.equating.complex_step import real
from equichain.equating.methods.ranks import Rank, pick, search_rows
from equichain.equating.scales import Array, ScoreScale

FLOOR = 1e-12  # spread over all scores, so that no tail underflows
REACH = 37.0  # Φ underflows beyond this
NUMBERS_AT_ONCE = 2_000_000  # a replicate needs the square of the number of scores


class Shape(NamedTuple):
    """A kernel that is symmetric about 0."""

    cdf: Callable[[Array], Array]
    density: Callable[[Array], Array]
    variance: float
    reach: float
    """Beyond this there is no probability that matters."""
    narrow: float
    """A bandwidth under this many score steps leaves troughs between the scores."""
    last_step: float = 1e-6
    """A Newton step this short ends a search. Its error is about its square, unless the density has jumps."""


def _normal(z: Array) -> Array:
    density: Array = np.exp(-0.5 * np.minimum(z * z, REACH**2)) / np.sqrt(2 * np.pi)
    return density


def _logistic(z: Array) -> Array:
    return np.asarray(expit(z) * expit(-z))


def _within(limit: float, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A cdf or density that is worked out only up to ±`limit`, past which it no longer changes any sum.

    On a long scale, that is for few of the pairs of scores.
    """
    low, high = function(np.array([-np.inf, np.inf]))

    def limited(z: Array) -> Array:
        near = ~((z > limit) | (z < -limit))
        if 2 * np.count_nonzero(near) > z.size:
            return function(z)
        values = np.full(z.shape, low) if low == high else (z > 0).astype(float)
        values[near] = function(z[near])
        return values

    return limited


KERNELS = {
    "gaussian": Shape(_within(REACH, ndtr), _within(REACH, _normal), 1, REACH, 0.5),
    "logistic": Shape(_within(130, expit), _within(130, _logistic), np.pi**2 / 3, 60, 0.27),
    "uniform": Shape(lambda z: np.clip(z + 0.5, 0, 1), lambda z: 1.0 * (np.abs(z) <= 0.5), 1 / 12, 0.5, 1, 1e-11),
}


class Kernel:
    """A distribution smoothed with a bandwidth that is held fixed over replicates."""

    def __init__(self, probabilities: Array, scale: ScoreScale, bandwidth: float, shape: Shape) -> None:
        self.shape = shape
        self.probabilities = probabilities * (1 - FLOOR) + FLOOR / scale.size
        mean = self.probabilities @ scale.points[:, None]
        variance = (self.probabilities * (scale.points - mean) ** 2).sum(axis=1, keepdims=True)
        a = np.sqrt(variance / (variance + shape.variance * bandwidth**2))
        self.centres, self.origin, self.unit = scale.points / bandwidth, (1 - a) * mean, a * bandwidth

    def rank(self, x: Array) -> Rank:
        u = (x - self.origin) / self.unit
        p = real(self.probabilities)
        median = self.centres[(p.cumsum(axis=1) < 0.5).sum(axis=1, keepdims=True)]
        upper = real(u) > median
        tail, density = self._tail(real(u), upper, self.probabilities)
        return Rank(tail + np.where(upper, -density, density) * (u - real(u)), upper)

    def density(self, x: Array) -> Array:
        u = (x - self.origin) / self.unit
        density: Array = _mix(self.shape.density(u[:, :, None] - self.centres), self.probabilities) / self.unit
        return density

    def quantile(self, rank: Rank) -> Array:
        """Solved in real numbers. One last Newton step carries the complex step."""
        u = self._solve(np.maximum(real(rank.tail), 1e-280), rank.upper)
        tail, density = self._tail(u, rank.upper, self.probabilities)
        gap = rank.tail - tail
        step = np.where(rank.upper, -1, 1) * (gap - real(gap)) / np.maximum(density, 1e-200)
        scores: Array = self.origin + self.unit * (u + step)
        return scores

    def _tail(self, u: Array, upper: Array, probabilities: Array) -> tuple[Array, Array]:
        if len(u) > 1 and u.size * len(self.centres) > NUMBERS_AT_ONCE:
            rows = zip(*(each[:, None] for each in _for_each_row(u, upper, probabilities)), strict=True)
            tails, densities = zip(*(self._tail(*row) for row in rows), strict=True)
            return np.concatenate(tails), np.concatenate(densities)
        z = np.where(upper, -1, 1)[:, :, None] * (u[:, :, None] - self.centres)
        return _mix(self.shape.cdf(z), probabilities), _mix(self.shape.density(z), real(probabilities))

    def _solve(self, tail: Array, upper: Array) -> Array:
        """Newton's method on the probit scale, where a near-normal tail is near straight, inside a bracket."""
        p, goal, sign = real(self.probabilities), ndtri(tail), np.where(upper, -1, 1)
        low, high, w = self._bracket(tail, upper)  # w = sign · u, in which the tail always rises
        for _ in range(60):
            reached, density = self._tail(sign * w, upper, p)
            probit = ndtri(reached)
            low, high = np.where(probit < goal, w, low), np.where(probit > goal, w, high)
            step = (goal - probit) * _normal(probit) / np.maximum(density, 1e-300)
            within = (w + step >= low) & (w + step <= high)
            step = np.where(within, step, (low + high) / 2 - w)
            w = w + step
            if not (np.abs(step) > np.where(within, self.shape.last_step, 1e-12)).any():
                break
        return np.where(np.isnan(tail), np.nan, sign * w)

    def _bracket(self, tail: Array, upper: Array) -> tuple[Array, Array, Array]:
        """Grid points on either side of each solution, and a first guess between them."""
        size = 2 * len(self.centres) + 150
        grid = np.linspace(self.centres[0] - self.shape.reach, self.centres[-1] + self.shape.reach, size)
        z, p = grid - self.centres[:, None], real(self.probabilities)
        tails = np.hstack([p @ self.shape.cdf(z), p @ self.shape.cdf(-z[:, ::-1])])
        row = 2 * np.arange(len(p))[:, None] + upper
        index = np.clip(search_rows(tails.reshape(-1, size), row, tail), 1, size - 1) + upper * size
        low, high = (np.concatenate([grid, -grid[::-1]])[index + side] for side in (-1, 0))
        below, above = (ndtri(np.clip(pick(tails, index + side), 1e-300, 1 - 1e-16)) for side in (-1, 0))
        return low, high, low + (high - low) * np.fmin(np.fmax((ndtri(tail) - below) / (above - below), 0), 1)


def choose_bandwidth(probabilities: Array, scale: ScoreScale, shape: Shape) -> float:
    """The bandwidth that minimizes the squared gap between the probabilities and the density at the scores."""

    def penalty(log_bandwidth: float) -> float:
        density = Kernel(probabilities, scale, np.exp(log_bandwidth), shape).density(scale.points[None])
        return float(((probabilities - density * scale.step) ** 2).sum())

    from scipy.optimize import fminbound

    grid = np.linspace(np.log(0.1 * scale.step), np.log(scale.span), 24)
    best = int(np.argmin([penalty(point) for point in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(np.exp(fminbound(penalty, *bounds, xtol=1e-7)))


def _for_each_row(*arrays: Array) -> list[Array]:
    rows = max(map(len, arrays))
    return [np.broadcast_to(each, (rows, each.shape[1])) for each in arrays]


def _mix(terms: Array, probabilities: Array) -> Array:
    """Σ_j terms[·, i, j] p[·, j], where either may have one row for all."""
    mixed: Array = probabilities @ terms[0].T if len(terms) == 1 else (terms @ probabilities[:, :, None])[:, :, 0]
    return mixed
