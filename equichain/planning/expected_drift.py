"""The error to expect from a planned link's common items, from how much the program's items have drifted so far."""

from dataclasses import dataclass, replace

import numpy as np

from equichain.equating.methods.estimators import Estimator
from equichain.equating.uncertainty.anchor_terms import AnchorTerm, anchor_moves
from equichain.equating.uncertainty.link_fitting import TermOf
from equichain.program.program import Program
from equichain.schemas.links import Link


def expected_term(program: Program, link: Link) -> TermOf | None:
    """The link's own term if it has item scores, or else one from all links that have. None if there are none.

    A link with several anchors has no such term.
    """
    if link.further_anchors:
        return None
    plan = program.plan
    arrived = (each for each in plan.links if each.anchor and program.samples.keys() >= set(each.administrations))
    terms = {each.label: term for each in arrived if (term := program.fit(each.label).anchor)}
    if own := terms.get(link.label):
        return lambda estimator: (
            replace(own, moves=anchor_moves(estimator)) if estimator.new.group.anchor_scale else None
        )
    if not (terms and link.anchor):
        return None
    points = sum(plan.anchors[str(plan.link[label].anchor)].scale.span for label in terms)
    variance = max(sum(term.shift_variance for term in terms.values()), 0)
    return _NewAnchor(link.anchor, variance / points, sum(term.units for term in terms.values()) / points).term


@dataclass(frozen=True)
class _NewAnchor:
    """A planned anchor: the variance of its shift, and its number of items, each per point of the anchor."""

    name: str
    variance: float
    items: float

    def term(self, estimator: Estimator) -> AnchorTerm | None:
        """The term of an anchor whose items are its own, and drift alike by exactly that much."""
        if not (scale := estimator.new.group.anchor_scale):
            return None
        count = max(round(self.items * scale.span), 2)
        names, parts = tuple(f"planned {self.name} {k}" for k in range(count)), np.full(count, 1 / count)
        drift = np.sqrt(self.variance * scale.span * parts)
        moves = anchor_moves(estimator)
        return AnchorTerm(self.name, names, count, count - 1, moves, parts, drift, {}, {}, 0.0)
