"""Drafting the entries that `add` appends to a plan: administrations, and for a new form its anchor and link."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from equichain.arrivals.plan_loading import whole_plan
from equichain.errors import DataError, EquichainError
from equichain.readers.administration import check_rows, ingest
from equichain.readers.equating_samples import equating_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_files, source_spec
from equichain.scaffold.draft_forms import drafted_administration, drafted_form, size_items
from equichain.scaffold.draft_keys import key_for
from equichain.scaffold.draft_links import by_form
from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.link_to_plan import link_to_plan
from equichain.scaffold.placing import placed_date, placed_form
from equichain.scaffold.plan_appending import with_entries
from equichain.schemas.forms import MAX_SCORE_POINTS
from equichain.schemas.plan import Plan
from equichain.schemas.reading import SAMPLING_COLUMNS, fold


@dataclass(eq=False)
class Additions:
    """`draft` gathers the entries that read soundly when joined to the plan. `refused` says why any file has none."""

    given: Mapping[str, Any]
    """The plan's keys, as written."""
    plan: Plan
    """The plan with the entries drafted so far."""
    folder: Path
    draft: DraftPlan = field(default_factory=lambda: DraftPlan(""))
    refused: list[str] = field(default_factory=list)

    def add(self, profiles: Sequence[FileProfile], form: str | None, date: datetime.date | None) -> None:
        """Re-uses come first, and then new forms by date, so that each link can pool all that came before it."""
        lists = [one for one in profiles if one.layout == "item list"]
        files: list[DataFile] = []
        for one in profiles:
            if one.layout not in ("item list", "table"):
                self._attempt(partial(self._place, one, form, date, files))
        files.sort(key=lambda file: file.profile.date or datetime.date.min)
        new = by_form(file for file in files if file.form not in self.plan.forms)
        for file in files:
            if file.form not in new:
                self._attempt(partial(self._add_re_use, file))
        for own in new.values():
            if sound := [file for file in own if self._attempt(partial(self._try_alone, file, lists))]:
                self._attempt(partial(self._add_form, sound, lists), sound)
        used = {file.key.file for file in files if file.key}
        spare = (one.file for one in profiles if one.layout in ("item list", "table") and one.file not in used)
        self.draft.unused = list(dict.fromkeys(spare))

    def _attempt(self, step: Callable[[], None], files: Sequence[DataFile] = ()) -> bool:
        try:
            step()
        except EquichainError as error:
            names = ", ".join(file.profile.place for file in files)
            self.refused.append(f"{names}: form {files[0].form} cannot be linked. {error}" if files else str(error))
            return False
        return True

    def _place(self, one: FileProfile, form: str | None, date: datetime.date | None, files: list[DataFile]) -> None:
        taken = {*self.plan.administrations, *(file.name for file in files)}
        file = DataFile(one.name if one.name not in taken else one.place, one)
        if file.name in taken:
            raise DataError(f"{one.place}: the plan has an administration {file.name} already. Rename the file.")
        known = [*map(self.plan.printed, self.plan.forms), *(each.form for each in files)]
        file.form, guessed = placed_form(one, known, form)
        one.date = date or placed_date(one)
        file.entry = self._administration(file)
        if guessed:
            file.entry.guess("form", file.form, guessed)
        if date:
            del file.entry.guesses["date"]
        files.append(file)

    def _administration(self, file: DataFile) -> PlanTable:
        """As `init` would draft it, less what `[data]` settles, and with the rules that all the others have."""
        entry, data = drafted_administration(file, 0, [file]), self.plan.data
        entry.guesses.pop("form", None)
        one, shared = file.profile, data.model_dump(mode="json", exclude_unset=True)
        for key in {"layout", "sheet", "missing", "blank", "names", "positions"} & shared.keys() & entry.keys.keys():
            if key == "missing" and isinstance(data.missing, tuple):  # These are further codes.
                entry.keys[key] = [*data.missing, *entry.keys[key]]
            elif key in ("sheet", "missing", "blank") or entry.keys[key] == shared[key]:
                del entry.keys[key]
        if data.layout == "totals" and "count" in one.columns and len(set(one.total)) == len(one.total):
            entry.keys["layout"] = "frequencies"
        settled = {fold(name): fold(cell) for name, cell in data.columns.items()}
        own = entry.keys.get("columns", {}) | {name: cell for name, cell in one.columns.items() if name in settled}
        columns = {name: cell for name, cell in own.items() if settled.get(fold(name)) != fold(cell)}
        rules = entry.keys.get("exclude", [])
        if data.blank == "exclude" or any(rule.blank and fold(rule.column or "") == "total" for rule in data.exclude):
            rules = [rule for rule in rules if not rule.get("blank")]
        rules = [rule for rule in rules if rule not in self.given.get("data", {}).get("exclude", [])]
        entry.keys |= {"columns": columns, "exclude": rules}
        if usual := [rule for rule in self._shared_rules() if rule not in rules]:
            entry.guess("exclude", usual + rules, "as in every earlier administration")
        entry.keys = {key: value for key, value in entry.keys.items() if value}
        if data.names and not one.shape:
            entry.keys["names"], entry.notes["names"] = [], "this file has a header"
        return entry

    def _shared_rules(self) -> list[dict[str, Any]]:
        """The exclusions that every listed administration has, other than those of another form or a blank anchor."""
        first, *rest = [each.get("exclude", []) for each in self.given.get("administrations", {}).values()] or [[]]
        apart = {"", "form", *map(fold, self.plan.anchors)}
        return [rule for rule in first if fold(rule.get("column", "")) not in apart if all(rule in one for one in rest)]

    def _add_re_use(self, file: DataFile) -> None:
        if file.profile.without_key and not self.plan.forms[file.form].items:
            file.profile.drop_answers()
            file.entry.keys = self._administration(file).keys
        one = file.profile
        if (header := one.columns.get("weight")) and f"'{header}'" in one.doubts.get("columns", ""):
            # Nothing can hold a known form for this guess, so it is not made.
            one.columns = {name: cell for name, cell in one.columns.items() if name not in SAMPLING_COLUMNS}
            one.doubts["columns"] = f"'{header}' was not taken for a sampling weight; if it is one, name it in columns"
            file.entry.keys = self._administration(file).keys
        itemized = self.plan.forms[file.form].items and not self.plan.data.layout
        if itemized and file.entry.keys.get("layout") == "totals":
            del file.entry.keys["layout"]  # Its item columns are still to be read, if it has them.
        self._accept(DraftPlan("", administrations={file.name: file.entry}))
        if doubts := [found for guess, found in file.profile.doubts.items() if guess != "items"]:
            self.draft.doubts.append(f"{file.profile.place}: {' and '.join(doubts)}. Check its entry.")

    def _try_alone(self, file: DataFile, lists: list[FileProfile]) -> None:
        """Read a new form's file with no link, so that a fault in it does not stop the form's other files."""
        file.key = key_for(file.profile, lists)
        size_items([file], lists)
        file.entry.keys = self._administration(file).keys
        form = drafted_form([file]).keys | {"waits_for": "a link"}
        # Past the limit, reading names the row, which is most often a sum.
        form["max"] = min(form["max"], form.get("min", 0) + (MAX_SCORE_POINTS - 1) * form.get("step", 1))
        forms = self.plan.forms | {file.form: form}
        keys = {name: getattr(self.plan, name) for name in self.plan.model_fields_set}
        keys |= {"forms": forms, "administrations": self.plan.administrations | {file.name: file.entry.keys}}
        self._read(parse_plan(keys, f"{file.profile.place}: with its entry, the plan"), file.name)

    def _add_form(self, own: list[DataFile], lists: list[FileProfile]) -> None:
        size_items(own, lists)
        if differing := [file for file in own if file.item_max.keys() != own[0].item_max.keys()]:
            raise DataError(f"{own[0].name} and {differing[0].name} have different items. Give each its own --form.")
        entries = DraftPlan("", {own[0].form: drafted_form(own)})
        entries.administrations = {file.name: replace(file.entry, keys=dict(file.entry.keys)) for file in own}
        link_to_plan(entries, own, self.plan, self.folder)
        self._accept(entries)

    def _accept(self, entries: DraftPlan) -> None:
        """Keep the entries if the plan takes them, and every file that they read gives what they need."""
        keys = with_entries(with_entries(self.given, self.draft), entries)
        plan = whole_plan(keys, self.folder, f"{next(iter(entries.administrations))}: with its entry, the plan")
        read = (name for form in entries.forms for link in plan.links_of[form] for name in link.administrations)
        for name in dict.fromkeys([*entries.administrations, *read]):
            self._read(plan, name)
        self.plan = plan
        self.draft.forms |= entries.forms
        self.draft.anchors |= entries.anchors
        self.draft.administrations |= entries.administrations
        self.draft.links += entries.links

    def _read(self, plan: Plan, name: str) -> None:
        spec = source_spec(plan, name)
        check_rows(spec, ingested := ingest(spec, source_files(spec, self.folder, {})))
        equating_sample(spec, ingested)
