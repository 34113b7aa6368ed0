"""Guessing the links between drafted forms: their anchors, and a method for each sample size."""

import numpy as np

from equichain.readers.drafting.entries import Draft, Entry, Sitting, exclude_blank, guessed_scale
from equichain.readers.drafting.survey import FEWEST_ITEMS, Survey
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold


def add_links(draft: Draft, sittings: list[Sitting]) -> None:
    """Take the earliest form that shares an anchor with one already linked, until none is left."""
    best: dict[Sitting, tuple[float, Sitting, str]] = {}
    waiting, form = sittings, draft.base
    while True:
        linked = [sitting for sitting in waiting if sitting.form == form]
        if not (waiting := [sitting for sitting in waiting if sitting.form != form]):
            return
        for new in waiting:
            for reference in linked:
                size, column = _common(new, reference)
                if size and size >= (best[new][0] if new in best else 0):
                    best[new] = size, reference, column
        new = next((sitting for sitting in waiting if sitting in best), waiting[0])
        size, reference, column = best.get(new, (0, sittings[0], ""))
        link = Entry({"new": new.name})
        link.guess("reference", reference.name, "it shares the longest anchor" if size else "the base form")
        if column:
            name = _column_anchor(draft, column, new, reference, sittings)
            link.guess("anchor", name, "both files have this column; it must score the same items in both")
        elif size:
            link.keys["anchor"] = _item_anchor(draft, size, new, reference)
        else:
            link.guess("design", "random-groups", "no anchor was found; wrong unless forms were given out at random")
        _choose_method(link, min(new.survey.n, reference.survey.n))
        draft.links.append(link)
        form = new.form


def _common(new: Sitting, reference: Sitting) -> tuple[float, str]:
    """The length of the anchor that two files share, and its header if it is a column."""
    shared = new.worth.keys() & reference.worth.keys()
    if len(shared) >= FEWEST_ITEMS - 1:
        return sum(new.worth[key] for key in shared), ""
    theirs = {fold(header): header for header in reference.survey.others}
    columns = [
        (float(np.nanmax(scores[~np.isinf(scores)])), header)
        for header, scores in new.survey.others.items()
        if fold(header) in theirs and _tie(new.survey, header) + _tie(reference.survey, theirs[fold(header)]) > 0.6
    ]
    # A name that says "anchor" wins over a subscore that every file has.
    return max(columns, key=lambda column: ("anchor" in fold(column[1]), column[0]), default=(0, ""))


def _tie(one: Survey, header: str) -> float:
    """A column's correlation with the total; 0 for one that is the total over again, such as a percentage."""
    known = np.isfinite(one.total) & np.isfinite(one.others[header]) & (one.weights > 0)
    if known.sum() < 3:
        return 0.0
    (a, cross), (_, b) = np.cov(one.total[known], one.others[header][known], aweights=one.weights[known], ddof=0)
    return float(r) if a * b > 0 and (r := cross / np.sqrt(a * b)) < 0.999 else 0.0


def _item_anchor(draft: Draft, size: float, new: Sitting, reference: Sitting) -> str:
    name = f"{reference.form}+{new.form}"
    entry = draft.anchors[name] = Entry({"internal": True})
    entry.guess("max", size, "items of one name in both forms are taken to be the same item")
    if steps := [
        draft.forms[side.form].keys["step"] for side in (new, reference) if "step" in draft.forms[side.form].keys
    ]:
        entry.keys["step"] = min(steps)
    return name


def _column_anchor(draft: Draft, header: str, new: Sitting, reference: Sitting, sittings: list[Sitting]) -> str:
    name = next((name for name in draft.anchors if fold(name) == fold(header)), header)
    columns = {
        sitting: scores
        for sitting in sittings
        for other, scores in sitting.survey.others.items()
        if fold(other) == fold(name)
    }
    if name not in draft.anchors:
        entry = draft.anchors[name] = guessed_scale(list(columns.values()))
        above = any(((scores > one.survey.total) & (one.survey.weights > 0)).any() for one, scores in columns.items())
        reason = "some anchor scores exceed the total" if above else "true if its items count toward the total"
        entry.guess("internal", not above, reason)
    anchor = draft.anchors[name].keys
    for side in (new, reference):
        rest = (side.survey.total - columns[side])[side.survey.weights > 0]
        needed = float(rest[np.isfinite(rest)].max()) + anchor["max"]
        if anchor["internal"] and needed > draft.forms[side.form].keys["max"]:
            draft.forms[side.form].guess("max", needed, "the least that fits the scores; give the highest possible")
        if (np.isnan(columns[side]) & ~np.isnan(side.survey.total)).any():
            exclude_blank(draft.administrations[side.name], name, f"no {name}")
    return name


def _choose_method(link: Entry, n: int) -> None:
    limits, chained = Limits(), "chained-" * ("anchor" in link.keys)
    if n < limits.linear_n:
        link.keys |= {"method": f"{chained}linear", "shrink": "hierarchical"}
        reason = "too few to stand alone, so the line borrows from earlier links"
    elif n < limits.equipercentile_n:
        link.keys["method"], reason = f"{chained}linear", "enough for a line, too few for a curve"
    else:
        link.keys |= {"method": f"{chained}equipercentile", "presmooth": {"degree": 4}}
        reason = "enough for a smoothed curve"
    link.notes["method"] = f"the smaller group has {n:,} examinees: {reason}"
