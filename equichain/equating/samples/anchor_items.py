"""What a link needs to know of an anchor's items in one sample: their means, and how those covary."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from equichain.equating.scales import Array

_NUMBERS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class AnchorItems:
    """The items that add up to score `column`, among the `n` examinees whom column `kept` leaves in.

    Means and covariances are weighted, in score points, and divide by Σw.
    """

    column: str
    kept: str | None
    names: tuple[str, ...]
    """In alphabetical order, and in a spelling that is the same on every form."""
    passages: tuple[str, ...]
    """The passage to which each item belongs, or an empty string."""
    n: int
    units: int
    """How many sampling units there are."""
    means: Array
    with_anchor: Array
    """Each item's covariance with the anchor score."""
    sampling: Array
    """The sampling covariance matrix of `means`."""
    variances: Array | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        column: str,
        kept: str | None,
        items: Sequence[tuple[str, str, Array]],
        step: float,
        counts: Array,
        weights: Array,
        clusters: Array | None,
    ) -> Self:
        """From each item's name, passage and score in steps, for records that stand for `counts` examinees each.

        `weights` are those of each record's single examinees. `clusters` are numbered from 0.
        """
        names, passages, scores = zip(*sorted(items, key=lambda item: item[0]), strict=True)
        shares = counts * weights / (counts @ weights)
        means = np.array([shares @ each for each in scores])
        (with_anchor, variances), sampling = np.zeros((2, len(names))), np.zeros((len(names), len(names)))
        size = max(1, _NUMBERS_AT_ONCE // len(names))
        for rows in (slice(start, start + size) for start in range(0, len(counts), size)):
            deviations = np.array([each[rows] for each in scores]) - means[:, None]
            with_anchor += deviations @ (shares[rows] * deviations.sum(axis=0))
            variances += deviations**2 @ shares[rows]
            if clusters is None:
                deviations *= shares[rows] / np.sqrt(counts[rows])
                sampling += deviations @ deviations.T
        units = int(counts @ (shares > 0))
        if clusters is not None:
            moves = np.array([np.bincount(clusters, shares * (x - m)) for x, m in zip(scores, means, strict=True)])
            sampling, units = moves @ moves.T, int(np.count_nonzero(np.bincount(clusters, shares)))
        sampling *= step**2 * units / max(units - 1, 1)
        return cls(
            column,
            kept,
            names,
            passages,
            int(counts.sum()),
            units,
            step * means,
            step**2 * with_anchor,
            sampling,
            variances=step**2 * variances,
        )
