"""The error to expect from a planned link's common items, from how much the program's items have drifted so far."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equichain.equating.methods.estimators import Estimator
from equichain.equating.uncertainty.anchor_terms import AnchorTerm, anchor_moves
from equichain.program.program import Program
from equichain.schemas.links import Link


@dataclass(frozen=True)
class ExpectedDrift:
    """For one link: the variance of its anchor's shift, and its number of items, each per point of the anchor."""

    link: Link
    variance: float
    items: float

    @classmethod
    def of(cls, program: Program, link: Link) -> Self | None:
        """From the link itself if it has item scores, or else from all links that have. None if there are none."""
        plan = program.plan
        arrived = (each for each in plan.links if each.anchor and program.samples.keys() >= set(each.administrations))
        terms = {each.label: term for each in arrived if (term := program.fit(each.label).anchor)}
        terms = {link.label: terms[link.label]} if link.label in terms else terms
        if not (terms and link.anchor):
            return None
        points = sum(plan.anchors[str(plan.link[label].anchor)].scale.span for label in terms)
        variance = max(sum(term.shift_variance for term in terms.values()), 0)
        return cls(link, variance / points, sum(len(term.items) for term in terms.values()) / points)

    def term(self, estimator: Estimator) -> AnchorTerm | None:
        """The term of an anchor whose items are its own, and drift alike by exactly that much."""
        if not (scale := estimator.new.group.anchor_scale):
            return None
        count = max(round(self.items * scale.span), 2)
        names, parts = tuple(f"planned {self.link.anchor} {k}" for k in range(count)), np.full(count, 1 / count)
        drift = np.sqrt(self.variance * scale.span * parts)
        return AnchorTerm(str(self.link.anchor), names, anchor_moves(estimator), parts, drift, {}, {}, 0.0)
