"""What item data say of an administration: reliability, a wrong key, or another form's answers."""

from collections.abc import Iterator, Sequence

import numpy as np

from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.item_history import Earlier, item_history
from equichain.program.checks.noise import critical, graded
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold

FEWEST_ITEMS = 10
FEWEST_FOR_ITEM_STATISTICS = 20
"""With fewer examinees, weak ones can look like another form's when no other key is at hand to compare with."""
FEWEST_FOR_A_RECORD = 100
"""Fewer earlier examinees do not show that an item has always been poor."""


def item_findings(name: str, details: AdministrationDetails, limits: Limits) -> Iterator[Finding]:
    if not details.items:
        return
    if (alpha := details.summary["reliability"]) is not None:
        limit = f"at least {limits.reliability:.2f}"
        message = f"Coefficient alpha is {alpha:.3f} (limit: {limit})."
        yield Finding("reliability", graded(False, alpha < limits.reliability), name, message, alpha, limit)
    yield from list(_other_answers(name, details)) or _wrong_keys(name, details, limits).values()


def other_answer_findings(name: str, details: AdministrationDetails, earlier: Sequence[Earlier]) -> list[Finding]:
    """Answers that do not fit the key. Item difficulties judge a small group, and a form that always looks so."""
    found = list(_other_answers(name, details))
    small = details.summary["examinees"] < FEWEST_FOR_ITEM_STATISTICS
    if found and any(small or list(_other_answers(name, each.details)) for each in earlier):
        return []
    return found


def new_wrong_keys(
    name: str, details: AdministrationDetails, earlier: Sequence[Earlier], limits: Limits
) -> dict[str, Finding]:
    """By folded name, the items that surely look wrongly keyed, as they did not in the accepted administrations."""
    if not (held := _surely_wrong(name, details, limits)):
        return {}
    n = details.summary["examinees"]
    history, names = item_history(details, earlier), details.summary["items"]
    before = _misfit(history.correlation, history.rival_correlation)
    now = _misfit(details.items["correlation"], details.items["rival_correlation"])[history.places]
    noise = 2 * critical(limits.hold_confidence) * np.sqrt(1 / n + 1 / history.examinees)
    as_poor = (before > -0.1) & (now - before < np.maximum(limits.wrong_key_hold, noise))
    accepted = {fold(names[place]) for place in history.places[as_poor & (history.examinees >= FEWEST_FOR_A_RECORD)]}
    for each in earlier:
        accepted |= _surely_wrong(name, each.details, limits).keys() - set(each.other_items)
    return {item: finding for item, finding in held.items() if item not in accepted}


def _surely_wrong(name: str, details: AdministrationDetails, limits: Limits) -> dict[str, Finding]:
    """By the item's folded name."""
    misfit = _misfit(details.items["correlation"], details.items["rival_correlation"])
    return {
        fold(details.summary["items"][place]): finding
        for place, finding in _wrong_keys(name, details, limits).items()
        if finding.level == "hold" and misfit[place] > limits.wrong_key_hold
    }


def _misfit(correlation: Array, rival: Array) -> Array:
    """How much better than the key the best wrong answer, or all of them together, correlates with the rest."""
    return np.asarray(np.maximum(rival, -correlation) - correlation)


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


def _wrong_keys(name: str, details: AdministrationDetails, limits: Limits) -> dict[int, Finding]:
    """By place, the items that better examinees miss, or where they prefer one wrong answer.

    With no relation, r √(n − 1) is about normal.
    """
    items, summary = details.items, details.summary
    scored, r, rival = items["scored"] > 0, items["correlation"], items["rival_correlation"]
    evidence = scored * np.maximum(-r, np.where(rival > r, rival, 0)) * np.sqrt(summary["examinees"] - 1)
    # In a small group the correlations are noise, and the count of each answer says more.
    chosen = items["rival_share"] + items["mean"]
    outvoted = (items["rival_share"] - items["mean"]) * np.sqrt(summary["examinees"] / np.maximum(chosen, 1e-9))
    outvoted *= scored & (rival > r) & (items["rival_share"] > 0.5)
    limit, found = "not below 0, nor below a wrong answer's", {}
    for place in np.flatnonzero(np.maximum(evidence, outvoted) > critical(limits.confidence, scored.sum())):
        preferred = f", and a wrong answer {rival[place]:.2f}" if rival[place] > 0 else ""
        message = (
            f"Item {summary['items'][place]} correlates {r[place]:.2f} with the rest of the test{preferred} "
            f"(limit: {limit}). Check its key; then rekey it, or make it unscored."
        )
        held = evidence[place] > critical(limits.hold_confidence, scored.sum())
        found[int(place)] = Finding("wrong key", graded(held, True), name, message, float(r[place]), limit)
    return found
