"""An administration's total scores, by themselves and beside those of other administrations."""

from collections.abc import Iterator, Mapping
from math import lgamma, log, sqrt
from typing import cast

import numpy as np

from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import NOISE, critical, graded
from equichain.schemas.distribution import pile_rules
from equichain.schemas.examinee_data import AdministrationSummary
from equichain.schemas.limits import Limits

SPREAD_RATIO = 1.5
MOST_UNLISTED = 7
"""Where this many examinees are expected at a score, the chance of none is about 1 in 1,000."""


def file_findings(name: str, form: str, details: AdministrationDetails) -> Iterator[Finding]:
    summary = details.summary
    yield from exclusion_findings(name, name, summary["excluded"])
    if rows := summary["other_form"]:
        message = (
            f"In {rows:,} rows the file's form column is not '{form}' (limit: none). Check that it is the right file."
        )
        yield Finding("swapped file", "warning", name, message, rows, "none")
    if summary["layout"] == "frequencies" and summary["examinees"] == 100:
        message = "The counts sum to exactly 100 (limit: any other sum). If they are percentages, give the counts."
        yield Finding("percentages", "warning", name, message, 100, "any other sum")
    if end := summary.get("table_end"):
        yield from _cut_off_findings(name, end["column"], end["counts"], end["scores_left"])


def _cut_off_findings(name: str, column: str, counts: list[int], scores_left: int) -> Iterator[Finding]:
    """A frequency table that stops where its last counts, falling at their own rate, promise more examinees."""
    before, last = counts
    expected = last * min(1, last / max(before, 1))
    if scores_left > 0 and expected > MOST_UNLISTED:
        limit = f"at most {MOST_UNLISTED}"
        message = (
            f"The frequency table ends with counts of {before:,} and {last:,}, and has no row for the next "
            f"{scores_left:,} of the possible scores on {column}. About {expected:,.0f} examinees would be expected at "
            f"the first of them (limit: {limit}). Check that the file is whole; if it is, add a row with a count of 0."
        )
        yield Finding("cut-off table", "warning", name, message, expected, limit)


def exclusion_findings(subject: str, name: str, excluded: Mapping[str, int]) -> Iterator[Finding]:
    if total := sum(excluded.values()):
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in sorted(excluded.items()))
        yield Finding("exclusions", "note", subject, f"Left out of {name}: {reasons}.", total, "")


def pile_findings(name: str, details: AdministrationDetails, limits: Limits) -> Iterator[Finding]:
    summary = cast(AdministrationSummary, details.summary)
    se = sqrt(limits.pile * (1 - limits.pile) / effective_size(details))
    for end, rule in pile_rules(summary, limits.pile).items():
        if not rule.met(summary):
            share = rule.observed(summary) / summary["examinees"]
            real, limit = share > limits.pile + critical(limits.confidence) * se, f"at most {limits.pile:.0%}"
            cause = " Look for no-shows scored as zeros." if end == "floor" else " The form may be too easy."
            message = f"{share:.0%} of the totals are at the {end} (limit: {limit}).{cause if real else NOISE}"
            yield Finding("score pile", graded(False, real), name, message, share, limit)


def history_findings(
    name: str, details: AdministrationDetails, earlier: list[AdministrationDetails], limits: Limits
) -> Iterator[Finding]:
    """The percent scores' mean and spread, against what earlier administrations and sampling would give."""
    n, mean, sd = percent_moments(details)
    known = [moments for moments in map(percent_moments, earlier) if moments[2]]
    if not known or not sd:
        return
    sizes, means, sds = np.array(known).T
    usual, sure = sqrt(np.average(sds**2, weights=sizes)), critical(limits.confidence, 4)
    shift = (mean - float(np.average(means, weights=sizes))) / usual
    se = sqrt(1 / n + 1 / sizes.sum() + max(0, np.var(means) / usual**2 - np.mean(1 / sizes)))
    advice = "Check that it is the right file, and who was tested."
    if abs(shift) > max(limits.history_difference, sure * se):
        limit = f"at most {limits.history_difference:g}"
        message = (
            f"The mean, {mean:.0%} of the scale, is {abs(shift):.2f} standard deviations "
            f"{'above' if shift > 0 else 'below'} that of earlier administrations (limit: {limit}). {advice}"
        )
        yield Finding("unlike earlier", "warning", name, message, shift, limit)
    if abs(log(sd / usual)) > max(log(SPREAD_RATIO), sure * sqrt(0.5 / n + 0.5 / sizes.sum())):
        limit = f"{1 / SPREAD_RATIO:.2f} to {SPREAD_RATIO:.2f}"
        message = f"The spread is {sd / usual:.2f} times that of earlier administrations (limit: {limit}). {advice}"
        yield Finding("unlike earlier", "warning", name, message, sd / usual, limit)


def same_data(first: AdministrationDetails, second: AdministrationDetails, limits: Limits) -> bool:
    """Whether the totals agree count for count, where two real groups hardly ever would."""
    if first.summary["examinees"] != second.summary["examinees"]:
        return False
    one, other = (_earned(details) for details in (first, second))
    if one != other:
        return False
    n = sum(one.values())
    chance = lgamma(n + 1) + sum(count * log(count / n) - lgamma(count + 1) for count in one.values())
    return chance < log(1 - limits.hold_confidence)


def same_data_finding(name: str, other: str) -> Finding:
    message = (
        f"{name} and {other} have the same totals, count for count (limit: no two alike). "
        "One file was probably given twice; replace it."
    )
    return Finding("same data", "hold", name, message, None, "no two alike")


def _earned(details: AdministrationDetails) -> dict[float, int]:
    low, _, step = details.summary["scales"]["total"]
    return {low + step * place: count for place, count in enumerate(details.summary["frequencies"]) if count}


def effective_size(details: AdministrationDetails) -> float:
    """How many examinees, sampled one by one, would measure the mean total as well as these do."""
    return float(details.summary["examinees"] / details.summary.get("cluster_effect", 1))


def percent_moments(details: AdministrationDetails) -> tuple[float, float, float]:
    """The effective size, and the mean and standard deviation of their totals as shares of the scale."""
    frequencies, n = np.array(details.summary["frequencies"]), details.summary["examinees"]
    shares = np.arange(len(frequencies)) / (len(frequencies) - 1)
    mean = float(frequencies @ shares / n)
    return effective_size(details), mean, sqrt(round(frequencies @ (shares - mean) ** 2 / max(n - 1, 1), 14))
