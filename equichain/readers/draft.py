"""Guessing a program's forms, anchors and links from surveys of its files."""

import datetime
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from equichain.equating.samples import Array
from equichain.errors import DataError
from equichain.readers.survey import FEWEST_ITEMS, Survey
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold

STEPS = (1, 0.5, 0.25, 0.2, 0.1, 0.05)


@dataclass(eq=False)
class Entry:
    """One table of the plan, with the reason for each key that is a guess and a note for any other."""

    keys: dict[str, Any]
    guesses: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    def guess(self, key: str, value: Any, reason: str) -> None:
        self.keys[key], self.guesses[key] = value, reason


@dataclass(eq=False)
class Sitting:
    """A data file as an administration. `worth` is the top score of each of its items, by folded name."""

    name: str
    survey: Survey
    form: str = ""
    key: Survey | None = None
    worth: dict[str, float] = field(default_factory=dict)


@dataclass(eq=False)
class Draft:
    base: str
    forms: dict[str, Entry] = field(default_factory=dict)
    anchors: dict[str, Entry] = field(default_factory=dict)
    administrations: dict[str, Entry] = field(default_factory=dict)
    links: list[Entry] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)


def draft_plan(surveys: Sequence[Survey]) -> Draft:
    lists = [one for one in surveys if one.layout == "item list"]
    sittings = _sittings([one for one in surveys if one.layout not in ("item list", "table")], lists)
    draft = Draft(sittings[0].form)
    keys = [sitting.key for sitting in sittings]
    scored_items = any(sitting.survey.layout in ("items", "long") for sitting in sittings)
    spare = [one for one in lists if one not in keys and not scored_items]
    draft.unused = [one.file for one in surveys if one.layout == "table" or one in spare]
    for place, sitting in enumerate(sittings):
        draft.administrations[sitting.name] = _administration(sitting, place, sittings)
        if sitting.form not in draft.forms:
            draft.forms[sitting.form] = _form([other for other in sittings if other.form == sitting.form], sittings)
    _link(draft, sittings)
    return draft


def _sittings(data: list[Survey], lists: list[Survey]) -> list[Sitting]:
    if not data:
        raise DataError("None of these files holds examinees' scores. Name the data files too.")
    if all(one.date for one in data):
        data = sorted(data, key=lambda one: one.date or datetime.date.min)
    stems = Counter(one.name for one in data)
    sittings = [Sitting(one.name if stems[one.name] == 1 else one.file, one) for one in data]
    tops: dict[str, float] = {}
    for name, scores in (item for one in data for item in one.items.items()):
        tops[fold(name)] = max(tops.get(fold(name), 1), float(scores.max(initial=1)))
    for key, item in (item for one in lists for item in one.key.items()):
        tops[key] = max(tops.get(key, item.max), item.max)
    forms: dict[frozenset[str], str] = {}
    for sitting in sittings:
        one = sitting.survey
        if one.layout == "responses":
            sitting.key = _key(one, lists)
        sitting.worth = {key: tops[key] for key in (sitting.key.key if sitting.key else map(fold, one.items))}
        sitting.form = one.form or sitting.name
        if sitting.worth:
            sitting.form = forms.setdefault(frozenset(sitting.worth), sitting.form)
    return sittings


def _key(data: Survey, lists: list[Survey]) -> Survey:
    """The key that fits the answers and whose name is most like the data file's."""
    names = set(map(fold, data.items))
    keys = [one for one in lists if all(item.key for item in one.key.values())]
    keys = [one for one in keys if len(one.key) == data.string_length or one.key.keys() <= names]
    likeness = [SequenceMatcher(None, fold(f"{data.file} {data.form or ''}"), fold(one.file)).ratio() for one in keys]
    if not keys or likeness.count(max(likeness)) > 1:
        raise DataError(
            f"{data.file}: holds answers, and {'several keys fit' if keys else 'no key fits'} them. Give a file with "
            f"columns item and key, and a row for each item, named like it: {data.name}-key.csv."
        )
    return keys[likeness.index(max(likeness))]


