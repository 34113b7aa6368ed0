"""Independent sources of error, each of unit variance.

Whatever is computed from the samples has, to first order, an error that is a weighted sum of these sources.
Its weights are its *factor*: variances are sums of their squares, and covariances sums of their products.
Links that share a sample share its sources, which is all that makes a chain's errors dependent.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.sparse_rows import cross_products, times
from equichain.equating.uncertainty.influences import Effects, Influence
from equichain.errors import StoreError

Block = tuple[Array, Array]
"""The numbers of some error sources, and a factor with a column for each."""

ToFactor = Callable[[Array], Array]
"""Takes a Jacobian that goes with some loadings to the factor of their product."""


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
        self.owners = np.concatenate([self.owners, np.array(owner).repeat(count)])
        return np.arange(len(self.owners) - count, len(self.owners))


class SampleSources:
    """One sample's sources: an orthonormal basis for the functions of its sampling units that links have used.

    A link's factor needs only the cross-products of its loadings. So the basis for the sources that a link adds is
    written out only if other loadings come, which must be expressed in it.
    """

    def __init__(self, sample: Sample, sources: ErrorSources) -> None:
        self.sample, self.sources = sample, sources
        self.counts = sample.unit_counts
        self._roots = np.sqrt(self.counts)
        self.owner = sources.owner(sample.name, SampleSize(int(self.counts.sum()), sample.n))
        self.columns = np.zeros(0, dtype=np.intp)
        self._basis = np.zeros((len(self.counts), 0))
        self._latest: Callable[[], Array] | None = None
        """Gives the basis for the sources that `_basis` does not have yet."""

    def blocks(self, influence: Influence) -> tuple[Block, Block]:
        """A link's delta-method error from this sample, and its reported error. Sources are added as they need."""
        rows, delta, reported = influence.rows(self.sample), influence.delta, influence.reported
        if self.counts @ (rows < len(influence.cells)) != (influence.units or influence.n):
            raise StoreError(f"A stored link was fitted to other data than {self.sample.name} now has.")
        to_factor = self._take_in(delta, rows)
        block = self.columns, to_factor(delta.jacobian)
        if not reported:
            return block, block
        if not (_same(reported.loadings, delta.loadings) and _same(reported.places, delta.places)):
            to_factor = self._take_in(reported, rows)
        elif reported.secants is not None and _same(reported.jacobian, delta.jacobian):
            return block, (self.columns, block[1] * reported.secants[:, None])
        return block, (self.columns, to_factor(reported.whole_jacobian))

    def _take_in(self, effects: Effects, rows: Array) -> ToFactor:
        self._complete_basis()
        roots = self._roots * (rows < len(effects.loadings))
        loadings = effects.loadings.take(rows, axis=0, mode="clip")
        loadings = np.multiply(loadings, roots[:, None], order="F" if loadings.shape[1] < 8 else "C")  # long loops
        if effects.places is None:
            return self._dense(loadings)
        places, size = effects.places.take(rows, axis=0, mode="clip"), len(effects.jacobian)
        if not len(self.columns):
            return self._first_sparse(loadings, places, size)
        whole = np.zeros((len(rows), size))
        np.put_along_axis(whole, places, loadings, axis=1)
        return self._dense(whole, rescale=True)

    def _dense(self, loadings: Array, rescale: bool = False) -> ToFactor:
        known = self._basis.T @ loadings
        rest = loadings - self._basis @ known if len(known) else loadings
        if len(rest) < rest.shape[1] and not rescale:  # a small sample's jackknife has fewer units than knots
            to_basis, _ = _new_sources(rest @ rest.T, known, rescale)
            basis = to_basis / np.linalg.norm(to_basis, axis=0)
            self._add(len(added := basis.T @ rest), lambda: basis)
        else:
            to_basis, added = _new_sources(rest.T @ rest, known, rescale)
            self._add(len(added), lambda: rest @ to_basis)
        coordinates = np.concatenate([known, added])
        return lambda jacobian: (coordinates @ jacobian).T

    def _first_sparse(self, loadings: Array, places: Array, size: int) -> ToFactor:
        """No unit has two of the features that come first in a row, so those are orthogonal already."""
        squares = np.bincount(places[:, 0], loadings[:, 0] ** 2)
        first, split = squares.nonzero()[0], len(squares)
        lengths, known, to_basis = np.sqrt(squares[first, None]), np.zeros((len(first), 0)), np.zeros((0, 0))
        coordinates = known
        if others := places.shape[1] > 1:
            products = cross_products(loadings, places, size, split)
            known = products[first] / lengths
            to_basis, added = _new_sources(products[split:] - known.T @ known, known, rescale=True)
            coordinates = np.concatenate([known, added])

        def basis() -> Array:
            matrix = np.zeros((size, len(coordinates)))
            matrix[first] = np.hstack([np.eye(len(first)), -known @ to_basis]) / lengths
            matrix[split : split + len(to_basis), len(first) :] = to_basis
            return times(loadings, places, matrix)

        def to_factor(jacobian: Array) -> Array:
            own = (jacobian[:split] if len(first) == split else jacobian[first]) * lengths
            if not others:
                return np.asarray(own.T)
            factor = coordinates @ jacobian[split:]
            factor[: len(first)] += own
            return np.asarray(factor.T)

        self._add(len(coordinates), basis)
        return to_factor

    def _add(self, count: int, basis: Callable[[], Array]) -> None:
        self.columns = np.concatenate([self.columns, self.sources.add(self.owner, count)])
        self._latest = basis if count else None

    def _complete_basis(self) -> None:
        if self._latest:
            added, self._latest = self._latest(), None
            # Rounding leaves a short direction slightly askew, and each later link would magnify that.
            if len(self._basis.T):
                added -= self._basis @ (self._basis.T @ added)
            added = added @ np.linalg.inv(np.linalg.cholesky(added.T @ added)).T
            self._basis = np.concatenate([self._basis, added], axis=1) if len(self._basis.T) else added


def _new_sources(products: Array, known: Array, rescale: bool) -> tuple[Array, Array]:
    """Sources for the rest of some loadings, from its cross-products and the loadings' coordinates in earlier sources.

    Gives the matrix that takes the rest to their basis, and its coordinates in them. The largest source is first, and
    any that rounding error alone could give are left out. Sparse loadings need `rescale`, which makes their columns
    equally long, so that a score with little weight is not taken for rounding error. Others come scaled.
    """
    if rescale:
        squares = products.diagonal() + (known * known).sum(axis=0)
        lengths = np.sqrt(np.where(squares > 0, squares, 1))
        to_basis, added = _new_sources(products / lengths / lengths[:, None], known / lengths, rescale=False)
        return to_basis / lengths[:, None], added * lengths
    variances, directions = np.linalg.eigh(products)
    new = (variances > 1e-12 * (variances[-1:] + np.vdot(known, known))).nonzero()[0][::-1]
    directions, sds = directions.take(new, axis=1), np.sqrt(variances[new])
    return directions / sds, (directions * sds).T


def _same(one: Array | None, other: Array | None) -> bool:
    return one is other or (one is not None and other is not None and np.array_equal(one, other))
