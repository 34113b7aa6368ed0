"""Other methods beside the one that a plan chose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.chain import Function, weighted_sum
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.routes import difference
from equichain.equating.samples import Array
from equichain.errors import EquatingError, PlanError, suggest
from equichain.program import links
from equichain.program.program import Program
from equichain.schemas.links import Link, Presmooth

_USUAL = {
    True: ("tucker", "levine", "chained-linear", "circle-arc", "chained-equipercentile"),
    False: ("mean", "linear", "circle-arc", "equipercentile"),
}


@dataclass(frozen=True, eq=False)
class Alternative:
    """A form's conversion by another method, and that minus the chosen conversion, with its standard error."""

    method: str
    equated: Array
    difference: Array
    se: Array


@dataclass(frozen=True, eq=False)
class Comparison:
    """`undefined` says why each of the other methods tried gave no result."""

    form: str
    raw: Array
    alternatives: tuple[Alternative, ...]
    undefined: dict[str, str]


def compare(program: Program, form: str, methods: Sequence[str] = ()) -> Comparison:
    """Each method takes the place of the form's own links, unshrunk. The reference forms' tables stay.

    Curved methods keep the link's presmoothing, or take degree 4 if the link's method has no such option.
    """
    own, estimate = program.plan.links_of[form], program.estimate(form)
    if not own:
        raise PlanError(f"Form {form} has no link of its own, so there is no method to compare.")
    known = [name for name in ANCHOR_METHODS | PLAIN_METHODS if any(name in _family(link) for link in own)]
    for method in methods:
        if method not in known:
            raise PlanError(f"Form {form}'s links cannot use method '{method}'. {suggest(method, known)}")
    usual = [name for name in _USUAL[bool(own[0].anchor)] if any(link.shrink or link.method != name for link in own)]
    alternatives, undefined = [], {}
    for method in dict.fromkeys(methods or usual):
        try:
            routes, flags = zip(*(_route(program, link, method) for link in own), strict=True)
        except EquatingError as error:
            undefined[method] = str(error)
            continue
        other = weighted_sum(routes, [route.weight for route in estimate.routes])
        flagged = np.bitwise_or.reduce([estimate.flags, *flags])
        gap = difference((method, form), (other, estimate.function), flagged, program.ledger)
        alternatives.append(Alternative(method, other.curve.table, gap.difference, gap.se))
    return Comparison(form, estimate.curve.scale.points, tuple(alternatives), undefined)


def _family(link: Link) -> Sequence[str]:
    return list(ANCHOR_METHODS if link.anchor else PLAIN_METHODS)


def _route(program: Program, link: Link, method: str) -> tuple[Function, Array]:
    """The link's route by another method, or by its own if its design rules that one out."""
    other = link.model_copy(update={"method": method if method in _family(link) else link.method})
    options = other.definition.options
    smoothing = link.presmooth if "presmooth" in link.definition.options else Presmooth(degree=4)
    other = other.model_copy(update={"presmooth": smoothing if "presmooth" in options else None})
    fit = links.fit(program.plan, other, program.samples, name=f"{link.label} by {method}")
    program.ledger.add(fit)
    return program.route(fit, link)
