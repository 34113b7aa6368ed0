"""Guessing a program's forms and administrations from surveys of its files."""

import datetime
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from equichain.errors import DataError
from equichain.readers.drafting.entries import Draft, Entry, Sitting, exclude_blank, guessed_scale, guessed_step
from equichain.readers.drafting.links import add_links
from equichain.readers.drafting.names import named_form
from equichain.readers.drafting.survey import Survey
from equichain.schemas.reading import fold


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
    add_links(draft, sittings)
    return draft


def _sittings(data: list[Survey], lists: list[Survey]) -> list[Sitting]:
    if not data:
        raise DataError("None of these files holds examinees' scores. Name the data files too.")
    if all(one.date for one in data):
        data = sorted(data, key=lambda one: one.date or datetime.date.min)
    stems = Counter(one.name for one in data)
    sittings = [Sitting(one.name if stems[one.name] == 1 else one.place, one) for one in data]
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
        sitting.form = (one.form or "").removeprefix("Form ") or named_form(one.name) or sitting.name
        if sitting.worth:
            name = sitting.name if sitting.form in forms.values() else sitting.form
            sitting.form = forms.setdefault(frozenset(sitting.worth), name)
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
    entry = Entry({"file": one.file, **({"sheet": one.sheet} if one.sheet else {}), "form": sitting.form})
    if sitting.form != one.form:
        reason = "files whose items have the same names are one form" if sitting.worth else "from the file's name"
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
    if one.part:
        rule = {"reason": "other forms", "column": "form", "other_than": one.form}
        entry.guess("exclude", [rule], "the file's form column names several forms")
    if one.missing:
        entry.guess("missing", sorted(one.missing), "these stand far from the other scores")
    if one.blanks:
        entry.guess("blank", "zero", 'a blank item is wrong; "exclude" would leave the examinee out')
    if one.blanks or np.isnan(one.total).any():
        exclude_blank(entry, "total", "no-shows")
    return entry


def _form(own: list[Sitting], everyone: list[Sitting]) -> Entry:
    first = own[0]
    if not first.worth:
        entry = guessed_scale([sitting.survey.total for sitting in own])
        longest = guessed_scale([sitting.survey.total for sitting in everyone]).keys["max"]
        if 0.85 * longest <= entry.keys["max"] < longest and longest % entry.keys.get("step", 1) == 0:
            entry.guess("max", longest, "the highest total in any file; give the highest possible")
        return entry
    entry = Entry({"max": sum(first.worth.values())})
    if first.key:
        entry.guess("items", first.key.file, "the key whose name is most like the data file's")
        return entry
    if (step := guessed_step([scores for sitting in own for scores in sitting.survey.items.values()], 0)) != 1:
        entry.guess("step", step, "from the item scores")
    entry.guess("items", list(first.survey.items), "every item counts; move pilot items to unscored = […]")
    if tops := {name: first.worth[fold(name)] for name in first.survey.items if first.worth[fold(name)] != 1}:
        entry.guess("item_max", tops, "from the item list, or the highest score seen")
    return entry
