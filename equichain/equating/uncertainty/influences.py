"""A fitted link: its values, and how each sampling unit moves them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.estimates import Function, Jacobians
from equichain.equating.flags import flags_at
from equichain.equating.irt.linked_items import LinkedItems
from equichain.equating.samples.groups import Group, match_cells
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.units import keys_of, places_in
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.sparse_rows import product, times
from equichain.equating.uncertainty.anchor_terms import AnchorTerm


@dataclass(frozen=True, eq=False)
class Effects:
    """A sampling unit of kind k moves the link's values at its knots by row k of the loadings times `jacobian`.

    The variance that a sample adds is the sum of those moves' squares over its units.
    """

    loadings: Array
    jacobian: Array
    places: Array | None = field(default=None, kw_only=True)
    """If the loadings are sparse rows, the row of `jacobian` that each one multiplies."""
    secants: Array | None = field(default=None, kw_only=True)
    """What the move at each knot is then multiplied by, in an unsmoothed link's `se`."""

    @property
    def moves(self) -> Array:
        """A row for each kind of unit, and a column for each knot."""
        return times(self.loadings, self.places, self.whole_jacobian)

    @property
    def whole_jacobian(self) -> Array:
        """`jacobian` with any `secants` in it."""
        return self.jacobian if self.secants is None else self.jacobian * self.secants


@dataclass(frozen=True, eq=False)
class Influence:
    """How the sampling units of one sample, with `n` examinees in the link, move the link.

    Units that are alike in the sample's `columns` share a row of the effects, and `cells` identifies each row's units.
    If `units` is None they are examinees, and `cells` index the cross-table of `columns`. Otherwise `cells` are
    `Units.keys`, which serve for any number of columns, for weights and for clusters.
    """

    sample: str
    n: int
    columns: tuple[str, ...]
    cells: Array
    delta: Effects
    reported: Effects | None
    """What `se` takes in place of `delta`: a small sample's jackknife, or an unsmoothed link's secant slopes."""
    units: int | None = field(default=None, kw_only=True)
    """How many sampling units the link uses."""
    kept: str | None = field(default=None, kw_only=True)
    """With `units`, any column that is 1 for the examinees who are left in."""

    def rows(self, sample: Sample) -> Array:
        """The row of effects for each of `sample.unit_counts`, or one past the last for a unit that has none."""
        if self.units is not None:
            return places_in(self.cells, keys_of(sample, self.columns, self.kept))
        if sample.clusters is None:
            return match_cells(sample, self.columns, self.cells)
        return np.full(len(sample.unit_counts), len(self.cells))

    def scaled(self, units: Array | float = 1.0, knots: Array | None = None) -> "Influence":
        """The influence with each row's effects times `units`, and taken to other knots by the matrix `knots`."""

        def moved(old: Effects) -> Effects:
            if knots is not None:
                old = replace(old, jacobian=product(knots, old.whole_jacobian.T).T, secants=None)
            return replace(old, loadings=old.loadings * units)

        return replace(self, delta=moved(self.delta), reported=self.reported and moved(self.reported))


@dataclass(frozen=True, eq=False)
class Side:
    """One group's totals: how many examinees earned each, and the weight that the smoothing model expects there."""

    scale: ScoreScale
    observed: Array
    fitted: Array | None
    weighted: Array | None = field(default=None, kw_only=True)
    """The sampling weight at each total, which adds up to `n`. None for a simple random sample."""
    units: int | None = field(default=None, kw_only=True)
    """How many sampling units the group has. None for a simple random sample."""

    @classmethod
    def of(cls, group: Group, fitted: Array | None = None) -> Self:
        if group.simple:
            return cls(group.scale, group.frequencies, fitted)
        units = int(sum(group.unit_counts(part).sum() for part in group.parts))
        return cls(group.scale, group.frequencies, fitted, weighted=group.weighted_frequencies, units=units)

    @property
    def frequencies(self) -> Array:
        """The distribution that was equated: weighted, if the group has weights."""
        return self.observed if self.weighted is None else self.weighted

    @cached_property
    def n(self) -> int:
        return int(self.observed.sum())

    @cached_property
    def mean(self) -> float:
        return float(self.frequencies @ self.scale.points / self.n)

    @cached_property
    def sd(self) -> float:
        return float(np.sqrt(self.frequencies @ (self.scale.points - self.mean) ** 2 / max(self.n - 1, 1)))


@dataclass(frozen=True, eq=False)
class LinkFit:
    """An unshrunk link from its new form to its reference form. `settings` records what the data chose."""

    name: str
    curve: Curve
    flags: Array
    influences: tuple[Influence, ...]
    new: Side
    reference: Side
    settings: Mapping[str, float]
    anchor_terms: tuple[AnchorTerm, ...] = field(default=(), kw_only=True)
    """How its common items bear on it: a term for each anchor on which both groups have item scores."""
    irt: LinkedItems | None = field(default=None, kw_only=True)

    @property
    def function(self) -> Function:
        return Function(self.curve, Jacobians(links={self.name: np.ones(self.curve.size)}))


def followed_by(first: LinkFit, second: LinkFit) -> LinkFit:
    """One link followed by another."""
    both = replace(first, name="first").function.then(replace(second, name="second").function)
    maps = list(zip((first, second), both.jacobians.links.values(), strict=True))
    terms = [(term, matrix) for fit, matrix in maps for term in fit.anchor_terms]
    return replace(
        first,
        curve=both.curve,
        flags=first.flags | flags_at(second.flags, second.curve.scale, first.curve.table),
        influences=tuple(each.scaled(knots=matrix) for fit, matrix in maps for each in fit.influences),
        reference=second.reference,
        settings={**first.settings, **second.settings},
        anchor_terms=tuple(replace(term, moves=product(matrix, term.moves[:, None])[:, 0]) for term, matrix in terms),
        irt=first.irt or second.irt,
    )
