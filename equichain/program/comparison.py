"""A form's conversion beside others: by other methods, or by its other routes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

import numpy as np

from equichain.equating.chain.routes import Difference, Drift, difference
from equichain.equating.estimates import Function, weighted_sum
from equichain.equating.irt.items import IrtModel
from equichain.equating.irt.methods import IRT_METHODS
from equichain.equating.methods import SEVERAL_ANCHOR_METHODS
from equichain.equating.samples.responses import responses_to
from equichain.equating.scales import Array
from equichain.errors import EquatingError, PlanError, suggest
from equichain.program import fitting
from equichain.program.assembly import unshrunk_route
from equichain.program.checks.details import AdministrationDetails
from equichain.program.program import Program
from equichain.readers.equating_samples import with_responses
from equichain.schemas.links import METHOD_NAMES, Link, Presmooth, methods_for

_USUAL = {
    True: ("tucker", "levine", "chained-linear", "circle-arc", "chained-equipercentile"),
    False: ("mean", "linear", "circle-arc", "equipercentile"),
}
_USUAL_WITH_SEVERAL_ANCHORS = ("tucker-mean", "tucker", "frequency-estimation")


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

    @property
    def columns(self) -> dict[str, Array]:
        """A row for each method and score."""
        others = self.alternatives
        return {
            "method": np.repeat([other.method for other in others], len(self.raw)),
            "raw": np.tile(self.raw, len(others)),
        } | {name: np.ravel([getattr(other, name) for other in others]) for name in ("equated", "difference", "se")}


def compare(program: Program, form: str, methods: Sequence[str] = (), model: IrtModel | None = None) -> Comparison:
    """Each method takes the place of the form's own links, unshrunk. The reference forms' tables stay.

    Curved methods keep the link's presmoothing, or take degree 4 if the link's method has no such option. IRT methods
    take `model`, or else the link's own, or else the 2PL.
    """
    own, estimate = program.plan.links_of[form], program.estimate(form)
    if not own:
        raise PlanError(f"Form {form} has no link of its own, so there is no method to compare.")
    known = [name for name in METHOD_NAMES if any(name in methods_for(bool(link.anchor)) for link in own)]
    for method in methods:
        if method not in known:
            raise PlanError(f"Form {form}'s links cannot use method '{method}'. {suggest(method, known)}")
    if model and model not in get_args(IrtModel):
        raise PlanError(f"There is no model '{model}'. {suggest(model, get_args(IrtModel))}")
    if model and IRT_METHODS.keys().isdisjoint(methods):
        raise PlanError(f"Only an IRT method takes a model. Name {' or '.join(IRT_METHODS)} as a method to compare.")
    alternatives, undefined = [], {}
    for method in dict.fromkeys(methods or usual_methods(own)):
        if not any(method in _family(link) for link in own):
            undefined[method] = f"{method} takes one anchor. For several, use {', '.join(SEVERAL_ANCHOR_METHODS)}."
            continue
        try:
            routes, flags = zip(*(_route(program, link, method, model) for link in own), strict=True)
        except EquatingError as error:
            undefined[method] = str(error)
            continue
        other = weighted_sum(routes, [route.weight for route in estimate.routes])
        flagged = np.bitwise_or.reduce([estimate.flags, *flags])
        gap = difference((method, form), (other, estimate.function), flagged, program.errors)
        alternatives.append(Alternative(method, other.curve.table, gap.difference, gap.se))
    return Comparison(form, estimate.curve.scale.points, tuple(alternatives), undefined)


def usual_methods(links: Sequence[Link]) -> list[str]:
    """Those that a form with these links is compared with, unless others are named."""
    usual = _USUAL_WITH_SEVERAL_ANCHORS if links[0].further_anchors else _USUAL[bool(links[0].anchor)]
    return [name for name in usual if any(link.shrink or link.method != name for link in links)]


def with_item_scores(program: Program, form: str, details: Mapping[str, AdministrationDetails]) -> Program:
    """The program with response patterns for a form's own links, so that IRT methods can be compared with any."""
    plan, samples = program.plan, {}
    for name in {name for link in plan.links_of[form] for name in link.administrations}:
        links = [link for link in plan.links_using[name] if link.anchor]
        scores = {link.own(score) for link in links for score in ("total", str(link.anchor))}
        own = program.samples[name]
        if not own.responses.keys() >= set(map(responses_to, scores)):
            sample = with_responses(name, details[name].examinees, cast(Any, details[name].summary), scores)
            samples[name] = replace(sample, anchor_items=own.anchor_items)
    return program.with_samples(samples) if samples else program


def route_difference(program: Program, form: str, number: int) -> tuple[Drift, Difference]:
    """The test of all a form's routes, and its first route minus that through link `number`, counted from 1."""
    drift, count = program.drift(form), len(program.plan.links_of[form])
    if drift is None:
        raise PlanError(f"Drift compares two routes, and form {form} has {count}. Add a second link from it.")
    if not 2 <= number <= count:
        raise PlanError(f"Form {form} has {count} links, so link must be from 2 to {count}. Found {number}.")
    return drift, drift.differences[number - 2]


def _family(link: Link) -> Sequence[str]:
    """The methods that can take a link's place. One that would leave out some of its anchors cannot."""
    return ["identity", *SEVERAL_ANCHOR_METHODS] if link.further_anchors else list(methods_for(bool(link.anchor)))


def _route(program: Program, link: Link, method: str, model: IrtModel | None) -> tuple[Function, Array]:
    """The link's route by another method, or by its own if its design rules that one out."""
    other = link.model_copy(update={"method": method if method in _family(link) else link.method, "shrink": None})
    if other.method == "identity":
        other = other.model_copy(update={"further_anchors": ()})
    options = other.definition.options
    smoothing = link.presmooth if "presmooth" in link.definition.options else Presmooth(degree=4)
    model = (model or link.model or "2pl") if "model" in options else None
    other = other.model_copy(
        update={
            "presmooth": smoothing if "presmooth" in options else None,
            "model": model,
            "postsmooth": link.postsmooth if "postsmooth" in options else None,
        }
    )
    name = f"{link.label} by {method}"
    fit = fitting.fit(program.plan, other, program.samples, name, calibrations=program.calibrations)
    program.errors.add(fit)
    route = unshrunk_route(program.plan, program.errors, link, fit)
    return route.plain, route.flags
