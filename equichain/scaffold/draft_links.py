"""Guessing the links between drafted forms: their anchors, and a method for each sample size."""

import re

import numpy as np

from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable, exclude_blank, guessed_scale
from equichain.scaffold.file_names import positional
from equichain.scaffold.profiles import FEWEST_ITEMS, FileProfile
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold

_SAYS_ANCHOR = re.compile("anch|common|shared|link|equat|^v$")


def add_links(draft: DraftPlan, files: list[DataFile]) -> None:
    """Take the earliest form that shares an anchor with one already linked, until none is left."""
    best: dict[DataFile, tuple[tuple[bool, float, bool], DataFile, str]] = {}
    item_anchors: dict[frozenset[str], str] = {}
    shrunk: dict[DataFile, set[str]] = {}
    """For the new group of each shrunk link, the items or the column of its anchor."""
    waiting, form = files, draft.base
    while True:
        linked = [file for file in waiting if file.form == form]
        if not (waiting := [file for file in waiting if file.form != form]):
            return
        for new in waiting:
            for reference in linked:
                size, column = _common(new, reference)
                merit = not column or _says_anchor(column), size, reference.profile.n >= Limits().linear_n
                if size and (new not in best or merit >= best[new][0]):
                    best[new] = merit, reference, column
        new = next((file for file in waiting if file in best), waiting[0])
        link, through = PlanTable({"new": new.name}), set[str]()
        if new in best:
            _, reference, column = best[new]
            link.guess("reference", reference.name, "it shares the longest anchor, and is the latest of a good size")
            if column:
                _by_column(draft, link, column, new, reference, files)
            else:
                _by_items(draft, link, new, reference, item_anchors)
            through = {fold(column)} if column else new.item_max.keys() & reference.item_max.keys()
        else:
            reference = files[0]
            link.guess("reference", reference.name, "the base form")
            link.guess("design", "random-groups", "wrong unless forms were given out at random")
            link.unconfirmed["design"] = _why_no_anchor(new, [one for one in files if one not in waiting])
        _choose_method(link, min(new.profile.n, reference.profile.n), bool(through & shrunk.get(reference, set())))
        shrunk[new] = through if "shrink" in link.keys else set()
        draft.links.append(link)
        form = new.form


def _says_anchor(header: str) -> bool:
    return bool(_SAYS_ANCHOR.search(fold(header)))


def _numbered_alike(new: DataFile, reference: DataFile) -> bool:
    """Whether two forms share their items' names only because both count their items off."""
    shared, shorter = new.item_max.keys() & reference.item_max.keys(), min(len(new.item_max), len(reference.item_max))
    if new.item_max.keys() == reference.item_max.keys():
        return bool(shared)
    return len(shared) > 0.8 * shorter and positional(new.item_max) and positional(reference.item_max)


def _why_no_anchor(new: DataFile, linked: list[DataFile]) -> str:
    nearest = max(linked, key=lambda one: len(new.item_max.keys() & one.item_max.keys()))
    if _numbered_alike(new, nearest):
        return f"its items are named as in {nearest.name}, so the names do not show which, if any, are common"
    if count := len(new.item_max.keys() & nearest.item_max.keys()):
        return f"it shares {count} item{'s' * (count > 1)} with {nearest.name}, too few for an anchor"
    return "no common item or anchor column was found"


def _by_column(
    draft: DraftPlan, link: PlanTable, column: str, new: DataFile, reference: DataFile, files: list[DataFile]
) -> None:
    name = _column_anchor(draft, column, new, reference, files)
    link.guess("anchor", name, "both files have this column; it must score the same items in both")
    # A subscore is in every file, and is not named for two forms.
    for_pair = re.sub(r"\W", "", fold(column)) in (fold(new.form + reference.form), fold(reference.form + new.form))
    everywhere = all(fold(column) in map(fold, one.profile.others) for one in files if one.profile.others)
    if everywhere and not (for_pair or _says_anchor(column)):
        link.unconfirmed["anchor"] = f"both files have a column '{column}', whose name does not say that it is one"


