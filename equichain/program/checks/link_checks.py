"""Checks on the equating itself: enough examinees, routes that agree, and priors that fit."""

from collections.abc import Iterator

import numpy as np

from equichain.equating.chain.routes import Difference, Drift
from equichain.equating.estimates import Estimate, weighted_sum
from equichain.equating.irt.items import IrtModel
from equichain.equating.scales import Array
from equichain.equating.uncertainty.influences import LinkFit
from equichain.program.assembly import unshrunk_route
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical, graded
from equichain.program.program import Program
from equichain.schemas.limits import Limits
from equichain.schemas.links import Link

_FOR_SMALL_GROUPS = ("identity", "circle-arc", "nominal-weights")
_SIMPLER: dict[IrtModel, tuple[IrtModel, ...]] = {"rasch": (), "2pl": ("rasch",), "3pl": ("2pl", "rasch")}


def examinees_advised(model: IrtModel, limits: Limits) -> int:
    """An IRT model is held to the limit of the classical method that needs about as many examinees."""
    return {"rasch": limits.linear_n, "2pl": limits.smoothed_n, "3pl": limits.equipercentile_n}[model]


def size_findings(link: Link, fit: LinkFit, limits: Limits, shrunk: bool) -> Iterator[Finding]:
    if link.method in _FOR_SMALL_GROUPS or link.method.endswith("mean"):
        return
    unused = link.options_given
    unused += ["synthetic_weight"] * (link.synthetic_weight is not None)
    arc = 'method = "circle-arc", shrink = "hierarchical"' + "".join(f", no {option}" for option in unused)
    n, method = min(fit.new.n, fit.reference.n), f"the {link.model} model" if link.model else link.method
    if link.model:
        needed = examinees_advised(link.model, limits) * (not shrunk)
        simpler = [model for model in _SIMPLER[link.model] if n >= examinees_advised(model, limits)]
        fix = f'Give it model = "{simpler[0]}".' if simpler else f"Give it {arc}."
    elif link.definition.straight:
        needed, fix = limits.linear_n * (not shrunk), f"Give it {arc}."
    elif link.presmooth or link.postsmooth or "kernel" in link.method:
        needed, fix = limits.smoothed_n * (not shrunk), f"Use a linear method, or give it {arc}."
    else:
        needed, fix = limits.equipercentile_n, "Add presmooth, or use a linear method."
    if n < needed:
        limit = f"at least {needed:,}"
        message = f"The smaller group has {n:,} examinees, few for {method} (limit: {limit}). {fix}"
        yield Finding("sample size", "warning", link.label, message, n, limit)


def route_findings(program: Program, form: str) -> Iterator[Finding]:
    """The routes' root mean square difference over the form's examinees, with one test of them all."""
    if not (drift := program.drift(form)):
        return
    limits, frequencies = program.plan.checks, program.frequencies(form)
    limit = f"at most {limits.route_difference:g}"
    for pair in drift.differences:
        if (gap := float(np.sqrt(np.average(pair.difference**2, weights=frequencies)))) > limits.route_difference:
            with_items = _p_with_common_items(program, pair, drift, frequencies)
            past_sampling = drift.p_value < 1 - limits.hold_confidence
            real = with_items < 1 - limits.confidence
            level = graded(with_items < 1 - limits.hold_confidence, real or past_sampling)
            advice = "Look for drift or a wrong key in the anchors."
            if level == "note":
                advice = "That is within their errors."
            elif not real:
                advice = f"The common items' error can explain it, but sampling cannot. {advice}"
            p = drift.p_value if past_sampling and not real else with_items
            message = (
                f"The routes through {pair.first} and {pair.second} differ by {gap:.2f} raw points, "
                f"{'p < 0.0001' if p < 1e-4 else f'p = {p:.2g}'} (limit: {limit}). {advice}"
            )
            yield Finding("routes disagree", level, form, message, gap, limit)


def _p_with_common_items(program: Program, pair: Difference, drift: Drift, frequencies: Array) -> float:
    """The test's p-value, once its statistic is divided by the factor that the common items add to the variance."""
    from scipy.special import chdtrc  # slow to import

    plan, errors = program.plan, program.errors
    routes = [unshrunk_route(plan, errors, plan.link[label], program.fit(label)) for label in (pair.first, pair.second)]
    gap = weighted_sum([route.function for route in routes], (1, -1))
    parts = errors.with_anchors(gap, errors.factor(gap, "reported"))
    sampling, total = float(frequencies @ parts.variance), float(frequencies @ parts.total)
    if total <= sampling or not drift.freedom:
        return drift.p_value
    return max(drift.p_value, float(chdtrc(drift.freedom, drift.statistic * sampling / total)))


def prior_findings(estimate: Estimate, limits: Limits) -> Iterator[Finding]:
    most = critical(limits.confidence, 4)
    for route in estimate.routes:
        if route.shrinkage and abs(conflict := route.shrinkage.conflict) > most:
            limit = f"at most {most:.2f}"
            message = (
                f"The link's own data lie {abs(conflict):.2f} standard deviations from its prior (limit: {limit}). "
                "If this form really differs from the others, choose its priors or remove shrink."
            )
            yield Finding("prior conflict", "warning", route.link, message, conflict, limit)
