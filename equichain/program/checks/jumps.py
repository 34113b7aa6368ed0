"""A jump in the mean or in a pass rate, beyond what sampling and real differences between groups explain."""

from collections.abc import Sequence
from math import erf, hypot, log, sqrt

import numpy as np

from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical, student
from equichain.program.checks.totals import percent_moments
from equichain.schemas.limits import Limits

WINDOWS_ASSUMED = 6
"""`Limits.cohort_sd` counts for as much as this many of the program's own administrations."""
FORM_SD = 0.35
"""How much forms differ in difficulty, in standard deviations of the total."""
FEWEST_EXAMINEES = 5
ADVICE = "Check that it is the right file, how it was scored, and who was tested."


def jump_findings(
    name: str, own: AdministrationDetails, earlier: Sequence[AdministrationDetails], limits: Limits, same_form: bool
) -> list[Finding]:
    """`earlier` are all of this form, scored as it is now, or else all of others."""
    earlier = [each for each in earlier if each.summary["examinees"] >= FEWEST_EXAMINEES]
    if not earlier or own.summary["examinees"] < FEWEST_EXAMINEES:
        return []
    (n, mean, sd), count = percent_moments(own), len(earlier)
    sizes, means, sds = np.array([percent_moments(each) for each in earlier]).T
    freedoms = np.array([*(each.summary["examinees"] - 1 for each in earlier), min(own.summary["examinees"] - 1, 30)])
    within = float(freedoms.sum())
    # Its own spread steadies a small history's, but must not hide its own jump.
    if not (usual := sqrt(freedoms @ np.append(sds, sd) ** 2 / within)):
        return []
    between = WINDOWS_ASSUMED + count - 1
    seen = max(0.0, (count - 1) * (np.var(means, ddof=count > 1) / usual**2 - np.mean(1 / sizes)))
    cohort = (WINDOWS_ASSUMED * limits.cohort_sd**2 + seen) / between
    weights = 1 / (cohort + 1 / sizes)
    before, sampling = float(np.average(means, weights=weights)), 1 / n
    real = cohort + 1 / weights.sum() + (0 if same_form else 2 * FORM_SD**2)
    # Satterthwaite's degrees of freedom, of which only the estimated part of the cohorts' variance takes any.
    freedom = 1 / (1 / within + (cohort / (real + sampling)) ** 2 * (count - 1) / between**2)
    sure = student(critical(limits.hold_confidence, 4), freedom)
    shift, most = (mean - before) / usual, max(limits.history_difference_hold, sure * sqrt(real + sampling))
    if abs(shift) > most:
        limit = f"at most {most:.2f}"
        message = (
            f"The mean, {mean:.0%} of the scale, is {abs(shift):.2f} standard deviations "
            f"{'above' if shift > 0 else 'below'} the {before:.0%} of {'this form' if same_form else 'other forms'} "
            f"in earlier administrations (limit: {limit}). {ADVICE}"
        )
        return [Finding("unlike earlier", "hold", name, message, shift, limit)]
    if not same_form:
        return []
    # Two normal distributions d standard deviations apart differ in a pass rate by at most 2 Φ(d / 2) − 1.
    cohorts = erf(max(limits.history_difference_hold, sure * sqrt(real)) / sqrt(8))
    noise = sqrt(log(4 / (1 - limits.hold_confidence)) / 2 / n)  # Dvoretzky, Kiefer and Wolfowitz's bound
    return _pass_rate_findings(name, own, earlier, weights, hypot(cohorts, noise))


def _pass_rate_findings(
    name: str, own: AdministrationDetails, earlier: Sequence[AdministrationDetails], weights: Array, most: float
) -> list[Finding]:
    """The raw cut at which the pass rate would have moved most, so that no table is needed."""
    counts = np.array([each.summary["frequencies"] for each in (own, *earlier)])
    rates = counts[:, ::-1].cumsum(axis=1)[:, ::-1] / counts.sum(axis=1, keepdims=True)
    now, before = rates[0], np.average(rates[1:], axis=0, weights=weights)
    cut = int(np.abs(now - before).argmax())
    if abs(gap := float(now[cut] - before[cut])) <= most:
        return []
    (low, _, step), limit = own.summary["scales"]["total"], f"at most {100 * most:.0f} points apart"
    message = (
        f"At a raw cut of {low + step * cut:g} the pass rate would be {now[cut]:.0%}, against {before[cut]:.0%} in "
        f"earlier administrations of this form (limit: {limit}). {ADVICE}"
    )
    return [Finding("unlike earlier", "hold", name, message, gap, limit)]
