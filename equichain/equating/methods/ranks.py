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
        upper = self._tail(position, 0)[0] > 0.5
        tail, density, edge, part = self._tail(np.where(upper, size - position, position), upper * (size + 1))
        terms = [(1.0, self._tail_step(edge, part))]
        if (x_step := step_of(x)) is not None:
            terms.append((np.where(upper, -density, density) * (position == unbounded) / self.scale.step, x_step))
        return Rank(stepped(tail, *terms), upper)

    def _tail(self, position: Array, start: Array | int) -> tuple[Array, Array, Array, Array]:
        """The tail up to a position, the probability of the score there, its first edge, and how far past that.

        `start` is where that tail's edges begin.
        """
        score = np.fmin(position, self.scale.size - 1).astype(np.intp)
        edge, part = score + start, position - score
        low, density = _piece(self.edges, edge)
        return low + part * density, density, edge, part

    def quantile(self, rank: Rank) -> Array:
        size, tail, upper = self.scale.size, real(rank.tail), rank.upper
        edges = self.edges.reshape(-1, size + 1)
        row = upper if len(edges) == 2 else 2 * np.arange(len(edges) // 2)[:, None] + upper
        # Where a rank ties with an edge, these are the scores on either side of the flat stretch.
        scores = np.minimum(np.maximum(search_rows(edges, row, tail * _MARGINS), 1), size) - 1
        if len(scores[0]) > 1 and (scores[0] == scores[1]).all():
            scores = scores[:1]
        edge, inside = scores + upper * (size + 1), tail != 0
        low, density = _piece(self.edges, edge)
        # An equivalent that lands on an edge has two slopes, and its last bit picks one. Published errors rest on
        # this rounding, which a plain division would change.
        part = np.where(inside, (tail - low) * (1 / density), 0)
        positions = scores + part
        position = (positions[0] + positions[-1]) * (inside / 2)
        values = self.scale.min + (np.where(upper, size - position, position) - 0.5) * self.scale.step
        own, given = self._tail_step(edge, part), step_of(rank.tail)
        if own is None and given is None:
            return np.asarray(values)
        slopes = np.where(inside, np.where(upper, -0.5, 0.5) * self.scale.step / density, 0)
        steps = slopes * ((0 if given is None else given) - (0 if own is None else own))
        return stepped(values, (1.0, steps[0] + steps[-1]))

    def _tail_step(self, edge: Array, part: Array) -> Array | None:
        """The step of the tail at `part` of the way from an edge to the next."""
        if self.edge_steps is None:
            return None
        low, rise = _piece(self.edge_steps, edge)
        return np.asarray(low + part * rise)


def _piece(edges: Array, edge: Array) -> tuple[Array, Array]:
    """The tail at an edge, and the probability from there to the next, in each row of `edges`."""
    if len(edges) > 1:
        edge = edge + edges.shape[1] * np.arange(len(edges))[:, None]
    low = edges.take(edge)
    return low, edges.take(edge + 1) - low


def _edges(probabilities: Array) -> Array:
    """The probability up to the edges between scores, from below and then from above."""
    size = probabilities.shape[1]
    edges = np.zeros((len(probabilities), 2 * (size + 1)))
    np.add.accumulate(probabilities, axis=1, out=edges[:, 1 : size + 1])
    np.add.accumulate(probabilities[:, ::-1], axis=1, out=edges[:, size + 2 :])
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
