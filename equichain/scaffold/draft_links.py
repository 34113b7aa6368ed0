"""Guessing the links between drafted forms: their anchors, and a method for each sample size."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable, exclude_blank, guessed_scale
from equichain.scaffold.file_names import positional
from equichain.scaffold.file_profile import FEWEST_ITEMS
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold

_SAYS_ANCHOR = re.compile("anch|common|shared|link|equat|^v$")
Merit = tuple[bool, float, bool]


@dataclass(frozen=True, eq=False)
class Pairing:
    """The files that a link pools on each side. `column` is the anchor's header, unless it is common items."""

    new: list[DataFile]
    reference: list[DataFile]
    column: str = ""
    merit: Merit | None = None
    """How good the anchor and the reference group are. None where the forms share no anchor."""

    @property
    def n(self) -> int:
        return min(_size(self.new), _size(self.reference))


def add_links(draft: DraftPlan, files: list[DataFile]) -> None:
    """Take the earliest form that shares an anchor with one already linked, until none is left.

    A form with a further anchor that no link uses gets a second link, which closes a ring.
    """
    waiting = by_form(files)
    best: dict[str, Pairing] = {}
    item_anchors: dict[frozenset[str], str] = {}
    shrunk: dict[DataFile, set[str]] = {}
    """For the new group of each shrunk link, the items or the column of its anchor."""
    base = latest = waiting.pop(draft.base)
    chain: list[Pairing] = []
    while waiting:
        for form, own in waiting.items():
            if pairing := better(best.get(form), anchored(own, latest)):
                best[form] = pairing
        form = next((form for form in waiting if form in best), next(iter(waiting)))
        pairing = best.get(form) or random_groups(waiting[form], base)
        link = drafted_link(draft, pairing, [one for one in files if one.form not in waiting], files, item_anchors)
        through = _anchor_parts(pairing)
        choose_method(link, pairing.n, any(through & shrunk.get(one, set()) for one in pairing.reference))
        shrunk |= dict.fromkeys(pairing.new, through if "shrink" in link.keys else set())
        latest = waiting.pop(form)
        chain.append(pairing)
    for pairing in _closing_rings(base, chain, files):
        link = drafted_link(draft, pairing, files, files, item_anchors)
        link.guesses["reference"] = "it shares an anchor that no other link uses; a form's routes are averaged"
        choose_method(link, pairing.n, on_shrunk=False)


def _closing_rings(base: list[DataFile], chain: list[Pairing], files: list[DataFile]) -> Iterator[Pairing]:
    """Links back through unused anchors. Routes count equally, so each is at least half as long as the form's first."""
    forms, used = by_form(files), {part for pairing in chain for part in _anchor_parts(pairing)}
    earlier = [base]
    for first in chain:
        own = forms[first.new[0].form]
        for other in earlier:
            if other[0].form == first.reference[0].form or not (pairing := anchored(own, other, used)):
                continue
            fresh = _anchor_parts(pairing) - used
            size = (
                pairing.merit[1] if pairing.column and pairing.merit else sum(map(own[0].item_max.__getitem__, fresh))
            )
            doubtful = pairing.column and _may_be_subscore(pairing, files)
            if first.merit and 2 * size >= first.merit[1] and not doubtful:
                used |= fresh
                yield pairing
        earlier.append(own)


def by_form(files: Iterable[DataFile]) -> dict[str, list[DataFile]]:
    forms: dict[str, list[DataFile]] = {}
    for file in files:
        forms.setdefault(file.form, []).append(file)
    return forms


def better(earlier: Pairing | None, later: Pairing | None) -> Pairing | None:
    """Among equals, the later."""
    return max(filter(None, [later, earlier]), key=lambda pairing: pairing.merit or (), default=None)


