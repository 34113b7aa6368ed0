"""Guessing a program's forms and administrations from profiles of its files."""

import datetime
from collections import Counter
from collections.abc import Sequence

import numpy as np

from equichain.errors import DataError
from equichain.readers.item_lists import said_unscored
from equichain.scaffold.concise import list_items, share_reading, split_by_form_column
from equichain.scaffold.draft_keys import key_for, points_seen, worth
from equichain.scaffold.draft_links import add_links, by_form
from equichain.scaffold.entries import (
    MOST_IN_A_SHORT_PLAN,
    DataFile,
    DraftPlan,
    PlanTable,
    exclude_blank,
    guessed_scale,
)
from equichain.scaffold.file_names import form_code, positional
from equichain.scaffold.file_profile import FEWEST_ITEMS, FileProfile
from equichain.scaffold.headers import names_a_version
from equichain.scaffold.lengths import share_lengths
from equichain.scaffold.single_group import link_single_group, two_forms
from equichain.scaffold.steps import guessed_step
from equichain.schemas.reading import SAMPLING_COLUMNS, fold


def draft_plan(profiles: Sequence[FileProfile], list_name: str) -> DraftPlan:
    """`list_name` is the name for an item list beside the plan, should it need one."""
    lists = [one for one in profiles if one.layout == "item list"]
    files = _data_files([one for one in profiles if one.layout not in ("item list", "table")], lists)
    draft = DraftPlan(files[0].form)
    keys = [file.key.file for file in files if file.key]
    sizing = [one for one in lists if not any(item.key for item in one.key.values())]
    scored = {key for file in files if not file.key for key in file.item_max}
    spare = [one for one in lists if one.file not in keys and not (one in sizing and scored & one.key.keys())]
    draft.unused = list(dict.fromkeys(one.file for one in profiles if one.layout == "table" or one in spare))
    for place, file in enumerate(files):
        draft.administrations[file.name] = drafted_administration(file, place, files)
        if file.form not in draft.forms:
            draft.forms[file.form] = drafted_form([other for other in files if other.form == file.form])
    if len(files) == 1 and (pair := two_forms(files[0])):
        files, draft.base, draft.forms = pair, pair[0].form, {one.form: drafted_form([one]) for one in pair}
        link_single_group(draft, *pair)
    else:
        add_links(draft, files)
        share_lengths(draft, files)
    if draft.long:
        split_by_form_column(draft, files)
    share_reading(draft)
    list_items(draft, files, list_name)
    return draft


def _data_files(data: list[FileProfile], lists: list[FileProfile]) -> list[DataFile]:
    if not data:
        raise DataError("None of these files holds examinees' scores. Name the data files too.")
    if all(one.date for one in data):
        data = sorted(data, key=lambda one: one.date or datetime.date.min)
    stems = Counter(one.name for one in data)
    files = [DataFile(one.name if stems[one.name] == 1 else one.place, one) for one in data]
    for file in files:
        file.key = key_for(file.profile, lists, may_copy=True)
    size_items(files, lists)
    _name_forms(files)
    if len(files) > MOST_IN_A_SHORT_PLAN and len({file.form for file in files}) == len(files):
        for file in files if all(one.part for one in data) else ():
            file.name = file.form
    return files


def size_items(files: list[DataFile], lists: list[FileProfile]) -> None:
    """Give each file the top score of each of its items. Those that its key says are unscored are left out."""
    maxima: dict[str, float] = {}
    for name, scores in (item for one in files for item in one.profile.items.items()):
        maxima[fold(name)] = max(maxima.get(fold(name), 1), float(scores.max(initial=1)))
    for key, item in (item for one in lists for item in one.key.items()):
        maxima[key] = max(maxima.get(key, item.max), item.max)
    for file in files:
        for key, top in points_seen(file.profile, file.key).items() if file.key else ():
            if file.key and file.key.key[key].max == 1:  # The key gives no max.
                maxima[key] = max(maxima.get(key, 1), top)
    for file in files:
        keyed = [key for key, item in file.key.key.items() if not said_unscored(item)] if file.key else []
        file.item_max = {key: maxima.get(key, 1) for key in keyed or map(fold, file.profile.items)}
        if file.key:  # Another form's Q5 may be worth more.
            file.item_max |= {key: top for key, top in worth(file.key).items() if key in keyed}


def _name_forms(files: list[DataFile]) -> None:
    """Files with the same items and key are one form, unless they name different forms."""
    forms: dict[frozenset[object], dict[str | None, str]] = {}
    taken: set[str] = set()
    codes = {file: code for file in files if not (file.label or file.item_max) and (code := form_code(file.name))}
    if len(codes) > len(set(codes.values())) > 1:
        for file, code in codes.items():
            file.code = code
    for file in files:
        file.form = file.label or file.code or file.name
        if file.item_max:
            content = frozenset((key, file.key and file.key.key[key].key) for key in file.item_max)
            alike = forms.setdefault(content, {})
            if file.label not in alike:
                fresh = file.name if file.form in taken else file.form
                alike[file.label] = fresh if file.label else next(iter(alike.values()), fresh)
            file.form = alike[file.label]
            taken.add(file.form)
    _name_by_code(files)


def _name_by_code(files: list[DataFile]) -> None:
    """Rename form B_2025-04-12 as B, if all of its files are named with that code and no other form's file is."""
    forms = by_form(files)
    codes = {form: {form_code(file.name) for file in own} for form, own in forms.items()}
    uses = Counter(fold(code) for form in forms for code in {form, *codes[form]} if code)
    for form, own in forms.items():
        code = None if any(file.label for file in own) else form_code(form)
        if code and codes[form] == {code} and uses[fold(code)] == 1:
            for file in own:
                file.form = code


