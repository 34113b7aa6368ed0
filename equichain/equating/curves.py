"""Tables as functions: linear between their rows, with the end segments extended."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equichain.equating.scales import Array, ScoreScale


def knots(scale: ScoreScale, straight: bool) -> Array:
    """The scores at which a function is kept: a straight line needs only the scale's ends."""
    return np.array([scale.min, scale.max], dtype=float) if straight else scale.points


@dataclass(frozen=True, eq=False)
class Curve:
    """A function on a score scale, given at its knots: every score, or the two ends of a line.

    Bootstrap replicates are rows of `values`.
    """

    scale: ScoreScale
    values: Array

    @classmethod
    def identity(cls, scale: ScoreScale) -> Self:
        return cls(scale, knots(scale, straight=True))

    @property
    def size(self) -> int:
        return int(self.values.shape[-1])

    @property
    def straight(self) -> bool:
        return self.size == 2

    @property
    def knots(self) -> Array:
        return knots(self.scale, self.straight)

    @property
    def table(self) -> Array:
        """The value at every possible score."""
        return self.at(self.scale.points) if self.straight else self.values

    def at(self, x: Array) -> Array:
        if self.straight:
            line: Array = self.values[..., :1] + (x - self.scale.min) * self._rise
            return line
        segment, part = self._locate(x)
        low, high = self._pick(segment), self._pick(segment + 1)
        curve: Array = low + part * (high - low)
        return curve

    def slope(self, x: Array) -> Array:
        if self.straight:
            return np.asarray(self._rise + np.zeros(np.shape(x)))
        segment, _ = self._locate(x)
        slope: Array = (self._pick(segment + 1) - self._pick(segment)) * ((self.size - 1) / self.scale.span)
        return slope

    def secant(self, x: Array, reach: Array) -> Array:
        """The mean slope from x − reach to x + reach."""
        reach = np.maximum(reach, 1e-3 * self.scale.step)
        secant: Array = (self.at(x + reach) - self.at(x - reach)) / (2 * reach)
        return secant

    def weights(self, x: Array) -> Array:
        """The matrix that takes values at the knots to values at `x`."""
        if self.straight:
            part = (x - self.scale.min) * (1 / self.scale.span)
            return np.array([1 - part, part]).T
        segment, part = self._locate(x)
        weights, rows = np.zeros((len(x), self.size)), np.arange(len(x))
        weights[rows, segment] = 1 - part
        weights[rows, segment + 1] = part
        return weights

    def to_knots(self, x: Array) -> Array:
        """The `weights` for the knots of another function on this scale. If they are the same, only the diagonal."""
        return np.ones(len(x)) if len(x) == self.size else self.weights(x)

    @property
    def _rise(self) -> Array | float:
        """A line's slope."""
        if self.values.ndim == 1:
            rise: float = (self.values[1] - self.values[0]) / self.scale.span
            return rise
        return np.asarray((self.values[..., 1:] - self.values[..., :1]) / self.scale.span)

    def _locate(self, x: Array) -> tuple[Array, Array]:
        position = (x - self.scale.min) * ((self.size - 1) / self.scale.span)
        segment = np.fmin(np.fmax(position, 0), self.size - 2).astype(np.intp)
        return segment, position - segment

    def _pick(self, index: Array) -> Array:
        if self.values.ndim == 1:
            picked: Array = self.values[index]
            return picked
        return np.take_along_axis(self.values, np.atleast_2d(index), axis=-1)


def decreases(values: Array) -> Array:
    """Whether each row falls anywhere by more than rounding error."""
    return np.asarray((values[..., 1:] - values[..., :-1] < -1e-9).any(axis=-1))
