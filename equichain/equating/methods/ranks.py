"""Percentile ranks: a discrete distribution made continuous by spreading each score over its step."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from equichain.equating.complex_step import real, step_of, stepped
from equichain.equating.scales import Array, ScoreScale

_MARGINS = np.array([1 - 1e-12, 1 + 1e-12])[:, None, None]  # between these multiples of a rank, an edge ties with it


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
    maps to its midpoint.

    It works in real numbers, and then carries any complex step through the one straight piece that it has used.
    """

    def __init__(self, probabilities: Array, scale: ScoreScale) -> None:
        self.scale, self.edges = scale, _edges(real(probabilities))
        steps = step_of(probabilities)
        self.edge_steps = _edges(steps) if steps is not None and steps.any() else None

    def rank(self, x: Array) -> Rank:
        size = self.scale.size
        unbounded = (real(x) - self.scale.min) / self.scale.step + 0.5
        position = np.minimum(np.maximum(unbounded, 0), size)
        upper = self._tail(position, np.False_)[0] > 0.5
        tail, density, edge, part = self._tail(np.where(upper, size - position, position), upper)
        if (x_step := step_of(x)) is None and self.edge_steps is None:
            return Rank(tail, upper)
        slope = np.where(upper, -density, density) * (position == unbounded) / self.scale.step
        return Rank(stepped(tail, (slope, x_step), *self._edge_terms(edge, part, 1.0)), upper)

    def _tail(self, position: Array, upper: Array | np.bool_) -> tuple[Array, Array, Array, Array]:
        """The tail up to a position, the probability of the score there, its first edge, and how far past that."""
        score = np.fmin(position, self.scale.size - 1).astype(np.intp)
        edge, part = score + upper * (self.scale.size + 1), position - score
        low, density = self._piece(edge)
        return low + part * density, density, edge, part

    def quantile(self, rank: Rank) -> Array:
        size, tail, tail_step = self.scale.size, real(rank.tail), step_of(rank.tail)
        edges = self.edges.reshape(-1, size + 1)
        row = 2 * np.arange(len(edges) // 2)[:, None] + rank.upper
        # Where a rank ties with an edge, these are the scores on either side of the flat stretch.
        first, last = np.minimum(np.maximum(search_rows(edges, row, tail * _MARGINS) - 1, 0), size - 1)
        scores = (first, last) if (first != last).any() else (first,)
        positions, terms = [], []
        for score in scores:
            low, density = self._piece(edge := score + rank.upper * (size + 1))
            positions.append(score + (part := (tail - low) / density))
            if tail_step is not None or self.edge_steps is not None:
                slope = np.where(tail == 0, 0, np.where(rank.upper, -1, 1) * (self.scale.step / len(scores)) / density)
                terms += [(slope, tail_step), *self._edge_terms(edge, np.where(tail == 0, 0, part), -slope)]
        position = np.where(tail == 0, 0, (positions[0] + positions[-1]) / 2)
        values = self.scale.min + (np.where(rank.upper, size - position, position) - 0.5) * self.scale.step
        return stepped(values, *terms)

    def _piece(self, edge: Array) -> tuple[Array, Array]:
        """The tail at an edge, and the probability from there to the next."""
        low = pick(self.edges, edge)
        return low, pick(self.edges, edge + 1) - low

    def _edge_terms(self, edge: Array, part: Array, slope: Array | float) -> list[tuple[Array, Array | None]]:
        """For `stepped`: `slope` times the step of the tail at `part` of the way from an edge to the next."""
        if self.edge_steps is None:
            return []
        return [(slope * (1 - part), pick(self.edge_steps, edge)), (slope * part, pick(self.edge_steps, edge + 1))]


def _edges(probabilities: Array) -> Array:
    """The probability up to the edges between scores, from below and then from above."""
    size = probabilities.shape[1]
    edges = np.zeros((len(probabilities), 2 * (size + 1)))
    probabilities.cumsum(axis=1, out=edges[:, 1 : size + 1])
    probabilities[:, ::-1].cumsum(axis=1, out=edges[:, size + 2 :])
    return edges


def pick(table: Array, index: Array) -> Array:
    """Each row's entries at that row of `index`. Either may have one row for all."""
    if len(index) == 1:
        return np.asarray(table.take(index[0], axis=1))
    return np.asarray(table.take(index + table.shape[1] * np.arange(len(table))[:, None]))


def search_rows(table: Array, row: Array, values: Array) -> Array:
    """How many entries in the given ascending row of `table` are below each value."""
    if len(table) == 2:
        return np.asarray(np.where(row, table[1].searchsorted(values), table[0].searchsorted(values)))
    # NumPy orders complex numbers by their real part first, so one search serves every row exactly.
    keys = np.arange(len(table))[:, None] + 1j * np.fmin(table, 2)
    found: Array = np.searchsorted(keys.ravel(), row + 1j * np.fmin(values, 2)) - row * table.shape[1]
    return found
