"""What item data say of an administration: reliability, a wrong key, or another form's answers."""

from collections.abc import Iterator

import numpy as np

from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical, graded
from equichain.schemas.limits import Limits

FEWEST_ITEMS = 10


def item_findings(name: str, details: AdministrationDetails, limits: Limits) -> Iterator[Finding]:
    if not details.items:
        return
    if (alpha := details.summary["reliability"]) is not None:
        limit = f"at least {limits.reliability:.2f}"
        message = f"Coefficient alpha is {alpha:.3f} (limit: {limit})."
        yield Finding("reliability", graded(False, alpha < limits.reliability), name, message, alpha, limit)
    yield from list(_other_answers(name, details)) or _wrong_keys(name, details, limits)


def _other_answers(name: str, details: AdministrationDetails) -> Iterator[Finding]:
    """Under another form's key, the keyed answer is neither the most popular nor the best examinees' choice."""
    items = {statistic: values[details.items["scored"] > 0] for statistic, values in details.items.items()}
    outvoted = float(np.mean(items["rival_share"] > items["mean"]))
    weaker = items["rival_correlation"].mean() > items["correlation"].mean() / 2
    if len(items["mean"]) >= FEWEST_ITEMS and outvoted > 0.4 and weaker:
        message = (
            f"On {outvoted:.0%} of the items a wrong answer is more popular than the key (limit: at most 40%). "
            "Check that the file and the key are of the same form, with the items in the same order."
        )
        yield Finding("swapped file", "hold", name, message, outvoted, "at most 40%")


def _wrong_keys(name: str, details: AdministrationDetails, limits: Limits) -> Iterator[Finding]:
    """Better examinees miss the item, or prefer one wrong answer. With no relation, r √(n − 1) is about normal."""
    items, summary = details.items, details.summary
    scored, r, rival = items["scored"] > 0, items["correlation"], items["rival_correlation"]
    evidence = scored * np.maximum(-r, np.where(rival > r, rival, 0)) * np.sqrt(summary["examinees"] - 1)
    # In a small group the correlations are noise, and the count of each answer says more.
    chosen = items["rival_share"] + items["mean"]
    outvoted = (items["rival_share"] - items["mean"]) * np.sqrt(summary["examinees"] / np.maximum(chosen, 1e-9))
    outvoted *= scored & (rival > r) & (items["rival_share"] > 0.5)
    limit = "not below 0, nor below a wrong answer's"
    for place in np.flatnonzero(np.maximum(evidence, outvoted) > critical(limits.confidence, scored.sum())):
        preferred = f", and a wrong answer {rival[place]:.2f}" if rival[place] > 0 else ""
        message = (
            f"Item {summary['items'][place]} correlates {r[place]:.2f} with the rest of the test{preferred} "
            f"(limit: {limit}). Check its key; then rekey it, or make it unscored."
        )
        held = evidence[place] > critical(limits.hold_confidence, scored.sum())
        yield Finding("wrong key", graded(held, True), name, message, float(r[place]), limit)
