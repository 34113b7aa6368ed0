"""Following examinees from one reading of a file to another. No ids are stored, so they are paired by row."""

from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.storage.stored_steps import StoredAdministration


@dataclass(frozen=True, eq=False)
class Pairs:
    """Totals by two readings, with NaN for no score, and how many examinees have each pair."""

    before: Array
    after: Array
    counts: Array


def paired(before: StoredAdministration, after: StoredAdministration, file: str) -> Pairs | None:
    """Everyone who gets a score by either reading. None if the file has changed, since its rows may have moved."""
    if file not in before.sources or before.sources[file] != after.sources.get(file):
        return None
    was, now = before.examinees, after.examinees
    if not np.array_equal(was.rows, now.rows):  # Store format 1 has only the equating sample.
        return None
    old, new = was.columns["total"], now.columns["total"]
    scored = ~(np.isnan(old) & np.isnan(new))
    counts = np.ones(len(old)) if now.counts is None else now.counts
    return Pairs(old[scored], new[scored], counts[scored])


def differ(before: Array, after: Array) -> Array:
    """Where two columns of scores differ. Gaining or losing a score is a difference."""
    return np.asarray(~np.isclose(before, after, rtol=0, atol=1e-9, equal_nan=True))
