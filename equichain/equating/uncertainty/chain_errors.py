"""The general delta method for any plan.

With ψ_s(k) the sum, over the links that use sample s, of a sampling unit's effect on the final conversion, the
variance is Σ_s Σ_k n_k ψ_s(k)². That is Equation 4 of Zeng, Hanson and Kolen (1994). A form's errors are
built from its reference forms' errors, so their cost does not grow with the number of routes.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.estimates import Estimate, Function, Jacobians
from equichain.equating.samples.distributions import sum_by
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.sparse_rows import product
from equichain.equating.uncertainty.anchor_errors import AnchorSources, AnchorVariance
from equichain.equating.uncertainty.error_sources import Block, ErrorSources, SampleSize, SampleSources
from equichain.equating.uncertainty.influences import LinkFit
from equichain.equating.uncertainty.student_t import t_quantile

Kind = Literal["delta", "independent", "reported", "anchor"]
"""Which error is meant: the table's `se_delta`, its `se_independent`, its `se` apart from the common items, or those.

The sources of an "anchor" factor are not independent, so only `ChainErrors.with_anchors` can sum it.
"""

_FIRST, _SECOND = np.triu_indices(2)  # the pairs of a line's knots


@dataclass(frozen=True, eq=False)
class VarianceComponents:
    """A function's reported variance at each score, split by the sample or prior term that causes it."""

    variance: Array
    variances: Array
    names: list[str]
    sizes: list[SampleSize | None]
    anchors: AnchorVariance | None = None
    """What the common items add, if it is measured. It is no part of `variance`."""

    @cached_property
    def total(self) -> Array:
        """The square of `se`."""
        return self.variance + self.anchors.variance if self.anchors else self.variance

    @property
    def freedom(self) -> Array:
        """Satterthwaite's degrees of freedom, (Σ v_s)² / Σ (v_s² / (N_s − 1)). Prior terms count as known.

        The common items count as one more sample.
        """
        noise = self.variances**2 @ np.array([1 / max(size.units - 1, 1) if size else 0 for size in self.sizes])
        if self.anchors:
            noise = noise + self.anchors.roughness
        freedom: Array = np.divide(self.total**2, noise, out=np.full(len(noise), np.inf), where=noise > 0)
        return freedom

    @property
    def margin(self) -> Array:
        """Half the width of the 95% interval."""
        margin: Array = t_quantile(np.minimum(self.freedom, 1e9)) * np.sqrt(self.total)
        return margin


