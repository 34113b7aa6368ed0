"""Percentile ranks: a discrete distribution made continuous by spreading each score over its step."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from equichain.equating.complex_step import real
from equichain.equating.scales import Array, ScoreScale


@dataclass(frozen=True, eq=False)
class Rank:
    """A percentile rank as the probability of the nearer tail, so that both ends keep full precision."""

    tail: Array
    upper: Array


class Continuous(Protocol):
    """A continuous score distribution, with a row for each replicate."""

    def rank(self, x: Array) -> Rank: ...

    def quantile(self, rank: Rank) -> Array: ...


class Uniform:
    """Rank 0 is half a step below the minimum, rank 100 half a step above the maximum, and a flat stretch
    maps to its midpoint."""

    def __init__(self, probabilities: Array, scale: ScoreScale) -> None:
        self.scale = scale
        # The probability up to each step's edge, from below and then from above.
        self.edges = np.zeros((len(probabilities), 2 * (scale.size + 1)), probabilities.dtype)
        np.cumsum(probabilities, axis=1, out=self.edges[:, 1 : scale.size + 1])
        np.cumsum(probabilities[:, ::-1], axis=1, out=self.edges[:, scale.size + 2 :])

    def rank(self, x: Array) -> Rank:
        size = self.scale.size
        position = (x - self.scale.min) / self.scale.step + 0.5
        inside = np.clip(real(position), 0, size)
        position = np.where(inside == real(position), position, inside)
        upper = self._tail(real(self.edges), real(position), np.False_) > 0.5
        return Rank(self._tail(self.edges, np.where(upper, size - position, position), upper), upper)

    def _tail(self, edges: Array, position: Array, upper: Array | np.bool_) -> Array:
        step = np.fmin(real(position), self.scale.size - 1).astype(np.intp)
        low, high = self._step_edges(edges, step, upper)
        tail: Array = low + (position - step) * (high - low)
        return tail

    def quantile(self, rank: Rank) -> Array:
        size, tail = self.scale.size, real(rank.tail)
        edges = real(self.edges).reshape(-1, size + 1)
        row = 2 * np.arange(len(edges) // 2)[:, None] + rank.upper
        # Where a rank ties with an edge, these are the steps on either side of the flat stretch.
        first, last = (
            np.clip(search_rows(edges, row, tail * margin) - 1, 0, size - 1) for margin in (1 - 1e-12, 1 + 1e-12)
        )
        position = self._position(rank, first)
        if (first != last).any():
            position = (position + self._position(rank, last)) / 2
        position = np.where(tail == 0, 0, position)
        scores: Array = self.scale.min + (np.where(rank.upper, size - position, position) - 0.5) * self.scale.step
        return scores

    def _position(self, rank: Rank, step: Array) -> Array:
        low, high = self._step_edges(self.edges, step, rank.upper)
        position: Array = step + (rank.tail - low) / (high - low)
        return position

    def _step_edges(self, edges: Array, step: Array, upper: Array | np.bool_) -> tuple[Array, Array]:
        index = step + upper * (self.scale.size + 1)
        return pick(edges, index), pick(edges, index + 1)


def pick(table: Array, index: Array) -> Array:
    """Each row's entries at that row of `index`. Either may have one row for all."""
    if len(index) == 1:
        return np.asarray(table.take(index[0], axis=1))
    return np.asarray(table.take(index + table.shape[1] * np.arange(len(table))[:, None]))


def search_rows(table: Array, row: Array, values: Array) -> Array:
    """How many entries in the given ascending row of `table` are below each value."""
    # NumPy orders complex numbers by their real part first, so one search serves every row exactly.
    keys = np.arange(len(table))[:, None] + 1j * np.fmin(table, 2)
    found: Array = np.searchsorted(keys.ravel(), row + 1j * np.fmin(values, 2)) - row * table.shape[1]
    return found
