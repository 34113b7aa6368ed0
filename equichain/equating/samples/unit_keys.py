"""Keys that identify sampling units by their scores and weights, since ids and cluster labels are not kept.

A key is a hash of 53 bits, which a stored float holds exactly. Stored links hold keys, so the recipe never changes.
"""

from collections.abc import Sequence

import numpy as np

from equichain.equating.scales import Array


def unit_keys(columns: Sequence[Array], counts: Array, weights: Array | None, clusters: Array | None) -> Array:
    """A key for each row or, given `clusters` numbered from 0, for each cluster.

    Units have one key if they have the same scores and weights. Weights count only by their order among units with
    the same scores, so rescaling them changes no key. A row whose count is 0 adds nothing to its cluster's key.
    """
    scores = np.zeros(len(counts), np.uint64)
    for column in columns:
        scores = _scrambled(scores + column.astype(np.uint64))
    ranks = np.zeros_like(scores) if weights is None else np.unique(weights, return_inverse=True)[1].astype(np.uint64)
    if clusters is not None:
        sums = np.zeros((2, clusters.max(initial=-1) + 1), np.uint64)
        for total, values in zip(sums, (scores, _scrambled(scores + ranks)), strict=True):
            np.add.at(total, clusters, values * counts.astype(np.uint64))
        scores, ranks = _scrambled(sums[0]), sums[1]
    order = np.lexsort((ranks, scores))
    scores, ranks = scores[order], ranks[order]
    changes = np.cumsum(ranks != np.roll(ranks, 1))
    keys = np.empty(len(order), np.int64)
    keys[order] = (scores >> np.uint64(12)).astype(np.int64) + changes - changes[scores.searchsorted(scores)]
    return keys


def row_hashes(scores: Array) -> Array:
    """A hash of each row of small integers."""
    padded = np.zeros((len(scores), -(-scores.shape[1] // 4) * 4), "<i2")
    padded[:, : scores.shape[1]] = scores
    hashes = np.zeros(len(scores), np.uint64)
    for word in padded.view("<u8").T:
        hashes = _scrambled(hashes + word)
    return hashes


def _scrambled(values: Array) -> Array:
    """The SplitMix64 hash (Steele, Lea and Flood, 2014)."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values
