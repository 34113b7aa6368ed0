"""A conversion's shares of the variance, in the store.

A form has a share for every sample behind it, so a chain of 2,000 forms has two million. They are stored as a table,
and none stays in memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.chain.conversions import LazyShares, Share
from equichain.storage.codec import get_result
from equichain.storage.parquet import get_table, put_table
from equichain.storage.references import Ref
from equichain.storage.store import Store


def put_shares(store: Store, shares: Sequence[Share]) -> Ref:
    """A source that has no examinees, or no items, has 0 of them."""
    columns = {
        "source": np.array([each.source for each in shares], object),
        "n": np.array([each.n or 0 for each in shares], np.int64),
        "share": np.array([each.share for each in shares], float),
        "items": np.array([each.items or 0 for each in shares], np.int64),
    }
    return put_table(store, columns)


@dataclass(frozen=True, eq=False, repr=False)
class StoredShares(LazyShares):
    """They are read each time that they are used."""

    store: Store
    ref: Ref

    def __iter__(self) -> Iterator[Share]:
        if self.ref.is_json:  # Store format 1
            return iter(tuple[Share, ...](get_result(self.store, self.ref)))
        table = get_table(self.store, self.ref)
        rows = zip(*(table[name].tolist() for name in ("source", "n", "share", "items")), strict=True)
        return (Share(source, n or None, share, items=items or None) for source, n, share, items in rows)
