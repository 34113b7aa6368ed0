"""A form's estimate: each link, shrunk or not, followed by its reference form's table, and those routes averaged.

The `ChainErrors` that these functions take also gives them every link's fit, and the estimates of the earlier forms.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.chain.routes import least_variance_weights
from equichain.equating.estimates import Estimate, Function, Jacobians, Route, Shrinkage, combine, weighted_sum
from equichain.equating.flags import Flag, flags_at
from equichain.equating.methods.secants import REACH
from equichain.equating.scales import Array
from equichain.equating.shrinkage.hierarchical import MAX_RUN, RunLink, shrink_run
from equichain.equating.shrinkage.pointwise import pointwise, synthetic
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.influences import LinkFit
from equichain.schemas.links import JOINT, Link
from equichain.schemas.plan import Plan


@dataclass(frozen=True, eq=False)
class RouteEstimate:
    """One link followed by its reference form's table.

    The Jacobians of `function` allow for shrinkage and unsmoothed tables. Those of `plain` are the delta method's.
    """

    function: Function
    plain: Function
    flags: Array
    shrinkage: Shrinkage | None = None


def unshrunk_route(plan: Plan, errors: ChainErrors, link: Link, fit: LinkFit) -> RouteEstimate:
    reference, own = errors.estimate(plan.reference_form(link)), fit.function
    plain, reach = own.then(reference.function), _reach(plan, errors, reference.form, fit)
    flags = fit.flags | flags_at(reference.flags, reference.curve.scale, fit.curve.table)
    return RouteEstimate(plain if reach is None else own.then(reference.function, reach), plain, flags)


def shrunk_route(
    plan: Plan, errors: ChainErrors, link: Link, priors: Sequence[Prior], run_links: dict[str, RunLink] | None = None
) -> RouteEstimate:
    """The route of a link that is shrunk toward its priors by empirical Bayes, or toward the identity.

    `run_links` keeps the links that are shrunk together by label, for later calls with the same plan and fits.
    """
    fit, reference = errors.fit(link.label), errors.estimate(plan.reference_form(link))
    flags = fit.flags
    if link.shrink in JOINT:
        function, record = _jointly(plan, errors, link, priors, {} if run_links is None else run_links)
    else:
        shrunk, record, levelled = (
            synthetic(fit, link.synthetic_weight or 0.5, errors)
            if link.shrink == "synthetic"
            else pointwise(fit, priors, errors)
        )
        function = shrunk.then(reference.function, _reach(plan, errors, reference.form, fit))
        flags = flags | levelled * int(Flag.REPAIRED)
    unscaled = Function(record.curve, Jacobians(links={fit.name: fit.curve.to_knots(record.curve.knots)}))
    flags = flags | flags_at(reference.flags, reference.curve.scale, record.curve.table)
    return RouteEstimate(function, unscaled.then(reference.function), flags, record)


def averaged(
    plan: Plan, errors: ChainErrors, form: str, routes: Sequence[RouteEstimate], frequencies: Array
) -> Estimate:
    """A form's estimate from the routes of its links, in their order. `frequencies` are its examinees' totals."""
    functions, weights = [route.function for route in routes], [1 / len(routes)] * len(routes)
    if len(routes) > 1 and plan.forms[form].average == "minimum-variance":
        weights = least_variance_weights(functions, frequencies, errors)
    average = weighted_sum(functions, weights)
    recorded = tuple(
        Route(link.label, plan.reference_form(link), weight, route.function.curve, route.shrinkage)
        for link, weight, route in zip(plan.links_of[form], weights, routes, strict=True)
    )
    flags = np.bitwise_or.reduce([route.flags for route, weight in zip(routes, weights, strict=True) if weight])
    if all(route.function is route.plain for route in routes):
        return Estimate(form, average.curve, flags, recorded, average.jacobians)
    plain = weighted_sum([route.plain for route in routes], weights)
    at_knots = combine([(plain.curve.to_knots(average.curve.knots), plain.jacobians)])
    return Estimate(form, average.curve, flags, recorded, at_knots, average.jacobians)


def _reach(plan: Plan, errors: ChainErrors, reference: str, fit: LinkFit) -> Array | None:
    """How far a link's error spans at each score, if its reference form's table is unsmoothed or given.

    From row to row such a table's slope is mostly noise, so `se` takes the slope over this span.
    """
    if reference not in plan.ragged_forms:
        return None
    return np.asarray(REACH * np.sqrt(errors.variance(fit.function, "reported")))


def _jointly(
    plan: Plan, errors: ChainErrors, link: Link, priors: Sequence[Prior], known: dict[str, RunLink]
) -> tuple[Function, Shrinkage]:
    """The route through the run of links shrunk the same way, all estimated afresh at this link's date.

    Earlier conversions stay as they are. This is the one exception to chaining through the reference's table.
    """
    run, tables = _run(plan, link, {prior.name for prior in priors}), dict[str, Function]()

    def run_link(each: Link) -> RunLink:
        if (label := each.label) not in known:
            anchors = frozenset(plan.anchors[name].scale for name in each.anchors), len(each.anchors)
            design = each.fitted_method, each.single_group, each.counterbalanced, anchors
            known[label] = RunLink(errors.fit(label), plan.new_form(each), plan.reference_form(each), design)
        return known[label]

    def route(each: RunLink) -> Function:
        table = tables.get(each.reference_form) or errors.estimate(each.reference_form).function
        return shrunk.links[each.fit.name].then(table, _reach(plan, errors, each.reference_form, each.fit))

    behind, newest = {form: list(map(run_link, own)) for form, own in run.items()}, run_link(link)
    links = [*(each for own in behind.values() for each in own), newest]
    shrunk = shrink_run(str(link.shrink), links, priors, errors, link.method == "circle-arc")
    for form, own in behind.items():
        weights = [each.weight for each in errors.estimate(form).routes] if len(own) > 1 else [1]
        tables[form] = weighted_sum(list(map(route, own)), weights)
    return shrunk.resolved(route(newest)), shrunk.record


def _run(plan: Plan, link: Link, priors: set[str]) -> dict[str, list[Link]]:
    """The nearest forms behind a link whose own links are all its priors and shrunk like it, oldest first."""
    wanted, count = {plan.reference_form(link)}, 1
    run: dict[str, list[Link]] = {}
    for form in _back_from(plan, plan.reference_form(link)):
        links = plan.links_of[form]
        alike = all(each.shrink == link.shrink and each.label in priors for each in links)
        if form in wanted and links and alike and count + len(links) <= MAX_RUN:
            run[form], count = links, count + len(links)
            wanted.update(plan.references[form])
        wanted.discard(form)
        if not wanted:
            break
    return dict(reversed(run.items()))


def _back_from(plan: Plan, form: str) -> Iterator[str]:
    """A form's chain in reverse. Single links are followed one by one, so that a long chain need not be sorted."""
    while len(plan.references[form]) == 1:
        yield form
        (form,) = plan.references[form]
    yield from reversed(plan.chain(form))
