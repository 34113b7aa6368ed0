"""What item statistics say of a file to be scored, whose examinees may be any part of those who took the form."""

from collections.abc import Iterator, Mapping
from math import sqrt

import numpy as np

from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical
from equichain.program.checks.wrong_keys import FEWEST_FOR_ITEM_STATISTICS, FEWEST_ITEMS, item_findings
from equichain.schemas.limits import Limits

FEWEST_FOR_DIFFICULTIES = 100
"""With fewer examinees, two administrations of the very same items can seem to differ."""
ALIKE = 0.8
"""Two forms whose item means correlate this highly are not told apart."""
LOWEST_ALPHA = 0.3
"""Below this a group was chosen by its scores, as borderline cases are, and sound items correlate negatively."""


def other_difficulty_findings(
    form: str, file: AdministrationDetails, known: Mapping[str, AdministrationDetails], limits: Limits
) -> Iterator[Finding]:
    """A finding if the item means follow those of another form with the same item names, such as Q1 to Q40.

    `known` has an administration for each form that has item data.
    """
    large = {name: each for name, each in known.items() if each.summary["examinees"] >= FEWEST_FOR_DIFFICULTIES}
    if form not in large or (ours := _correlation(file, large[form])) is None:
        return
    for name, other in large.items():
        theirs, between = _correlation(file, other), _correlation(large[form], other)
        if theirs is None or between is None or between >= ALIKE:
            continue
        if (_deviate(theirs, file) - _deviate(max(ours, 0), file)) / sqrt(2) > critical(limits.hold_confidence):
            message = f"Its item means correlate {theirs:.2f} with form {name}'s, and {ours:.2f} with form {form}'s."
            yield Finding("swapped file", "hold", form, message, None, "no other form's items fit better")


def key_findings(form: str, file: AdministrationDetails, limits: Limits) -> Iterator[Finding]:
    """The findings of a wrong key or a swapped file that would hold a form, unless who was tested explains them."""
    if not file.items or file.summary["examinees"] < FEWEST_FOR_ITEM_STATISTICS:
        return
    chosen_by_score = (file.summary["reliability"] or 0) < LOWEST_ALPHA
    for finding in item_findings(form, file, limits):
        if finding.level == "hold" and not (chosen_by_score and finding.check == "wrong key"):
            yield finding


def _correlation(first: AdministrationDetails, second: AdministrationDetails) -> float | None:
    """The correlation of the item means, if both have the same items, and enough of them."""
    one, other = (dict(zip(each.summary["items"], each.items["mean"], strict=True)) for each in (first, second))
    if one.keys() != other.keys() or len(one) < FEWEST_ITEMS:
        return None
    means = np.array([[one[name], other[name]] for name in one]).T
    return float(np.corrcoef(means)[0, 1]) if np.ptp(means, axis=1).all() else None


def _deviate(correlation: float, file: AdministrationDetails) -> float:
    """Fisher's z, in standard errors."""
    return float(np.arctanh(np.clip(correlation, -0.999, 0.999))) * sqrt(len(file.summary["items"]) - 3)
