"""Whether answers fit another form's key better than that of the form which they are said to be of.

This is a sign test on the items where the two keys differ. Someone who took this form gives the other key's answer
no more often than this key's, however weak they are. So it holds for a file of any size, down to one examinee.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from equichain.equating.scales import Array
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical
from equichain.readers.answer_keys import answer_label
from equichain.readers.item_lists import ItemSet
from equichain.readers.item_scores import ItemScores
from equichain.schemas.faults import faults_at
from equichain.schemas.limits import Limits

FEWEST_DIFFERENT_ITEMS = 5
EXAMINEES_TESTED = 5_000
"""The lowest scorers are tested, since a wrong key gives a low score."""


def other_key_findings(
    form: str, keys: Mapping[str, ItemSet], item_scores: ItemScores, totals: Array, limits: Limits
) -> Iterator[Finding]:
    """A finding if the whole file, or else some examinees, surely answered by another of the `keys`.

    `totals` is NaN for those who get no score.
    """
    scored = np.flatnonzero(np.isfinite(totals))
    lowest = scored[np.argsort(totals[scored], kind="stable")[:EXAMINEES_TESTED]]
    spread = scored[:: -(-len(scored) // EXAMINEES_TESTED)]
    own = keys.get(form, {})
    others = {name: items for name, items in keys.items() if name != form and len(items) == len(own)}
    for name, items in others.items():
        theirs, ours = _matches(item_scores, own, items, spread)
        if _excess(theirs.sum(), ours.sum()) > critical(limits.hold_confidence, len(others)):
            message = (
                f"Where the keys of forms {form} and {name} differ, {theirs.sum():,} answers are right by {name}'s "
                f"and {ours.sum():,} by {form}'s."
            )
            yield Finding("swapped file", "hold", form, message, None, "no other key fits better")
            return
    for name, items in others.items():
        sure = critical(limits.hold_confidence, len(others) * len(scored))
        strays = np.sort(lowest[_excess(*_matches(item_scores, own, items, lowest)) > sure])
        problem = f"the answers fit the key of form {name} far better than that of form {form}."
        for fault in faults_at(item_scores.records.sheet.rows[strays], "", problem):
            yield Finding("swapped file", "hold", form, f"In {fault}", None, "no other key fits better")


def _matches(item_scores: ItemScores, own: ItemSet, other: ItemSet, examinees: Array) -> tuple[Array, Array]:
    """For each of some examinees, the answers that only the other key credits, and those that only ours does.

    Items are paired by name if the two forms use the same names, and otherwise by position.
    """
    paired = other if own.keys() == other.keys() else dict(zip(own, other.values(), strict=True))
    different = [
        name for name in item_scores.answers if name in own and set(own[name].key).isdisjoint(paired[name].key)
    ]
    theirs, ours = np.zeros((2, len(examinees)), int)
    for name in different if len(different) >= FEWEST_DIFFERENT_ITEMS else ():
        wrong_answers, codes = item_scores.answers[name]
        theirs += np.isin(wrong_answers, [answer_label(key) for key in paired[name].key])[codes[examinees]]
        ours += item_scores.steps[name][examinees] > 0
    return theirs, ours


def _excess(theirs: Array, ours: Array) -> Array:
    """The sign test's normal deviate, corrected for continuity."""
    return np.asarray((theirs - ours - 1) / np.sqrt(np.maximum(theirs + ours, 1)))