class ChainErrors:
    """Propagates sampling errors and shrinkage's prior terms through links and conversions, and caches the results.

    A function's error is kept as a *factor* F, with a row for each knot and a column for each independent source of
    error, so that F Fᵀ is its covariance. `fit` gives a link by its label, and `estimate` a conversion by its form.
    """

    def __init__(
        self,
        samples: Mapping[str, Sample],
        fit: Callable[[str], LinkFit],
        estimate: Callable[[str], Estimate],
    ) -> None:
        self.samples, self.fit, self.estimate = samples, fit, estimate
        self.sources, self._separate = ErrorSources(), ErrorSources()
        self._anchors = AnchorSources()
        self._samples: dict[str, SampleSources] = {}
        self._links: dict[str, dict[Kind, Block]] = {}
        self._priors: dict[str, Array] = {}
        self._tables: dict[tuple[str, Kind], Array] = {}
        # The examinees who count, in the samples of which some are left out.
        self._link_sizes: dict[str, dict[str, SampleSize]] = {}
        self._table_sizes: dict[str, dict[str, SampleSize]] = {}

    def add(self, fit: LinkFit) -> None:
        """Take in a link that the plan does not have, such as another method's."""
        self._links[fit.name] = self._link_blocks(fit)
        partial = [each for each in fit.influences if each.n < self.samples[each.sample].n]
        self._link_sizes[fit.name] = _fewest(
            (each.sample, SampleSize(each.units or each.n, each.n)) for each in partial
        )

    def forget(self, form: str) -> None:
        """Free a conversion's factors. They are rebuilt if they are needed again."""
        for kind in get_args(Kind):
            self._tables.pop((form, kind), None)

    def factor(self, function: Function, kind: Kind) -> Array:
        """A row for each knot, and a column for each source up to the last that it depends on."""
        return self._factor(function.curve.size, function.jacobians, kind)

    def variance(self, function: Function, kind: Kind) -> Array:
        """A function's variance at every score."""
        return variance(function.curve, self.factor(function, kind))

    def factors(self, functions: list[Function], kind: Kind) -> list[Array]:
        """Several factors, all of one width."""
        factors = [self.factor(function, kind) for function in functions]
        width = max(factor.shape[1] for factor in factors)
        return [np.hstack([factor, np.zeros((len(factor), width - factor.shape[1]))]) for factor in factors]

    def link_factors(self, names: list[str], kind: Kind) -> tuple[Array, Array]:
        """The sources on which some links with as many knots depend, and each link's factor over those alone."""
        blocks = [self._link(name, kind) for name in names]
        columns, knotted = (np.concatenate(each, axis=-1) for each in zip(*blocks, strict=True))
        sources, places = np.unique(columns, return_inverse=True)
        factors = np.zeros((len(blocks), len(blocks[0][1]), len(sources)))
        factors[np.arange(len(blocks)).repeat([len(own) for own, _ in blocks]), :, places] = knotted.T
        return sources, factors

    def owner(self, sample: str) -> int:
        """What `sources.owners` has for the sources of a sample that a link has used."""
        return self._samples[sample].owner

    def table(self, form: str, kind: Kind) -> Array:
        """A conversion's factor, after those of the forms that it rests on."""
        pending = [form]
        while pending:
            if (pending[-1], kind) in self._tables:
                pending.pop()
                continue
            estimate = self.estimate(pending[-1])
            jacobians = (estimate.reported if kind in ("reported", "anchor") else None) or estimate.plain
            missing = [name for name in jacobians.tables if (name, kind) not in self._tables]
            if not missing and kind == "delta" and self._uncorrected(pending[-1], estimate):
                self._tables[pending[-1], kind] = self._tables[pending[-1], "reported"]
            elif not missing:
                self._tables[pending[-1], kind] = self._factor(estimate.curve.size, jacobians, kind)
                if kind == "reported":
                    self._table_sizes[pending[-1]] = self._sizes(jacobians)
            pending += missing
        return self._tables[form, kind]

    def _uncorrected(self, form: str, estimate: Estimate) -> bool:
        """Whether a conversion's reported factor is at hand, and nothing behind it departs from the delta method."""
        plain, tables = estimate.plain, self._tables
        return (
            (form, "reported") in tables
            and not (estimate.reported or plain.priors)
            and all(self._link(name, "reported") is self._link(name, "delta") for name in plain.links)
            and all(tables.get((name, "reported")) is tables[name, "delta"] for name in plain.tables)
        )

    def components(self, function: Function, factor: Array) -> VarianceComponents:
        """A function's variance by sample and prior term, from its reported factor."""
        curve, fewer = function.curve, self._sizes(function.jacobians)
        owners = self.sources.owners[: factor.shape[1]]
        count = int(owners.max(initial=-1)) + 1
        variances = _at_every_score(curve, sum_by(_products(curve, factor), owners, count))
        names = self.sources.names[:count]
        sizes = self.sources.sizes[:count]
        if fewer:
            sizes = [size and fewer.get(name, size) for name, size in zip(names, sizes, strict=True)]
        return VarianceComponents(variance(curve, factor), variances, names, sizes)

    def with_anchors(self, function: Function, factor: Array) -> VarianceComponents:
        """The same as `components`, with what the common items add. This is all that `se` holds."""
        components = self.components(function, factor)
        if not self._anchors.terms:
            return components
        return replace(components, anchors=self._anchors.variance(function.curve, self.factor(function, "anchor")))

    def _sizes(self, jacobians: Jacobians) -> dict[str, SampleSize]:
        """A sample is as large as the smallest part of it that the function's own chain uses."""
        inherited = [self._table_sizes.get(form, {}) for form in jacobians.tables]
        own = [self._link_sizes.get(name, {}) for name in jacobians.links]
        return _fewest(item for sizes in inherited + own for item in sizes.items())

    def _factor(self, size: int, jacobians: Jacobians, kind: Kind) -> Array:
        if not (jacobians.tables or jacobians.links or jacobians.priors):
            return np.zeros((size, 0))
        tables = [(matrix, self.table(name, kind)) for name, matrix in jacobians.tables.items()]
        blocks = [(np.arange(table.shape[1]), product(matrix, table)) for matrix, table in tables if table.size]
        for name, matrix in jacobians.links.items():
            columns, link = self._link(name, kind)
            blocks.append((columns, product(matrix, link)))
        if kind == "reported":
            blocks += [(self._prior(name, matrix.shape[1]), matrix) for name, matrix in jacobians.priors.items()]
        return _added(blocks, size, max((int(columns[-1]) + 1 for columns, _ in blocks if len(columns)), default=0))

    def _prior(self, name: str, count: int) -> Array:
        if name not in self._priors:
            self._priors[name] = self.sources.add(self.sources.owner(name, None), count)
        return self._priors[name]

    def _link(self, name: str, kind: Kind) -> Block:
        if name not in self._links:
            self.add(self.fit(name))
        return self._links[name][kind]

    def _link_blocks(self, fit: LinkFit) -> dict[Kind, Block]:
        deltas, reported = [], []
        for influence in fit.influences:
            if influence.sample not in self._samples:
                self._samples[influence.sample] = SampleSources(self.samples[influence.sample], self.sources)
            plain, corrected = self._samples[influence.sample].blocks(influence)
            deltas.append(plain)
            reported.append(corrected)
        delta = _merge(deltas, fit.curve.size)
        own = _narrowed(delta[1])
        corrections = any(influence.reported for influence in fit.influences)
        return {
            "delta": delta,
            "independent": (self._separate.add(0, own.shape[1]), own),
            "reported": _merge(reported, fit.curve.size) if corrections else delta,
            "anchor": (
                np.array(list(map(self._anchors.add, fit.anchor_terms)), np.intp),
                np.array([term.moves for term in fit.anchor_terms]).reshape(-1, fit.curve.size).T,
            ),
        }


