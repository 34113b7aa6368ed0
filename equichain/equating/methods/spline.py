"""Kolen's (1984) cubic spline through a link's unsmoothed equivalents.

It is the natural cubic spline of least curvature whose mean squared distance from them, in standard errors, is S
(Reinsch, 1967). It spans the scores whose percentile ranks run from 0.5 to 99.5, and lines join it to the scales' ends.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equichain.equating.complex_step import real, step_of, stepped
from equichain.equating.methods.ranks import pick
from equichain.equating.scales import Array, ScoreScale

TAIL = 0.005
FEWEST_KNOTS = 4


@dataclass(frozen=True, eq=False)
class Smoother:
    """Smooths equivalents at the scores `rows` of `scale`, whose standard errors `se` are held as they were estimated.

    In standard errors, the spline takes from the equivalents a share λκ / (1 + λκ) of each of their components along
    `directions`, where κ is that direction's `curvatures`.
    """

    scale: ScoreScale
    target: ScoreScale
    rows: slice
    se: Array
    directions: Array
    curvatures: Array
    bends: Array
    """Takes the values at the knots to the second derivatives at the inner ones, in steps of the scale."""

    @classmethod
    def of(cls, scale: ScoreScale, target: ScoreScale, rows: slice, se: Array) -> Self:
        size = len(se)
        differences = np.diff(np.eye(size), 2, axis=0)
        band = (4 * np.eye(size - 2) + np.eye(size - 2, k=1) + np.eye(size - 2, k=-1)) / 6
        _, roots, directions = np.linalg.svd(np.linalg.solve(np.linalg.cholesky(band), differences * se), False)
        return cls(scale, target, rows, se, directions, roots**2, np.linalg.solve(band, differences).T)

    def spline(self, table: Array, distance: float) -> "Spline":
        """Through each row of equivalents, at a mean squared `distance`."""
        values = table[:, self.rows]
        components = self._components(values)
        values = values - self._along(self._shares(components, distance) * components)
        edges = np.array([self.target.min, self.target.max]) + np.array([-0.5, 0.5]) * self.target.step
        low, high = (np.broadcast_to(edge, (len(values), 1)) for edge in edges)
        knots = np.concatenate([[-0.5], np.arange(self.scale.size)[self.rows], [self.scale.size - 0.5]])
        return Spline(knots, np.hstack([low, values, high]), np.pad(_times(values, self.bends), ((0, 0), (2, 2))))

    def error_factors(self, table: Array, distance: float, factors: Array) -> Array:
        """What the spline's errors are multiplied by at each score, if the equivalents' are by each row of `factors`.

        Neighbouring equivalents err together, so the spline's error is about the spline through their errors.
        """
        shares, factors = self._shares(self._components(table[:, self.rows]), distance), factors[:, self.rows]
        errors = np.vstack([self.se, self.se * factors])
        errors -= self._along(shares * self._components(errors))
        ratios = errors[1:] / errors[0]
        ratios = np.clip(ratios, factors.min(axis=1, keepdims=True), factors.max(axis=1, keepdims=True))
        return np.pad(ratios, ((0, 0), (self.rows.start, self.scale.size - self.rows.stop)), mode="edge")

    def _components(self, values: Array) -> Array:
        return _times(values / self.se, self.directions.T)

    def _along(self, components: Array) -> Array:
        """The values that have these components."""
        return np.asarray(self.se * _times(components, self.directions))

    def _shares(self, components: Array, distance: float) -> Array:
        """By Newton's method on the reciprocal distance, which is concave in 1 / λ. At 0 the spline is a line.

        One last step carries the complex step.
        """
        squares, goal = components**2, distance * len(self.se)

        def step(inverse: Array, squares: Array) -> Array:
            shares = self.curvatures / (self.curvatures + inverse)
            distance = (squares * shares**2).sum(axis=1, keepdims=True)
            fall = (squares * shares**3 / self.curvatures).sum(axis=1, keepdims=True)
            return np.where(
                (inverse > 0) | (real(distance) > goal), distance * (np.sqrt(distance / goal) - 1) / fall, 0
            )

        inverse = np.zeros((len(real(squares)), 1))
        for _ in range(100):
            inverse = inverse + (last := step(inverse, real(squares)))
            if not (np.abs(last) > 1e-12 * inverse).any():
                break
        return np.asarray(self.curvatures / (self.curvatures + inverse + step(inverse, squares)))


@dataclass(frozen=True, eq=False)
class Spline:
    """Cubic between `knots`, which are positions on a scale. `values` and `bends` have a row for each replicate."""

    knots: Array
    values: Array
    bends: Array

    def at(self, positions: Array) -> Array:
        piece = np.clip(self.knots.searchsorted(positions) - 1, 0, len(self.knots) - 2)
        return self._cubic(piece, (positions - self.knots[piece]) / np.diff(self.knots)[piece])[0]

    def inverse(self, scores: Array) -> Array:
        """The positions at which it has these values. NaN for one that its values at the knots pass more than once.

        Solved in real numbers, by Newton's method inside a bracket. One last step carries the complex step.
        """
        point = Spline(self.knots, real(self.values), real(self.bends))
        below = point.values[:, None] < scores[:, :, None]
        piece = below.argmin(axis=2) - 1
        start, end = pick(point.values, piece), pick(point.values, piece + 1)
        part = np.where(below.sum(axis=2) == piece + 1, (scores - start) / (end - start), np.nan)
        low, high = np.zeros(part.shape), np.ones(part.shape)
        for _ in range(60):
            reached, slope = point._cubic(piece, part)
            low, high = np.where(reached < scores, part, low), np.where(reached > scores, part, high)
            last, part = part, part - (reached - scores) / slope
            part = np.where((part < low) | (part > high), (low + high) / 2, part)
            if not (np.abs(part - last) > 1e-11).any():
                break
        part = stepped(part, (-1 / slope, step_of(self._cubic(piece, part)[0])))
        return np.asarray(self.knots[piece] + part * np.diff(self.knots)[piece])

    def _cubic(self, piece: Array, part: Array) -> tuple[Array, Array]:
        """The value at a part of the way along each piece, and its derivative by that part."""
        low, high, left, right = (pick(each, piece + side) for each in (self.values, self.bends) for side in (0, 1))
        rest = 1 - part
        value = rest * low + part * high + ((rest * rest - 1) * rest * left + (part * part - 1) * part * right) / 6
        return value, high - low + ((1 - 3 * rest * rest) * left + (3 * part * part - 1) * right) / 6


def _times(values: Array, matrix: Array) -> Array:
    """The product with a real matrix, in real numbers. Complex rows share their real part."""
    step = step_of(values)
    return stepped(real(values) @ matrix, (1.0, None if step is None else np.ascontiguousarray(step) @ matrix))
