"""Independent sources of error, each of unit variance.

Whatever is computed from the samples has, to first order, an error that is a weighted sum of these sources.
Its weights are its *factor*: variances are sums of their squares, and covariances sums of their products.
Links that share a sample share its sources, which is all that makes a chain's errors dependent.
"""

from typing import NamedTuple

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.uncertainty.influences import Influence
from equichain.errors import StoreError


class SampleSize(NamedTuple):
    """Degrees of freedom come from the sampling units, and the size that users see from the examinees."""

    units: int
    examinees: int


class ErrorSources:
    """Numbers the sources as they are needed, and keeps their owners: the sample or prior term that each comes from."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.sizes: list[SampleSize | None] = []
        """Each owner's size, or None for a prior term."""
        self.owners = np.zeros(0, dtype=np.intp)

    def owner(self, name: str, size: SampleSize | None) -> int:
        self.names.append(name)
        self.sizes.append(size)
        return len(self.names) - 1

    def add(self, owner: int, count: int) -> Array:
        """The columns of `count` new sources."""
        self.owners = np.concatenate([self.owners, np.full(count, owner)])
        return np.arange(len(self.owners) - count, len(self.owners))


class SampleSources:
    """One sample's sources: an orthonormal basis for the functions of its sampling units that links have used."""

    def __init__(self, sample: Sample, sources: ErrorSources) -> None:
        self.sample, self.sources = sample, sources
        self.counts = sample.unit_counts
        self.owner = sources.owner(sample.name, SampleSize(int(self.counts.sum()), sample.n))
        self.roots = np.sqrt(self.counts)[:, None]
        self.basis = np.zeros((len(self.counts), 0))
        self.columns = np.zeros(0, dtype=np.intp)

    def factor(self, influence: Influence, loadings: Array) -> Array:
        """The factor of a link's loadings over `columns`, which grow if the link needs new sources."""
        rows = influence.rows(self.sample)
        if self.counts @ (rows < len(influence.cells)) != (influence.units or influence.n):
            raise StoreError(f"A stored link was fitted to other data than {self.sample.name} now has.")
        padded = np.concatenate([loadings, np.zeros((1, loadings.shape[1]))])
        loadings = padded.take(rows, axis=0) * self.roots
        known = self.basis.T @ loadings
        rest = loadings - self.basis @ known
        variances, directions = np.linalg.eigh(rest.T @ rest)
        new = variances > 1e-12 * (variances[-1] + np.vdot(known, known))
        added = rest @ (directions[:, new] / np.sqrt(variances[new]))
        # Rounding leaves a short direction slightly askew, and each later link would magnify that.
        added -= self.basis @ (self.basis.T @ added)
        added = added @ np.linalg.inv(np.linalg.cholesky(added.T @ added)).T
        self.basis = np.concatenate([self.basis, added], axis=1)
        self.columns = np.concatenate([self.columns, self.sources.add(self.owner, added.shape[1])])
        return np.concatenate([known.T, rest.T @ added], axis=1)