def variance(curve: Curve, factor: Array) -> Array:
    """A function's variance at every score."""
    sums = _products(curve, factor).sum(axis=1) if curve.straight else np.einsum("ij,ij->i", factor, factor)
    return _at_every_score(curve, sums[:, None])[:, 0]


def _products(curve: Curve, factor: Array) -> Array:
    """Each knot's squares. A line's two knots need their product too."""
    products: Array = factor.take(_FIRST, axis=0) * factor.take(_SECOND, axis=0) if curve.straight else factor**2
    return products


def _at_every_score(curve: Curve, sums: Array) -> Array:
    if not curve.straight:
        return sums
    variances: Array = np.maximum(_product_weights(curve.scale.size) @ sums, 0)
    return variances


@lru_cache(maxsize=32)
def _product_weights(size: int) -> Array:
    """The weight of each of a line's three `_products` in its variance, at each of `size` equally spaced scores."""
    t = np.arange(size) / (size - 1)
    return np.array([(1 - t) ** 2, 2 * t * (1 - t), t**2]).T


def _fewest(sizes: Iterable[tuple[str, SampleSize]]) -> dict[str, SampleSize]:
    """The smallest size that is given for each sample."""
    return dict(sorted(sizes, reverse=True))


def _merge(blocks: list[Block], size: int) -> Block:
    """One block in which each source appears once."""
    filled = [columns for columns, _ in blocks if len(columns)]
    columns = np.concatenate(filled) if filled else np.zeros(0, np.intp)
    if filled and all(one[-1] < other[0] for one, other in pairwise(filled)):
        return columns, np.concatenate([factor for _, factor in blocks], axis=1)
    columns = np.array(sorted(set(columns.tolist())), np.intp)
    return columns, _added([(columns.searchsorted(block), factor) for block, factor in blocks], size, len(columns))


def _added(blocks: list[Block], size: int, width: int) -> Array:
    """The sum of some blocks, whose columns ascend, as a factor with `width` columns. It may be a block's own."""
    if len(filled := [block for block in blocks if len(block[0])]) == 1 and len(filled[0][0]) == width:
        return filled[0][1]
    if len(filled) > 1 and size == 2:  # a line's blocks are small, and may be many
        columns, factors = (np.concatenate(each, axis=-1) for each in zip(*filled, strict=True))
        return np.array([np.bincount(columns, row, width) for row in factors])
    total = np.zeros((size, width), order="F" if filled and not filled[0][1].flags.c_contiguous else "C")
    for columns, factor in filled:
        together = columns[-1] - columns[0] + 1 == len(columns)
        total[:, slice(columns[0], columns[-1] + 1) if together else columns] += factor
    return total


def _narrowed(factor: Array) -> Array:
    """A factor with the same covariance, and at most three times as many columns as rows."""
    if factor.shape[1] <= 3 * len(factor):
        return factor
    return np.asarray(np.linalg.qr(factor.T, mode="r")).T
