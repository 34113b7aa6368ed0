"""Assembling one form's estimate from its links, their shrinkage and its reference forms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from equichain.equating.chain.routes import least_variance_weights
from equichain.equating.estimates import Estimate, Function, Jacobians, Route, Shrinkage, combine, weighted_sum
from equichain.equating.flags import Flag, flags_at
from equichain.equating.scales import Array
from equichain.equating.shrinkage.hierarchical import MAX_RUN, RunLink, shrink_run
from equichain.equating.shrinkage.pointwise import pointwise, synthetic
from equichain.schemas.links import Link

if TYPE_CHECKING:
    from equichain.program.program import Program

JOINT = ("hierarchical", "bayes-synthetic")


@dataclass(frozen=True, eq=False)
class _Way:
    """A route's function, allowing for shrinkage, and the same with the link's errors at full weight."""

    function: Function
    plain: Function
    flags: Array
    shrinkage: Shrinkage | None = None


def assemble(program: "Program", form: str) -> Estimate:
    plan, scale = program.plan, program.plan.forms[form].scale
    if form == plan.base:
        return Estimate.base(form, scale)
    if plan.forms[form].conversion:
        return Estimate.given(form, scale, program.tables.conversions[form])
    links = plan.links_of[form]
    ways = [_way(program, link) for link in links]
    weights = [1 / len(ways)] * len(ways)
    if len(ways) > 1 and plan.forms[form].average == "minimum-variance":
        weights = least_variance_weights([way.function for way in ways], program.frequencies(form), program.ledger)
    average = weighted_sum([way.function for way in ways], weights)
    routes = tuple(
        Route(link.label, plan.reference_form(link), weight, way.function.curve, way.shrinkage)
        for link, weight, way in zip(links, weights, ways, strict=True)
    )
    flags = np.bitwise_or.reduce([way.flags for way, weight in zip(ways, weights, strict=True) if weight])
    if all(way.function is way.plain for way in ways):
        return Estimate(form, average.curve, flags, routes, average.jacobians)
    plain = weighted_sum([way.plain for way in ways], weights)
    at_knots = combine([(plain.curve.weights(average.curve.knots), plain.jacobians)])
    return Estimate(form, average.curve, flags, routes, at_knots, average.jacobians)


def _way(program: "Program", link: Link) -> _Way:
    fit = program.fit(link.label)
    if not link.shrink:
        plain, flags = program.route(fit, link)
        reach = program.reach(fit, link)
        return _Way(plain if reach is None else program.route(fit, link, reach)[0], plain, flags)
    reference, flags = program.estimate(program.plan.reference_form(link)), fit.flags
    if link.shrink in JOINT:
        function, record = _jointly(program, link, link.shrink)
    else:
        shrunk, record, levelled = (
            synthetic(fit, link.synthetic_weight or 0.5, program.ledger)
            if link.shrink == "synthetic"
            else pointwise(fit, program.priors(link), program.ledger)
        )
        function = shrunk.then(reference.function, program.reach(fit, link))
        flags = flags | levelled * int(Flag.REPAIRED)
    unscaled = Function(record.curve, Jacobians(links={fit.name: fit.curve.weights(record.curve.knots)}))
    flags = flags | flags_at(reference.flags, reference.curve.scale, record.curve.table)
    return _Way(function, unscaled.then(reference.function), flags, record)


def _jointly(program: "Program", link: Link, kind: str) -> tuple[Function, Shrinkage]:
    """The route through the run of links shrunk the same way, all estimated afresh at this link's date.

    Earlier conversions stay as they are. This is the one exception to chaining through the reference's table.
    """
    plan, priors = program.plan, program.priors(link)
    run = _run(program, link, {prior.name for prior in priors})
    links = [*(each for own in run.values() for each in own), link]
    shrunk = shrink_run(kind, [_run_link(program, each) for each in links], priors, program.ledger)
    tables: dict[str, Function] = {}

    def route(each: Link) -> Function:
        reference = plan.reference_form(each)
        table = tables.get(reference) or program.estimate(reference).function
        return shrunk.links[each.label].then(table, program.reach(program.fit(each.label), each))

    for form, own in run.items():
        weights = [each.weight for each in program.estimate(form).routes]
        tables[form] = weighted_sum([route(each) for each in own], weights)
    return shrunk.resolved(route(link)), shrunk.record


def _run_link(program: "Program", link: Link) -> RunLink:
    plan = program.plan
    design = link.method, link.single_group, link.anchor and plan.anchors[link.anchor].scale
    return RunLink(program.fit(link.label), plan.new_form(link), plan.reference_form(link), design)


def _run(program: "Program", link: Link, priors: set[str]) -> dict[str, list[Link]]:
    """The nearest forms behind a link whose own links are all its priors and shrunk like it, oldest first."""
    plan, wanted, count = program.plan, {program.plan.reference_form(link)}, 1
    run: dict[str, list[Link]] = {}
    for form in reversed(plan.chain(plan.reference_form(link))):
        links = plan.links_of[form]
        alike = all(each.shrink == link.shrink and each.label in priors for each in links)
        if form in wanted and links and alike and count + len(links) <= MAX_RUN:
            run[form], count = links, count + len(links)
            wanted.update(plan.references[form])
    return dict(reversed(run.items()))
