"""Forms, from what the plan writes and from their item lists."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from equichain.arrivals.file_patterns import FilePattern, NotPlaced
from equichain.arrivals.remembered import Remembered
from equichain.errors import DataError, PlanError
from equichain.readers.item_lists import ItemSet, corrected, listed, said_unscored
from equichain.readers.source_files import file_bytes
from equichain.schemas.forms import Form, ItemSource
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import FormItems, item_file
from equichain.schemas.written_plan import WrittenForm, WrittenPlan

Entry = dict[str, Any]
"""A part of a plan, as its keys and values."""


class Forms:
    """Works out each form when it is first asked for. `entries` has those forms, and `items` their scoring.

    A form whose scoring changes from a date has an *edition* for each change: a form of its own, such as
    `B from 2026-05-01`, with its own table.
    """

    def __init__(self, written: WrittenPlan, folder: Path, remembered: Remembered) -> None:
        self.written, self.folder, self.remembered = written, folder, remembered
        self.entries: dict[str, Entry] = {}
        self.items: dict[str, ItemSet] = {}
        self._lists: dict[str, ItemSet] = {}

    def spelled(self, name: str) -> str:
        """A form's name as the plan, the last run or its item list has it, for a name in another case."""
        return name if name in self.written.forms else self._spellings.get(fold(name), name)

    def is_known(self, name: str) -> bool:
        name = self.spelled(name)
        return name in self.written.forms or name in self.entries or self._has_key(name)

    def on(self, name: str, date: datetime.date) -> str:
        """The form, or its edition that is in force on a date. Raises `NotPlaced` if it cannot be worked out."""
        self.add(name)
        changes = self.written.forms[name].changes if name in self.written.forms else ()
        if not (since := max((change.since for change in changes if change.since <= date), default=None)):
            return name
        if (edition := f"{name} from {since}") not in self.entries:
            self._add(edition, name, since)
        return edition

    def add(self, name: str) -> None:
        if name not in self.entries:
            self._add(name, name, None)

    def printed(self, name: str) -> str:
        """The form of which this is an edition, or else the form itself."""
        return str(self.entries[name].get("edition_of", name))

    def listed(self, items: ItemSource) -> ItemSet:
        """An item list, without the plan's corrections. Each is read once."""
        if (key := repr(items)) not in self._lists:
            self._lists[key] = listed(items, {file: file_bytes(self.folder, file) for file in _files(items)})
        return self._lists[key]

    def _add(self, name: str, printed: str, since: datetime.date | None) -> None:
        given = self.written.forms.get(printed) or WrittenForm()
        entry: Entry = given.model_dump(exclude_unset=True, exclude={"dropped", "changes"})
        if since:
            entry = {key: entry[key] for key in entry if key not in ("conversion", "average")}
            entry |= {"edition_of": printed, "since": since}
        items, before = given.items or self._key(printed), self.remembered.forms.get(name)
        if items is None or not all((self.folder / file).is_file() for file in _files(items)):
            if before and before.items and name in self.remembered.signed_links:
                kept = {"max", "min", "items", "unscored", "rekey"}
                self.entries[name] = before.model_dump(exclude_unset=True, include=kept) | entry | _ends(before)
            elif given.max is not None and not (given.dropped or since or (given.pre_equated and items)):
                self.entries[name] = entry
            else:
                raise NotPlaced(
                    f"form {printed} has no key: there is no item list at {item_file(items)}. Put it there, or "
                    "correct the form's name."
                    if items
                    else f"form {printed} has neither items nor a max. List it under [forms], or use `equichain add`."
                )
            return
        try:
            self.items[name], scoring = self._scoring(printed, given, items, since)
        except DataError as error:
            raise NotPlaced(f"the item list of form {printed} cannot be read. {error}") from None
        self.entries[name] = entry | scoring

    def _scoring(
        self, printed: str, given: WrittenForm, items: ItemSource, since: datetime.date | None
    ) -> tuple[ItemSet, Entry]:
        changes = sorted((each for each in given.changes if since and each.since <= since), key=lambda c: c.since)
        dropped = (*given.dropped, *(item for change in changes for item in change.dropped))
        rekeys = {
            fold(item): (item, key) for each in (given.rekey, *(c.rekey for c in changes)) for item, key in each.items()
        }
        pretest = self._marked_unscored(given, items, dropped)
        unscored = tuple({fold(item): item for item in (*given.unscored, *pretest, *dropped)}.values())
        corrections: Entry = {"item_max": given.item_max, "unscored": unscored, "rekey": dict(rekeys.values())}
        form = FormItems(form=printed, items=items, **corrections)
        scoring = corrected(self.listed(items), form)
        if not (scored := [item for item in scoring.values() if item.scored]):
            raise PlanError(f"forms.{printed}: has no scored item. Keep some.")
        lost = [scoring[key] for key in set(map(fold, dropped)) - set(map(fold, (*given.unscored, *pretest)))]
        entry: Entry = {"items": items} | {key: value for key, value in corrections.items() if value}
        for end, stated in (("max", given.max), ("min", given.min)):
            summed, less = (sum(getattr(item, end) for item in part) for part in (scored, lost))
            entry[end] = round(summed if stated is None else stated - less, 9)
        return scoring, entry

    def _marked_unscored(self, given: WrittenForm, items: ItemSource, dropped: tuple[str, ...]) -> tuple[str, ...]:
        """The items that the list marks as not counting, for a form that arrives or has its own table."""
        marked = tuple(item.name for item in self.listed(items).values() if said_unscored(item))
        if not given.items:
            return marked
        if not (self.written.arrivals and given.has_own_table):
            return ()
        return tuple(item for item in marked if fold(item) not in map(fold, dropped))

    def _key(self, name: str) -> str | None:
        """Where `[arrivals]` expects the form's item list, unless the plan gives a max and no list has come."""
        if not (pattern := self.written.arrivals and self.written.arrivals.items):
            return None
        given = self.written.forms.get(name)
        totals_only = given and given.max and not given.pre_equated and not self._has_key(name)
        return None if totals_only else self._key_file(pattern, name)

    def _has_key(self, name: str) -> bool:
        pattern = self.written.arrivals and self.written.arrivals.items
        return bool(pattern and (self.folder / self._key_file(pattern, name)).is_file())

    def _key_file(self, pattern: str, name: str) -> str:
        """The pattern with the form's name or, failing that, the one file that differs from it only in case."""
        if (self.folder / (expected := pattern.replace("{form}", name))).is_file():
            return expected
        alike = [file for file in self._key_files if file.casefold() == expected.casefold()]
        return alike[0] if len(alike) == 1 else expected

    @cached_property
    def _key_files(self) -> Mapping[str, str]:
        """Each file that fits `arrivals.items`, and its form."""
        if not (text := self.written.arrivals and self.written.arrivals.items):
            return {}
        pattern = FilePattern(text)
        return {file: form for file in pattern.candidates(self.folder) if (form := pattern.form_in(file))}

    @cached_property
    def _spellings(self) -> Mapping[str, str]:
        keyed = Counter(map(fold, self._key_files.values()))
        of_keys = (name for name in self._key_files.values() if keyed[fold(name)] == 1)
        return {fold(name): name for name in (*of_keys, *self.remembered.forms, *self.written.forms, self.written.base)}


def _files(items: ItemSource) -> Iterator[str]:
    return filter(None, [item_file(items)])


def _ends(form: Form) -> Entry:
    return {"max": form.max, "min": form.min}