def _by_items(
    draft: DraftPlan, link: PlanTable, new: DataFile, reference: DataFile, named: dict[frozenset[str], str]
) -> None:
    """`named` has the anchors drafted so far, by their items, so that the same items are one anchor."""
    shared = frozenset(new.item_max.keys() & reference.item_max.keys())
    if shared not in named:
        named[shared] = _item_anchor(draft, sum(new.item_max[key] for key in shared), new, reference)
    link.keys["anchor"] = named[shared]
    ours, theirs = new.key, reference.key
    if ours and theirs and (differing := sum(ours.key[key].key != theirs.key[key].key for key in shared)):
        link.unconfirmed["anchor"] = f"{differing} of the items of one name have different keys"


def _common(new: DataFile, reference: DataFile) -> tuple[float, str]:
    """The length of the anchor that two files share, and its header if it is a column."""
    shared = new.item_max.keys() & reference.item_max.keys()
    if len(shared) >= FEWEST_ITEMS - 1 and not _numbered_alike(new, reference):
        return sum(new.item_max[key] for key in shared), ""
    theirs = {fold(header): header for header in reference.profile.others}
    columns = [
        (float(np.nanmax(scores[~np.isinf(scores)])), header)
        for header, scores in new.profile.others.items()
        if fold(header) in theirs
        and _correlation(new.profile, header) + _correlation(reference.profile, theirs[fold(header)]) > 0.6
    ]
    # A name that says "anchor" wins over a subscore that every file has.
    return max(columns, key=lambda column: (_says_anchor(column[1]), column[0]), default=(0, ""))


def _correlation(one: FileProfile, header: str) -> float:
    """A column's correlation with the total; 0 for one that is the total over again, such as a percentage."""
    known = np.isfinite(one.total) & np.isfinite(one.others[header]) & (one.weights > 0)
    if known.sum() < 3:
        return 0.0
    (a, cross), (_, b) = np.cov(one.total[known], one.others[header][known], aweights=one.weights[known], ddof=0)
    return float(r) if a * b > 0 and (r := cross / np.sqrt(a * b)) < 0.999 else 0.0


def _item_anchor(draft: DraftPlan, size: float, new: DataFile, reference: DataFile) -> str:
    name = f"{reference.form}+{new.form}"
    entry = draft.anchors[name] = PlanTable({"internal": True})
    entry.guess("max", size, "items of one name in both forms are taken to be the same item")
    if steps := [
        draft.forms[side.form].keys["step"] for side in (new, reference) if "step" in draft.forms[side.form].keys
    ]:
        entry.keys["step"] = min(steps)
    return name


def _column_anchor(draft: DraftPlan, header: str, new: DataFile, reference: DataFile, files: list[DataFile]) -> str:
    name = next((name for name in draft.anchors if fold(name) == fold(header)), header)
    columns = {
        file: scores for file in files for other, scores in file.profile.others.items() if fold(other) == fold(name)
    }
    if name not in draft.anchors:
        entry = draft.anchors[name] = guessed_scale(list(columns.values()))
        above = any(((scores > one.profile.total) & (one.profile.weights > 0)).any() for one, scores in columns.items())
        reason = "some anchor scores exceed the total" if above else "true if its items count toward the total"
        entry.guess("internal", not above, reason)
    anchor = draft.anchors[name].keys
    for side in (new, reference):
        rest = (side.profile.total - columns[side])[side.profile.weights > 0]
        needed = float(rest[np.isfinite(rest)].max()) + anchor["max"]
        if anchor["internal"] and needed > draft.forms[side.form].keys["max"]:
            draft.forms[side.form].guess("max", needed, "the least that fits the scores; give the highest possible")
        if (np.isnan(columns[side]) & ~np.isnan(side.profile.total)).any():
            exclude_blank(draft.administrations[side.name], name, f"no {name}")
    return name


def _choose_method(link: PlanTable, n: int, on_shrunk: bool) -> None:
    limits, chained = Limits(), "chained-" * ("anchor" in link.keys)
    if n < limits.linear_n:
        link.keys |= {"method": f"{chained}linear", "shrink": "hierarchical"}
        reason = "too few to stand alone, so the line borrows from earlier links"
    elif on_shrunk:
        link.keys |= {"method": f"{chained}linear", "shrink": "hierarchical"}
        reason = "shrunk together with the link behind it, so that their errors still cancel"
    elif n < limits.equipercentile_n:
        link.keys["method"], reason = f"{chained}linear", "enough for a line, too few for a curve"
    else:
        link.keys |= {"method": f"{chained}equipercentile", "presmooth": {"degree": 4}}
        reason = "enough for a smoothed curve"
    link.notes["method"] = f"the smaller group has {n:,} examinees: {reason}"
