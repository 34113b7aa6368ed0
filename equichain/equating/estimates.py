"""A form's conversion: each of its links followed by the reference form's unrounded table, then averaged."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from equichain.equating.curves import Curve, knots
from equichain.equating.scales import Array
from equichain.equating.sparse_rows import added, product


@dataclass(frozen=True, eq=False)
class Jacobians:
    """How a function's values move with those of named tables and links, and with prior terms.

    A prior term is an error that shrinkage leaves and no sample explains, scaled to unit variance. A diagonal matrix
    for a table or a link may be given as its diagonal.
    """

    tables: Mapping[str, Array] = field(default_factory=dict)
    links: Mapping[str, Array] = field(default_factory=dict)
    priors: Mapping[str, Array] = field(default_factory=dict)


def combine(terms: Iterable[tuple[Array, Jacobians]]) -> Jacobians:
    """The Jacobians of Σ matrix @ function, given each matrix and the Jacobians of its function."""
    sums: tuple[dict[str, Array], ...] = ({}, {}, {})
    for matrix, term in terms:
        for total, blocks in zip(sums, (term.tables, term.links, term.priors), strict=True):
            for name, block in blocks.items():
                moved = product(matrix, block)
                total[name] = added(total[name], moved) if name in total else moved
    return Jacobians(*sums)


@dataclass(frozen=True, eq=False)
class Function:
    """An equating function, with its derivatives by the tables, links and prior terms that it is made from."""

    curve: Curve
    jacobians: Jacobians

    def then(self, other: "Function", reach: Array | None = None) -> "Function":
        """This function followed by another, whose slope is taken over ± `reach` at each score if that is given."""
        same_knots = other.curve.straight or not self.curve.straight
        y = self.curve.values if same_knots else self.curve.table
        slope = other.curve.slope(y) if reach is None or other.curve.straight else other.curve.secant(y, reach)
        own = slope if same_knots else slope[:, None] * self.curve.weights(self.curve.scale.points)
        jacobians = combine([(own, self.jacobians), (other.curve.weights(y), other.jacobians)])
        return Function(Curve(self.curve.scale, other.curve.at(y)), jacobians)


def weighted_sum(functions: Sequence[Function], weights: Sequence[float]) -> Function:
    """Σ weight × function, for functions on one scale."""
    if list(weights) == [1]:
        return functions[0]
    scale = functions[0].curve.scale
    x = knots(scale, all(function.curve.straight for function in functions))
    terms = [(weight * f.curve.to_knots(x), f) for f, weight in zip(functions, weights, strict=True)]
    values = np.sum([product(matrix, function.curve.values[:, None])[:, 0] for matrix, function in terms], axis=0)
    return Function(Curve(scale, values), combine((matrix, function.jacobians) for matrix, function in terms))


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """What shrinking a link did. Curves run from the new form to the reference form."""

    kind: str
    curve: Curve
    own_weight: float
    """The weight on the link's own data, averaged over the new group's examinees."""
    target: Curve
    """Where the priors alone put the link."""
    priors: Mapping[str, Array]
    """Each prior used, at every score of the new form. NaN where it says nothing."""
    conflict: float
    """How many standard deviations the link's own data lie from the priors, at the new group's mean."""


@dataclass(frozen=True, eq=False)
class Route:
    """One link's way to the base form, and its weight in the form's conversion."""

    link: str
    reference: str
    weight: float
    curve: Curve
    shrinkage: Shrinkage | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    """A form's conversion to the base form, with all that a later link needs from it.

    `plain` takes every link at full weight, for the delta method. `reported`, for `se`, allows for this form's
    shrinkage and for unsmoothed reference tables.
    """

    form: str
    curve: Curve
    flags: Array
    routes: tuple[Route, ...] = ()
    plain: Jacobians = field(default_factory=Jacobians)
    reported: Jacobians | None = None

    @property
    def function(self) -> Function:
        return Function(self.curve, Jacobians(tables={self.form: np.ones(self.curve.size)}))
