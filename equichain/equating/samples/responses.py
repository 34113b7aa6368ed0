"""Response patterns: examinees' scores on each item."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from equichain.equating.samples.unit_keys import row_hashes
from equichain.equating.scales import Array, ScoreScale

NOT_PRESENTED = -1
"""The score on an item that an examinee was not given, which says nothing of their ability."""


def responses_to(score: str) -> str:
    """The sample column that numbers the response patterns on the items of a score, such as the total."""
    return f"responses to {score}"


@dataclass(frozen=True, eq=False)
class Responses:
    """`scores` has a row for each response pattern, and a column for each of the items `names`."""

    names: tuple[str, ...]
    """In a spelling that is the same on every form."""
    maxima: Array
    """Each item's highest possible score."""
    scores: Array
    """Small integers: the steps earned above the item's lowest score, or `NOT_PRESENTED`."""

    @classmethod
    def of(cls, maxima: Mapping[str, int], scores: Mapping[str, Array]) -> Self:
        """From each item's highest score and its column of scores. The items are put in alphabetical order."""
        names = tuple(sorted(maxima))
        columns = np.array([scores[name] for name in names], np.min_scalar_type(-max(maxima.values()) - 1))
        return cls(names, np.array([maxima[name] for name in names]), np.ascontiguousarray(columns.T))

    def distinct(self) -> tuple["Responses", Array]:
        """Each pattern once, in lexical order, and the place of every row among them."""
        rows = np.ascontiguousarray(self.scores, self.scores.dtype.newbyteorder(">"))
        _, firsts, places = np.unique(rows.view(f"V{rows[:1].nbytes}")[:, 0], return_index=True, return_inverse=True)
        return Responses(self.names, self.maxima, self.scores[firsts]), places

    @property
    def scale(self) -> ScoreScale:
        """The patterns' numbers."""
        return ScoreScale(0, len(self.scores) - 1)

    @cached_property
    def hashes(self) -> Array:
        """What identifies each pattern in any sample of these items, as its number does not."""
        return row_hashes(self.scores)

    def same_items(self, other: "Responses") -> bool:
        return self.names == other.names and np.array_equal(self.maxima, other.maxima)
