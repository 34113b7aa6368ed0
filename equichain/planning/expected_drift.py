"""The error to expect from a planned link's common items, from how much the program's items have drifted so far."""

from dataclasses import dataclass, replace

import numpy as np

from equichain.equating.methods.estimators import Estimator
from equichain.equating.uncertainty.anchor_terms import AnchorTerm, anchor_moves
from equichain.equating.uncertainty.link_fitting import TermsOf
from equichain.program.program import Program
from equichain.schemas.links import Link


def expected_terms(program: Program, link: Link) -> TermsOf | None:
    """The link's own terms if it has item scores, or else one from all links that have. None if there are none.

    A planned link with several anchors has none, since any of them may be a covariate.
    """
    plan = program.plan
    arrived = (each for each in plan.links if each.anchor and program.samples.keys() >= set(each.administrations))
    measured = [
        (each, list(map(each.own, each.anchors)).index(term.anchor), term)
        for each in arrived
        for term in program.fit(each.label).anchor_terms
    ]
    if own := [(which, term) for each, which, term in measured if each.label == link.label]:
        return lambda estimator: tuple(
            replace(term, moves=anchor_moves(estimator, which))
            for which, term in own
            if estimator.new.group.anchor_scale
        )
    if not (measured and link.anchor) or link.further_anchors:
        return None
    points = sum(plan.anchors[each.anchors[which]].scale.span for each, which, _ in measured)
    variance = max(sum(term.shift_variance for *_, term in measured), 0)
    return _NewAnchor(link.anchor, variance / points, sum(term.units for *_, term in measured) / points).terms


@dataclass(frozen=True)
class _NewAnchor:
    """A planned anchor: the variance of its shift, and its number of items, each per point of the anchor."""

    name: str
    variance: float
    items: float

    def terms(self, estimator: Estimator) -> tuple[AnchorTerm, ...]:
        """The term of an anchor whose items are its own, and drift alike by exactly that much."""
        if not (scale := estimator.new.group.anchor_scale):
            return ()
        count = max(round(self.items * scale.span), 2)
        names, parts = tuple(f"planned {self.name} {k}" for k in range(count)), np.full(count, 1 / count)
        drift = np.sqrt(self.variance * scale.span * parts)
        moves = anchor_moves(estimator)
        return (AnchorTerm(self.name, names, count, count - 1, moves, parts, drift, {}, {}, 0.0),)
