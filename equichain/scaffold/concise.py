"""Making a drafted plan short: what its administrations share is said once, and long item lists go in a file."""

import csv
import io
from typing import Any

from equichain.readers.item_lists import said_unscored
from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable
from equichain.schemas.reading import fold

_NO_SHOWS = {"reason": "no-shows", "column": "total", "blank": True}


def split_by_form_column(draft: DraftPlan, files: list[DataFile]) -> None:
    """Where a file's forms are named as its form column names them, they need no exclusions to tell them apart."""
    for file in files:
        sharing = [
            one for one in files if (one.profile.file, one.profile.sheet) == (file.profile.file, file.profile.sheet)
        ]
        if file.profile.part and all(one.form == one.label for one in sharing):
            keys = draft.administrations[file.name].keys
            keys["exclude"] = [rule for rule in keys["exclude"] if "other_than" not in rule]
            if fold(file.profile.form_column) != "form":
                keys["columns"] = keys.get("columns", {}) | {"form": file.profile.form_column}


def share_reading(draft: DraftPlan) -> None:
    """Move to `[data]` the reading keys that all administrations have, or that do no harm to those without them."""
    entries = list(draft.administrations.values())
    if len(entries) < 2:
        return
    for key in ("layout", "names", "positions", "columns", "missing", "blank", "exclude"):
        values = [entry.keys.get(key) for entry in entries]
        if not (shared := _shared(key, values)):
            continue
        draft.data.keys[key] = shared
        for entry in entries:
            own = entry.keys.get(key)
            for comments, into in ((entry.guesses, draft.data.guesses), (entry.notes, draft.data.notes)):
                if key in comments:
                    into.setdefault(key, comments[key])
            if own and key == "columns":
                entry.keys[key] = {name: header for name, header in own.items() if name not in shared}
            else:
                entry.keys[key] = [rule for rule in own or () if rule not in shared] if key == "exclude" else None
    for entry in entries:
        entry.keys = {key: value for key, value in entry.keys.items() if value}


def _shared(key: str, values: list[Any]) -> Any:
    if key == "columns":
        pairs = (values[0] or {}).items()
        return {name: header for name, header in pairs if all((one or {}).get(name) == header for one in values)}
    if key == "exclude":
        rules = [rule for rule in values[0] or () if all(rule in (one or ()) for one in values)]
        several = sum(_NO_SHOWS in (one or ()) for one in values) > 1
        return rules + [_NO_SHOWS] * (several and _NO_SHOWS not in rules)
    given = [value for value in values if value]
    enough = len(given) > 1 if key == "blank" else len(given) == len(values)
    return given[0] if enough and all(value == given[0] for value in given) else None


def list_items(draft: DraftPlan, files: list[DataFile], name: str) -> None:
    """Put in a file of this name the items that a long plan would list, and any key that was changed to fit."""
    rows: list[tuple[object, ...]] = []
    for form, entry in draft.forms.items():
        first = next(file for file in files if file.form == form)
        if first.key and first.key.copied:
            items = [(item.name, "|".join(item.key), item) for item in first.key.key.values()]
            rows += [
                (
                    form,
                    title,
                    key,
                    item.min,
                    item.max if said_unscored(item) else first.item_max[fold(title)],
                    item.passage,
                )
                for title, key, item in items
            ]
            reason = (
                f"keys copied from {first.key.file}, so correct them here; any other item's max is the highest seen"
            )
        elif draft.long and isinstance(entry.keys.get("items"), list):
            rows += [(form, title, "", 0, first.item_max[fold(title)], "") for title in entry.keys["items"]]
            reason = "every item counts, and its max is the highest seen; move pilot items to unscored = […]"
        else:
            continue
        _refer(entry, {"file": name, "where": {"form": form}}, reason)
    if rows:
        columns = zip(("form", "item", "key", "min", "max", "passage"), *rows, strict=True)
        table = zip(*(column for column in columns if any(column[1:])), strict=True)
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(table)
        draft.item_list = text.getvalue()


def _refer(entry: PlanTable, items: dict[str, Any], reason: str) -> None:
    entry.keys.pop("item_max", None)
    entry.guess("items", items, reason)