def drafted_administration(file: DataFile, place: int, files: list[DataFile]) -> PlanTable:
    one = file.profile
    entry = PlanTable({"file": one.file, **({"sheet": one.sheet} if one.sheet else {}), "form": file.form})
    if file.form != one.form:
        reason = "files whose items have the same names are one form" if file.item_max else "from the file's name"
        entry.guess("form", file.form, reason)
    if all(other.profile.date for other in files):
        entry.guess("date", one.date, "from the file's name or its date column")
    else:
        date = datetime.date(2000, 1, 1) + datetime.timedelta(place)
        entry.guess("date", date, "made up, in the order of the files; it decides the priors and dated cuts")
    for key, value in one.shape.items():
        entry.guess(key, value, "the file has no header")
    if columns := {name: cell for name, cell in one.columns.items() if fold(cell) != name or name in SAMPLING_COLUMNS}:
        entry.guess("columns", columns, "from the headers" + ("; examinees are weighted" * ("weight" in columns)))
    if one.layout == "responses" and one.items:
        entry.keys["layout"] = "responses"
    if one.layout == "totals" and one.names_people:  # otherwise, reading must be free to refuse a table
        entry.keys["layout"], entry.notes["layout"] = "totals", "a row is one examinee"
    if one.part:
        entry.keys["exclude"] = [{"reason": "other forms", "column": one.form_column, "other_than": one.form}]
    if one.exclude:
        entry.guess("exclude", [*entry.keys.get("exclude", []), *one.exclude], "these rows are left out")
    if one.missing:
        entry.guess("missing", sorted(one.missing), "these stand far from the other scores")
    if one.blanks:
        entry.guess("blank", "zero", 'a blank item is wrong; "exclude" would leave the examinee out')
    if one.blanks or np.isnan(one.total).any():
        exclude_blank(entry, "total", "no-shows")
    return entry


def drafted_form(own: list[DataFile]) -> PlanTable:
    first = own[0]
    stated = max(file.profile.stated_max or 0 for file in own)
    entry = _itemized_form(own) if first.item_max else guessed_scale([file.profile.total for file in own], stated)
    for file in own:
        entry.unconfirmed |= {guess: f"in {file.name}, {found}" for guess, found in file.profile.doubts.items()}
    if len(own) > 1 and not first.key and positional(first.item_max) and not all(file.label for file in own):
        entry.unconfirmed["same-form"] = f"{first.name} and {own[1].name} number their items alike"
    if len(own) > 1 and any(file.profile.part and names_a_version(file.profile.form_column) for file in own):
        entry.unconfirmed["same-form"] = f"{first.name} and {own[1].name} have only a version in common"
    if len(own) > 1 and first.code:
        entry.unconfirmed["same-form"] = f"{first.name} and {own[1].name} have only '{first.code}' to name their form"
    return entry


def _itemized_form(own: list[DataFile]) -> PlanTable:
    first = own[0]
    entry = PlanTable({"max": round(sum(first.item_max.values()), 9)})
    if first.key:
        chosen = {"file": first.key.file, "where": {first.key.form_column: first.key.form}}
        entry.guess("items", chosen if first.key.part else first.key.file, "the key whose name is most like the data's")
        listed = first.key.key
        if maxima := {listed[key].name: top for key, top in first.item_max.items() if top != listed[key].max}:
            entry.guess("item_max", maxima, "the key's points, or else the highest score seen")
        seen = [scores for file in own for name, scores in file.profile.points.items() if fold(name) in listed]
        if seen and (step := guessed_step(seen, 0)) != 1 and 1 / step % 1 == 0:
            entry.guess("step", step, "from the item scores")
        if unscored := [item.name for key, item in first.key.key.items() if key not in first.item_max]:
            entry.guess("unscored", unscored, "as the key says")
        return entry
    if (step := guessed_step([scores for file in own for scores in file.profile.items.values()], 0)) != 1:
        entry.guess("step", step, "from the item scores")
    entry.guess("items", list(first.profile.items), "every item counts; move pilot items to unscored = […]")
    if maxima := {name: first.item_max[fold(name)] for name in first.profile.items if first.item_max[fold(name)] != 1}:
        entry.guess("item_max", maxima, "from the item list, or the highest score seen")
    if found := _doubt_about_points(own):
        entry.unconfirmed["items"] = found
    return entry


def _doubt_about_points(own: list[DataFile]) -> str | None:
    """What suggests that columns taken for points hold answers, codes or something else, if anything does."""
    seen: dict[str, set[float]] = {}
    for name, scores in (item for file in own for item in file.profile.items.items()):
        seen.setdefault(name, set()).update(scores.tolist())
    if not any(0 in scores for scores in seen.values()):
        return "nobody has 0 on any item, so these may be answers that need a key"
    alike = [name for name, points in seen.items() if len(points) == 1 and points != {1}]
    if len(alike) >= FEWEST_ITEMS and own[0].profile.n >= 30:
        return (
            f"everyone has the same score on '{alike[0]}' and {len(alike) - 1} more, so those may not have been asked"
        )
    for name, points in seen.items():
        if {0, 1} <= points and max(points) > 4 and not any(1 < score < 5 for score in points):
            return f"'{name}' has a score of {max(points):g} but none from 2 to 4, so that may be a code"
        if 0 not in points and len(points) > 1 and own[0].profile.n >= 30:
            return f"nobody has 0 on '{name}', so it may hold a code and not points"
    return None
