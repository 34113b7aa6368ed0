"""Response patterns as the columns of 0 and 1 in which an item response model's log likelihood is linear."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equichain.equating.samples.responses import NOT_PRESENTED, Responses
from equichain.equating.scales import Array

CHUNK = 1024
"""The patterns that are worked on at once. It bounds the memory, and keeps the work in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Indicators:
    """`table` has a row for each pattern, and three kinds of column.

    First, for each step of each item, whether the score reached that step. Then a column of ones. Last, for each item
    that some examinees were not given, whether it was presented.
    """

    maxima: Array
    table: Array
    weights: Array
    presented: Array
    """For each item, the column that says whether it was presented: its own, or the column of ones."""

    @property
    def steps(self) -> int:
        return int(self.maxima.sum())

    @property
    def item_of_step(self) -> Array:
        return np.repeat(np.arange(len(self.maxima)), self.maxima)

    @property
    def complete(self) -> bool:
        """Whether everyone was given every item."""
        return bool(self.table.shape[1] == self.steps + 1)

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        """Some rows' places, and those rows as floating-point numbers."""
        for first in range(0, len(self.table), CHUNK):
            rows = slice(first, first + CHUNK)
            yield rows, self.table[rows].astype(float)

    def pooled(self) -> Self:
        """One row, their mean, for all the patterns with the same total score on the same items.

        Where items share one slope and have no guessing, the total is sufficient for ability, so this changes neither
        the likelihood nor its derivatives by the intercepts and that slope.
        """
        keys = self.table[:, : self.steps].sum(axis=1, dtype=np.uint16)
        if not self.complete:
            given = np.packbits(self.table[:, self.steps :], axis=1)
            booklets = np.unique(np.ascontiguousarray(given).view(f"V{given.shape[1]}").ravel(), return_inverse=True)[1]
            keys = keys + booklets * (self.steps + 1)
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        if 4 * len(firsts) > len(keys):
            return self
        weights = np.add.reduceat(self.weights[order], firsts)
        sums = np.array([self.weights[rows] @ self.table[rows] for rows in np.split(order, firsts[1:])])
        return replace(self, table=sums / weights[:, None], weights=weights)


def step_numbers(maxima: Array) -> Array:
    """For each step, item after item, the score that it leads to."""
    return np.asarray(np.arange(1, maxima.sum() + 1) - np.repeat(np.cumsum(maxima) - maxima, maxima))


def indicators(responses: Responses, weights: Array | None = None) -> Indicators:
    """The indicators of all the patterns or, given `weights`, of those with a weight above 0."""
    scores, maxima = responses.scores, responses.maxima
    if weights is None:
        weights = np.ones(len(scores))
    elif not weights.all():
        scores, weights = scores[weights > 0], weights[weights > 0]
    steps = int(maxima.sum())
    partial = np.flatnonzero(scores.min(axis=0, initial=0) == NOT_PRESENTED)
    table = np.ones((len(scores), steps + 1 + len(partial)), dtype=bool)
    by_step = scores if steps == len(maxima) else np.repeat(scores, maxima, axis=1)
    np.greater_equal(by_step, step_numbers(maxima).astype(scores.dtype), out=table[:, :steps])
    table[:, steps + 1 :] = scores[:, partial] != NOT_PRESENTED
    presented = np.full(len(maxima), steps)
    presented[partial] += 1 + np.arange(len(partial))
    return Indicators(maxima, table, weights.astype(float), presented)
