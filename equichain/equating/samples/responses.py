"""Response patterns: examinees' scores on each item."""

from dataclasses import dataclass

from equichain.equating.scales import Array

NOT_PRESENTED = -1
"""The score on an item that an examinee was not given, which says nothing of their ability."""


@dataclass(frozen=True, eq=False)
class Responses:
    """`scores` has a row for each response pattern, and a column for each of the items `names`."""

    names: tuple[str, ...]
    """In a spelling that is the same on every form."""
    maxima: Array
    """Each item's highest possible score."""
    scores: Array
    """Small integers: the steps earned above the item's lowest score, or `NOT_PRESENTED`."""
