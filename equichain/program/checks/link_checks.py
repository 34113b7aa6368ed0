"""Checks on the equating itself: enough examinees, routes that agree, and priors that fit."""

from collections.abc import Iterator

import numpy as np

from equichain.equating.chain.routes import Drift
from equichain.equating.estimates import Estimate
from equichain.equating.scales import Array
from equichain.equating.uncertainty.influences import LinkFit
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical, graded
from equichain.schemas.limits import Limits
from equichain.schemas.links import Link

_FOR_SMALL_GROUPS = ("identity", "circle-arc", "nominal-weights")


def size_findings(link: Link, fit: LinkFit, limits: Limits, shrunk: bool) -> Iterator[Finding]:
    if link.method in _FOR_SMALL_GROUPS or link.method.endswith("mean"):
        return
    if link.definition.straight:
        needed, fix = limits.linear_n * (not shrunk), 'Use shrink = "hierarchical", or use circle-arc.'
    elif link.presmooth or "kernel" in link.method:
        needed, fix = limits.smoothed_n * (not shrunk), "Use a linear method, or circle-arc."
    else:
        needed, fix = limits.equipercentile_n, "Add presmooth, or use a linear method."
    if (n := min(fit.new.n, fit.reference.n)) < needed:
        limit = f"at least {needed:,}"
        message = f"The smaller group has {n:,} examinees, few for {link.method} (limit: {limit}). {fix}"
        yield Finding("sample size", "warning", link.label, message, n, limit)


def route_findings(form: str, drift: Drift, frequencies: Array, limits: Limits) -> Iterator[Finding]:
    """The routes' root mean square difference over the form's examinees, with one test of them all."""
    limit = f"warns over {limits.route_difference:g}, holds if that is beyond sampling error"
    held = drift.p_value < 1 - limits.hold_confidence
    for pair in drift.differences:
        if (gap := float(np.sqrt(np.average(pair.difference**2, weights=frequencies)))) > limits.route_difference:
            advice = "Look for drift or a wrong key in the anchors." if held else "Sampling error can explain it."
            chance = "p < 0.0001" if drift.p_value < 1e-4 else f"p = {drift.p_value:.2g}"
            message = (
                f"The routes through {pair.first} and {pair.second} differ by {gap:.2f} raw points, {chance} "
                f"(limit: {limit}). {advice}"
            )
            yield Finding("routes disagree", graded(held, True), form, message, gap, limit)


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