def anchored(new: list[DataFile], reference: list[DataFile], used: Collection[str] = ()) -> Pairing | None:
    """Two forms' files that have their best anchor, if they share one beyond the `used` items and columns."""
    shared = new[0].item_max.keys() & reference[0].item_max.keys()
    if len(shared.difference(used)) >= FEWEST_ITEMS - 1 and not _numbered_alike(new[0], reference[0]):
        size = sum(new[0].item_max[key] for key in shared)
        return Pairing(new, reference, "", (True, size, _size(reference) >= Limits().linear_n))
    best = None
    for header in {fold(header): header for one in reversed(new) for header in one.profile.others}.values():
        ours, theirs = ([one for one in side if _column(one, header) is not None] for side in (new, reference))
        if theirs and fold(header) not in used and _correlation(ours, header) + _correlation(theirs, header) > 0.6:
            scores = _scores(ours, header)
            # A name that says "anchor" wins over a subscore that every file has.
            merit = _says_anchor(header), float(scores[np.isfinite(scores)].max()), _size(theirs) >= Limits().linear_n
            best = better(Pairing(ours, theirs, header, merit), best)
    return best


def random_groups(new: list[DataFile], reference: list[DataFile]) -> Pairing:
    """Forms can be given out at random only on one occasion, so only the dates that both have count, if any do."""
    dates = {one.profile.date for one in new} & {one.profile.date for one in reference}
    ours, theirs = ([one for one in side if one.profile.date in dates] or side for side in (new, reference))
    return Pairing(ours, theirs)


def drafted_link(
    draft: DraftPlan, pairing: Pairing, linked: list[DataFile], files: list[DataFile], named: dict[frozenset[str], str]
) -> PlanTable:
    """Add a link, as yet with no method, and its anchor. `linked` has the files of the forms that are on the scale."""
    new, reference, link = pairing.new[0], pairing.reference[0], PlanTable({})
    if len(pairing.new) + len(pairing.reference) > 2:
        link.keys["name"] = f"{new.form} -> {reference.form}"
    link.keys["new"] = _names(pairing.new)
    if pairing.merit:
        link.guess(
            "reference", _names(pairing.reference), "it shares the longest anchor, and is the latest of a good size"
        )
        if pairing.column:
            _by_column(draft, link, pairing, files)
        else:
            _by_items(draft, link, new, reference, named)
    else:
        link.guess("reference", _names(pairing.reference), f"form {reference.form}, for want of an anchor")
        link.guess("design", "random-groups", "wrong unless forms were given out at random")
        link.unconfirmed["design"] = _why_no_anchor(new, linked)
    draft.links.append(link)
    return link


def _names(side: list[DataFile]) -> str | list[str]:
    return [one.name for one in side] if side[1:] else side[0].name


def _size(side: list[DataFile]) -> int:
    return sum(one.profile.n for one in side)


def _anchor_parts(pairing: Pairing) -> set[str]:
    if pairing.column:
        return {fold(pairing.column)}
    return pairing.new[0].item_max.keys() & pairing.reference[0].item_max.keys() if pairing.merit else set()


def _column(file: DataFile, header: str) -> Array | None:
    return next((scores for other, scores in file.profile.others.items() if fold(other) == fold(header)), None)


def _scores(side: list[DataFile], header: str) -> Array:
    return np.concatenate([scores for one in side if (scores := _column(one, header)) is not None])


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


def _by_column(draft: DraftPlan, link: PlanTable, pairing: Pairing, files: list[DataFile]) -> None:
    column = pairing.column
    name = _column_anchor(draft, column, pairing.new + pairing.reference, files)
    link.guess("anchor", name, "both files have this column; it must score the same items in both")
    if _may_be_subscore(pairing, files):
        link.unconfirmed["anchor"] = f"both files have a column '{column}', whose name does not say that it is one"


def _may_be_subscore(pairing: Pairing, files: list[DataFile]) -> bool:
    """A subscore is in every file, and is not named for two forms."""
    column, new, reference = fold(pairing.column), pairing.new[0].form, pairing.reference[0].form
    for_pair = re.sub(r"\W", "", column) in (fold(new + reference), fold(reference + new))
    everywhere = all(column in map(fold, one.profile.others) for one in files if one.profile.others)
    return everywhere and not (for_pair or _says_anchor(column))


