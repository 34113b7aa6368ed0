"""The error from the common items, summed over a chain.

Each anchor whose items a link has measured is a source of error: its shift there, in points. Sources are not
independent, since links share items. An item's influence on a conversion is the sum over the links that use it, so
an anchor that runs through a chain cancels or adds up by itself, with no model of how items drift:

    variance = max(0, Σ over items of influence² − the sampling variance of those influences)

What is subtracted is the examinees' part, which `se_delta` has already.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.samples.distributions import sum_by
from equichain.equating.scales import Array
from equichain.equating.uncertainty.anchor_terms import AnchorTerm


@dataclass(frozen=True, eq=False)
class AnchorVariance:
    """A function's variance from the common items, at each score."""

    variance: Array
    roughness: Array
    """Its term in Satterthwaite's denominator, (Q² − S²) / df, for a variance of Q − S.

    The whole sum of squares Q is uncertain, and not only what is left of it. With nothing left, the term is 0.
    """
    variances: Array
    """The variance, split among `anchors`."""
    anchors: dict[str, int]
    """Each anchor's number of items."""


class _Entries:
    """A sparse matrix that grows by rows."""

    def __init__(self) -> None:
        self._columns, self._values, self._ends = np.zeros(0, np.intp), np.zeros(0), [0]

    def add(self, columns: Any, values: Any) -> None:
        self._columns, self._values = np.append(self._columns, columns), np.append(self._values, values)
        self._ends.append(len(self._values))

    def first(self, rows: int, width: int) -> Any:
        from scipy.sparse import csr_array  # slow to import

        end = self._ends[rows]
        return csr_array((self._values[:end], self._columns[:end], self._ends[: rows + 1]), shape=(rows, width))


class AnchorSources:
    """Numbers the `AnchorTerm`s, and keeps what their shifts' covariances are estimated from.

    A link with several anchors counts here as one link for each.
    """

    def __init__(self) -> None:
        self.terms: list[AnchorTerm] = []
        self._items: dict[str, int] = {}
        self._independence: list[float] = []
        """Each link's degrees of freedom, as a share of those that independent residuals would give."""
        self._users: dict[str, list[int]] = defaultdict(list)
        """By sample, the links that use it."""
        self._drift, self._parts = _Entries(), _Entries()
        self._noise = _Entries()
        """The lower half of the links' covariances that sampling alone would seem to show, with half the diagonal."""

    def add(self, term: AnchorTerm) -> int:
        """The link's column in a factor."""
        column, items = len(self.terms), [self._items.setdefault(name, len(self._items)) for name in term.items]
        self.terms.append(term)
        self._independence.append(term.freedom * float(term.parts @ term.parts))
        self._drift.add(items, term.drift)
        self._parts.add(items, term.parts)
        noise = defaultdict(float, {column: term.slope_noise / 2})
        for sample, own in term.noise.items():
            for other in self._users[sample]:
                noise[other] += _shared_noise(term, self.terms[other], sample)
            noise[column] += float(own @ own) / 2
            self._users[sample].append(column)
        self._noise.add(list(noise), list(noise.values()))
        return column

    def variance(self, curve: Curve, factor: Array) -> AnchorVariance | None:
        """`factor` says how a function moves at each knot with each link's shift. None if it has no such link."""
        if not (links := factor.shape[1]):
            return None
        drift, noise = self._drift.first(links, len(self._items)), self._noise.first(links, links)
        columns = factor.T, drift @ (drift.T @ factor.T), noise @ factor.T + noise.T @ factor.T
        moves, seen, sampled = (Curve(curve.scale, each).table.T for each in columns)
        by_link = moves * (seen - sampled)
        names, labels = np.unique([term.anchor for term in self.terms[:links]], return_inverse=True)
        variance, parts = np.maximum(by_link.sum(axis=1), 0), np.maximum(sum_by(by_link, labels, len(names)), 0)
        parts *= (variance / np.maximum(parts.sum(axis=1), 1e-300))[:, None]
        weights, sizes = (moves**2).mean(axis=0), np.zeros(len(names), int)
        np.maximum.at(sizes, labels, np.where(factor.any(axis=0), [term.units for term in self.terms[:links]], 0))
        used = sizes > 0
        anchors = dict(zip(names[used].tolist(), sizes[used].tolist(), strict=True))
        roughness = variance * (moves * (seen + sampled)).sum(axis=1) / self._freedom(weights)
        return AnchorVariance(variance, roughness, parts[:, used], anchors)

    def _freedom(self, weights: Array) -> float:
        """Satterthwaite's count of the items, were each to drift in proportion to its part, less one in each anchor."""
        if not weights.any():
            return 1.0
        parts, weights = self._parts.first(len(weights), len(self._items)), weights / weights.sum()
        by_item = parts.T @ weights
        return max(float(weights @ self._independence[: len(weights)] / (by_item @ by_item)), 1.0)


def _shared_noise(first: AnchorTerm, second: AnchorTerm, sample: str) -> float:
    """What a sample adds to the sum of products of two links' drift, over the items that both use.

    An item's two residuals are all but the same for one examinee. Where one link leaves examinees out, its
    examinees are taken to be among the other's.
    """
    theirs = dict(zip(second.items, second.noise[sample].tolist(), strict=True))
    fewer, more = sorted((first.sizes[sample], second.sizes[sample]))
    return float(first.noise[sample] @ [theirs.get(name, 0.0) for name in first.items] * np.sqrt(fewer / more))