def _administration(sitting: Sitting, place: int, sittings: list[Sitting]) -> Entry:
    one = sitting.survey
    entry = Entry({"file": one.file, "form": sitting.form})
    if sitting.form != one.form:
        reason = "files whose items have the same names are one form" if sitting.worth else "a form for each file"
        entry.guess("form", sitting.form, reason)
    if all(other.survey.date for other in sittings):
        entry.guess("date", one.date, "from the file's name or its date column")
    else:
        date = datetime.date(2000, 1, 1) + datetime.timedelta(place)
        entry.guess("date", date, "made up, in the order in which the files were named")
    if columns := {name: header for name, header in one.columns.items() if fold(header) != name}:
        entry.guess("columns", columns, "from the headers")
    if one.layout == "responses" and one.items:
        entry.keys["layout"] = "responses"
    if one.layout == "totals" and "count" not in one.columns:
        entry.keys["layout"], entry.notes["layout"] = "totals", "a row is one examinee"
    if one.missing:
        entry.guess("missing", sorted(one.missing), "these stand far from the other item scores")
    if one.blanks:
        entry.guess("blank", "zero", 'a blank item is wrong; "exclude" would leave the examinee out')
    if one.blanks or np.isnan(one.total).any():
        _exclude_blank(entry, "total", "no-shows")
    return entry


def _exclude_blank(entry: Entry, column: str, reason: str) -> None:
    rules = [*entry.keys.get("exclude", []), {"reason": reason, "column": column, "blank": True}]
    entry.guess("exclude", rules, "examinees with no score there are left out")


def _form(own: list[Sitting], everyone: list[Sitting]) -> Entry:
    first = own[0]
    if not first.worth:
        entry = _scale([sitting.survey.total for sitting in own])
        longest = _scale([sitting.survey.total for sitting in everyone]).keys["max"]
        if 0.85 * longest <= entry.keys["max"] < longest and longest % entry.keys.get("step", 1) == 0:
            entry.guess("max", longest, "the highest total in any file; give the highest possible")
        return entry
    entry = Entry({"max": sum(first.worth.values())})
    if first.key:
        entry.guess("items", first.key.file, "the key whose name is most like the data file's")
        return entry
    if (step := _step([scores for sitting in own for scores in sitting.survey.items.values()], 0)) != 1:
        entry.guess("step", step, "from the item scores")
    entry.guess("items", list(first.survey.items), "every item counts; move pilot items to unscored = […]")
    if tops := {name: first.worth[fold(name)] for name in first.survey.items if first.worth[fold(name)] != 1}:
        entry.guess("item_max", tops, "from the item list, or the highest score seen")
    return entry


def _scale(columns: list[Array]) -> Entry:
    step = _step(columns, strays=1)
    scores = np.concatenate([column[np.isfinite(column)] for column in columns])
    entry = Entry({})
    entry.guess("max", round(np.ceil(scores.max() / step) * step, 6), "the highest seen; give the highest possible")
    if scores.min() < 0:
        entry.guess("min", round(np.floor(scores.min() / step) * step, 6), "the lowest seen; give the lowest possible")
    if step != 1:
        entry.guess("step", step, "from the scores")
    return entry


def _step(columns: list[Array], strays: int) -> float:
    """The coarsest step that fits, overlooking each column's last `strays` rows, which may hold means."""
    body = np.concatenate([column[: len(column) - strays] for column in columns])
    ends = np.concatenate([column[len(column) - strays :] for column in columns])
    fits = (step for step in STEPS if _on_grid(body, step))
    step = next(fits, 1)
    return 0.5 if step == 1 and not _on_grid(ends, 1) and _on_grid(ends, 0.5) else step


def _on_grid(scores: Array, step: float) -> bool:
    steps = scores[np.isfinite(scores)] / step
    return bool(np.allclose(steps, np.rint(steps), rtol=0, atol=1e-6))


def _link(draft: Draft, sittings: list[Sitting]) -> None:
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
        entry = draft.anchors[name] = _scale(list(columns.values()))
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
            _exclude_blank(draft.administrations[side.name], name, f"no {name}")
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
