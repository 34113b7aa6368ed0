"""Guessing the lengths of forms whose files hold only totals.

A small group's highest total is well short of the highest possible, and a shrunk link is drawn toward equal
percentages. So forms get one length, unless their scores forbid it.
"""

import math
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable

SIMILAR = 0.85
"""A form whose scores reach this share of another's length may be as long."""
HARDER = 0.75
"""By how many standard deviations a form of the same length may be harder, or its group weaker."""
_DIFFER = "the forms seem to differ in length, and totals cannot show by how much"
_MOVES = "it moves scores, so give the highest possible"


@dataclass(frozen=True, eq=False)
class _Totals:
    """A drafted form, and its examinees' totals with their counts."""

    entry: PlanTable
    scores: Array
    counts: Array

    @classmethod
    def of(cls, entry: PlanTable, own: list[DataFile]) -> "_Totals":
        scores = np.concatenate([one.profile.total for one in own])
        counts = np.concatenate([one.profile.weights for one in own])
        known = np.isfinite(scores) & (counts > 0)
        return cls(entry, scores[known], counts[known])

    def chance_below(self, longer: "_Totals", harder: float) -> float:
        """The chance that so many would all score this low on the longer form, were it `harder` SDs harder."""
        if (
            len(longer.scores) < 2
            or not len(self.scores)
            or self.entry.keys["max"] >= SIMILAR * longer.entry.keys["max"]
        ):
            return 1.0
        spread = np.sqrt(np.cov(longer.scores, aweights=longer.counts, ddof=0))
        below = longer.counts[longer.scores - harder * spread <= self.scores.max()].sum()
        return float(((below + 1) / (longer.counts.sum() + 1)) ** min(self.counts.sum(), longer.counts.sum()))


def share_lengths(draft: DraftPlan, files: list[DataFile]) -> None:
    """Give forms one maximum where they can have it, and hold a shrunk link whose forms' lengths are in doubt."""
    own = {name: [one for one in files if one.form == name] for name in draft.forms}
    forms = {name: _Totals.of(entry, own[name]) for name, entry in draft.forms.items() if not own[name][0].sized}
    counted = [entry.keys["max"] for name, entry in draft.forms.items() if name not in forms]
    groups: list[list[_Totals]] = []
    for form in sorted(forms.values(), key=lambda form: -form.entry.keys["max"]):
        if group := next((group for group in groups if _may_equal(form, group[0])), None):
            group.append(form)
        else:
            groups.append([form])
    doubtful = [form for group in groups for form in group if form.chance_below(group[0], 0) < 0.01]
    for group in groups:
        _share(group, counted, alone=len(groups) == 1)
    form_of = {file.name: file.form for file in files}
    for link in draft.links:
        sides = [form_of[np.atleast_1d(link.keys[side])[0]] for side in ("new", "reference")]
        guessed = [forms[side] for side in sides if side in forms]
        unequal = len({draft.forms[side].keys["max"] for side in sides}) > 1
        if "shrink" in link.keys and guessed and (unequal or any(form in doubtful for form in guessed)):
            link.unconfirmed["lengths"] = _DIFFER


def match_length(draft: DraftPlan, link: PlanTable, new: list[DataFile], reference: list[DataFile]) -> None:
    """Give a new form of totals the known length of its reference form, if it can have it."""
    form, known = (_Totals.of(draft.forms[side[0].form], side) for side in (new, reference))
    ours, theirs = form.entry.keys, known.entry.keys
    doubtful = form.chance_below(known, 0) < 0.01
    if ours["max"] <= theirs["max"] and _may_equal(form, known):
        form.entry.guess("max", theirs["max"], f"as form {reference[0].form}; {_MOVES}")
        for key in ("min", "step"):
            if theirs[key] < ours.get(key, 1 if key == "step" else 0):
                form.entry.guess(key, theirs[key], f"as form {reference[0].form}")
    if 0 < form.counts[SIMILAR * form.scores > theirs["max"]].sum() <= max(1, 0.01 * form.counts.sum()):
        found = f"the total {form.scores.max():g} is one of very few far above form {reference[0].form}'s max"
        form.entry.unconfirmed["missing"] = found
    if "shrink" in link.keys and (doubtful or ours["max"] != theirs["max"]):
        link.unconfirmed["lengths"] = _DIFFER


def _may_equal(form: _Totals, longest: _Totals) -> bool:
    steps = longest.entry.keys["max"] / form.entry.keys.get("step", 1)
    return bool(abs(steps - round(steps)) < 1e-6) and form.chance_below(longest, HARDER) >= 0.001


def _share(group: list[_Totals], counted: list[float], alone: bool) -> None:
    """`counted` has the lengths of forms whose items are known, one of which these forms may have too."""
    seen = group[0].entry.keys["max"]
    top = min((length for length in counted if SIMILAR * length <= seen <= length and length % 1 == 0), default=seen)
    bottom = min(form.entry.keys.get("min", 0) for form in group)
    for form in group:
        among = "every form" if alone else "the forms of about this length"
        form.entry.guess("max", top, f"the least that fits {among}; {_MOVES}")
        if bottom and abs(math.remainder(bottom, form.entry.keys.get("step", 1))) < 1e-9:
            form.entry.guess("min", bottom, "the lowest seen; it moves scores, so give the lowest possible")
