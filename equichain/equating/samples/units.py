"""Sampling units, which were drawn independently of each other: a sample's clusters, or else its examinees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.unit_keys import unit_keys
from equichain.equating.scales import Array


@dataclass(frozen=True, eq=False)
class Units:
    """The units of a sample that a link uses. Those that are alike in all that it reads have one key and one row."""

    keys: Array
    counts: Array
    """How many units have each key."""
    sizes: Array
    """How many examinees one such unit has."""
    weights: Any
    """A sparse matrix of such a unit's weight in each cell. Times the cells' influences, it gives the unit's."""

    @classmethod
    def of(cls, sample: Sample, columns: Sequence[str], kept: str | None, cells: Array) -> Self:
        """`cells` numbers from 0 the cell, such as a response pattern, of each row that is left in."""
        from scipy.sparse import csr_array  # slow to import

        counts, weights = sample.left_in(kept), sample.weights_left_in(kept)
        rows, all_keys = np.flatnonzero(counts), keys_of(sample, columns, kept)
        keys, places = np.unique(all_keys[rows if sample.clusters is None else sample.clusters[rows]], False, True)
        alike = np.bincount(places_in(keys, all_keys), sample.unit_counts)[: len(keys)]
        matrix = csr_array((weights[rows] / alike[places], (places, cells[rows])))
        return cls(keys, alike, np.bincount(places, counts[rows]) / alike, matrix)


def keys_of(sample: Sample, columns: Sequence[str], kept: str | None) -> Array:
    """The key of each of the sample's clusters, or else of each row, for a link that reads `columns`."""
    scores = [sample.identities(column) for column in sorted(set(columns))]
    return unit_keys(scores, sample.left_in(kept), sample.weights, sample.clusters)


def places_in(known: Array, keys: Array) -> Array:
    """Each key's place among the sorted keys `known`, or one past the last if it is not there."""
    places = known.searchsorted(keys)
    return np.where(known.take(places, mode="clip") == keys, places, len(known))
