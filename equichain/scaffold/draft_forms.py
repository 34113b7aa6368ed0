"""Guessing a program's forms and administrations from profiles of its files."""

import datetime
from collections import Counter
from collections.abc import Sequence

import numpy as np

from equichain.errors import DataError
from equichain.scaffold.draft_keys import key_for
from equichain.scaffold.draft_links import add_links
from equichain.scaffold.entries import DataFile, Draft, PlanTable, exclude_blank, guessed_scale, guessed_step
from equichain.scaffold.file_names import positional
from equichain.scaffold.lengths import share_lengths
from equichain.scaffold.profiles import FileProfile
from equichain.schemas.reading import fold


def draft_plan(profiles: Sequence[FileProfile]) -> Draft:
    lists = [one for one in profiles if one.layout == "item list"]
    sittings = _sittings([one for one in profiles if one.layout not in ("item list", "table")], lists)
    draft = Draft(sittings[0].form)
    keys = [sitting.key for sitting in sittings]
    sizing = [one for one in lists if not any(item.key for item in one.key.values())]
    scored = {key for sitting in sittings if not sitting.key for key in sitting.worth}
    spare = [one for one in lists if one not in keys and not (one in sizing and scored & one.key.keys())]
    draft.unused = [one.file for one in profiles if one.layout == "table" or one in spare]
    for place, sitting in enumerate(sittings):
        draft.administrations[sitting.name] = _administration(sitting, place, sittings)
        if sitting.form not in draft.forms:
            draft.forms[sitting.form] = _form([other for other in sittings if other.form == sitting.form])
    add_links(draft, sittings)
    share_lengths(draft, sittings)
    return draft


def _sittings(data: list[FileProfile], lists: list[FileProfile]) -> list[DataFile]:
    if not data:
        raise DataError("None of these files holds examinees' scores. Name the data files too.")
    if all(one.date for one in data):
        data = sorted(data, key=lambda one: one.date or datetime.date.min)
    stems = Counter(one.name for one in data)
    sittings = [DataFile(one.name if stems[one.name] == 1 else one.place, one) for one in data]
    for sitting in sittings:
        sitting.key = key_for(sitting.profile, lists)
    tops: dict[str, float] = {}
    for name, scores in (item for one in data for item in one.items.items()):
        tops[fold(name)] = max(tops.get(fold(name), 1), float(scores.max(initial=1)))
    for key, item in (item for one in lists for item in one.key.items()):
        tops[key] = max(tops.get(key, item.max), item.max)
    for sitting in sittings:
        sitting.worth = {
            key: tops[key] for key in (sitting.key.key if sitting.key else map(fold, sitting.profile.items))
        }
    _name_forms(sittings)
    return sittings


def _name_forms(sittings: list[DataFile]) -> None:
    """Files with the same items and key are one form, unless they name different forms."""
    forms: dict[frozenset[object], dict[str | None, str]] = {}
    taken: set[str] = set()
    for sitting in sittings:
        sitting.form = sitting.label or sitting.name
        if sitting.worth:
            content = frozenset((key, sitting.key and sitting.key.key[key].key) for key in sitting.worth)
            alike = forms.setdefault(content, {})
            if sitting.label not in alike:
                fresh = sitting.name if sitting.form in taken else sitting.form
                alike[sitting.label] = fresh if sitting.label else next(iter(alike.values()), fresh)
            sitting.form = alike[sitting.label]
            taken.add(sitting.form)


def _administration(sitting: DataFile, place: int, sittings: list[DataFile]) -> PlanTable:
    one = sitting.profile
    entry = PlanTable({"file": one.file, **({"sheet": one.sheet} if one.sheet else {}), "form": sitting.form})
    if sitting.form != one.form:
        reason = "files whose items have the same names are one form" if sitting.worth else "from the file's name"
        entry.guess("form", sitting.form, reason)
    if all(other.profile.date for other in sittings):
        entry.guess("date", one.date, "from the file's name or its date column")
    else:
        date = datetime.date(2000, 1, 1) + datetime.timedelta(place)
        entry.guess("date", date, "made up, in the order of the files; it decides the priors and dated cuts")
    if columns := {name: header for name, header in one.columns.items() if fold(header) != name}:
        entry.guess("columns", columns, "from the headers")
    if one.layout == "responses" and one.items:
        entry.keys["layout"] = "responses"
    if one.layout == "totals" and "id" in one.columns:  # with no ids, reading must be free to refuse a table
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


def _form(own: list[DataFile]) -> PlanTable:
    first = own[0]
    entry = _itemized_form(own) if first.worth else guessed_scale([sitting.profile.total for sitting in own])
    for sitting in own:
        entry.unconfirmed |= {guess: f"in {sitting.name}, {found}" for guess, found in sitting.profile.doubts.items()}
    if len(own) > 1 and not first.key and positional(first.worth) and not all(sitting.label for sitting in own):
        entry.unconfirmed["same-form"] = f"{first.name} and {own[1].name} number their items alike"
    return entry


def _itemized_form(own: list[DataFile]) -> PlanTable:
    first = own[0]
    entry = PlanTable({"max": sum(first.worth.values())})
    if first.key:
        entry.guess("items", first.key.file, "the key whose name is most like the data file's")
        return entry
    if (step := guessed_step([scores for sitting in own for scores in sitting.profile.items.values()], 0)) != 1:
        entry.guess("step", step, "from the item scores")
    entry.guess("items", list(first.profile.items), "every item counts; move pilot items to unscored = […]")
    if tops := {name: first.worth[fold(name)] for name in first.profile.items if first.worth[fold(name)] != 1}:
        entry.guess("item_max", tops, "from the item list, or the highest score seen")
    if found := _unlike_points(own):
        entry.unconfirmed["items"] = found
    return entry


def _unlike_points(own: list[DataFile]) -> str | None:
    """What suggests that columns taken for points hold answers, codes or something else, if anything does."""
    seen: dict[str, set[float]] = {}
    for name, scores in (item for sitting in own for item in sitting.profile.items.items()):
        seen.setdefault(name, set()).update(scores.tolist())
    if not any(0 in scores for scores in seen.values()):
        return "nobody has 0 on any item, so these may be answers that need a key"
    for name, points in seen.items():
        if {0, 1} <= points and max(points) > 4 and not any(1 < score < 5 for score in points):
            return f"'{name}' has a score of {max(points):g} but none from 2 to 4, so that may be a code"
        if 0 not in points and len(points) > 1 and own[0].profile.n >= 30:
            return f"nobody has 0 on '{name}', so it may hold a code and not points"
    return None