def _by_items(
    draft: DraftPlan, link: PlanTable, new: DataFile, reference: DataFile, named: dict[frozenset[str], str]
) -> None:
    """`named` has the anchors drafted so far, by their items, so that the same items are one anchor."""
    shared = frozenset(new.item_max.keys() & reference.item_max.keys())
    if shared not in named:
        named[shared] = _item_anchor(draft, round(sum(new.item_max[key] for key in shared), 9), new, reference)
    link.keys["anchor"] = named[shared]
    ours, theirs = new.key, reference.key
    if ours and theirs and (differing := sum(ours.key[key].key != theirs.key[key].key for key in shared)):
        link.unconfirmed["anchor"] = f"{differing} of the items of one name have different keys"


def _correlation(side: list[DataFile], header: str) -> float:
    """A column's correlation with the total; 0 for one that is the total over again, such as a percentage."""
    total, weights = (
        np.concatenate([one.profile.total for one in side]),
        np.concatenate([one.profile.weights for one in side]),
    )
    scores = _scores(side, header)
    known = np.isfinite(total) & np.isfinite(scores) & (weights > 0)
    if known.sum() < 3:
        return 0.0
    (a, cross), (_, b) = np.cov(total[known], scores[known], aweights=weights[known], ddof=0)
    return float(r) if a * b > 0 and (r := cross / np.sqrt(a * b)) < 0.999 else 0.0


def _item_anchor(draft: DraftPlan, size: float, new: DataFile, reference: DataFile) -> str:
    name = f"{reference.form}+{new.form}"
    entry = draft.anchors[name] = PlanTable({"internal": True})
    entry.guess("max", size, "items of one name in both forms are taken to be the same item")
    if steps := [step for side in (new, reference) if (step := draft.forms[side.form].keys.get("step", 1)) != 1]:
        entry.keys["step"] = min(steps)
    return name


def _column_anchor(draft: DraftPlan, header: str, pooled: list[DataFile], files: list[DataFile]) -> str:
    name = next((name for name in draft.anchors if fold(name) == fold(header)), header)
    columns = {file: scores for file in files if (scores := _column(file, name)) is not None}
    if name not in draft.anchors:
        entry = draft.anchors[name] = guessed_scale(list(columns.values()))
        above = any(((scores > one.profile.total) & (one.profile.weights > 0)).any() for one, scores in columns.items())
        reason = "some anchor scores exceed the total" if above else "true if its items count toward the total"
        entry.guess("internal", not above, reason)
    anchor = draft.anchors[name].keys
    for side in pooled:
        rest = (side.profile.total - columns[side])[side.profile.weights > 0]
        needed = float(rest[np.isfinite(rest)].max(initial=0)) + anchor["max"]
        needed = round(needed, 9)
        if anchor["internal"] and needed > draft.forms[side.form].keys["max"]:
            draft.forms[side.form].guess("max", needed, "the least that fits the scores; give the highest possible")
        if (np.isnan(columns[side]) & ~np.isnan(side.profile.total)).any():
            exclude_blank(draft.administrations[side.name], name, f"no {name}")
    return name


def choose_method(link: PlanTable, n: int, on_shrunk: bool) -> None:
    limits, chained = Limits(), "chained-" * ("anchor" in link.keys)
    if n < limits.linear_n:
        link.keys |= {"method": "circle-arc", "shrink": "hierarchical"}
        reason = "too few to stand alone, so the link borrows from earlier links"
    elif on_shrunk:
        link.keys |= {"method": f"{chained}linear", "shrink": "hierarchical"}
        reason = "shrunk together with the link behind it, so that their errors still cancel"
    elif n < limits.equipercentile_n:
        link.keys["method"], reason = f"{chained}linear", "enough for a line, too few for a curve"
    else:
        link.keys |= {"method": f"{chained}equipercentile", "presmooth": {"degree": 4}}
        reason = "enough for a smoothed curve"
    link.notes["method"] = f"the smaller group has {n:,} examinees: {reason}"
