"""A data file in any layout, as scored records with the reason for each one left out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.readers.booklets import own_rows
from equichain.readers.cells import Cells
from equichain.readers.counts import check_counts
from equichain.readers.examinee_records import Records, score_column
from equichain.readers.exclusions import first_reason
from equichain.readers.formats import WORKBOOK, frame_sheet, read_sheet
from equichain.readers.item_lists import FileContents, ItemScoring, item_scoring
from equichain.readers.item_scores import ItemScores, add_scores, item_column, read_item_scores
from equichain.readers.misplaced_rows import note_other_booklets
from equichain.readers.non_examinees import note_non_examinees
from equichain.readers.sheet import OPTIONAL, Sheet
from equichain.readers.unused_names import refuse_unused_names
from equichain.readers.value_labels import as_named, missing_values, named_values
from equichain.readers.workbooks import HIDDEN, UNCALCULATED
from equichain.schemas.faults import refuse
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import SourceSpec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class ScoredRecords:
    """A file's records with their scores, and who is excluded and why."""

    records: Records
    reasons: list[str]
    reason: Array
    """For each record, 0 if it is kept, or its place in `reasons` counted from 1."""
    item_scores: ItemScores | None
    doubtful_items: Array
    """The records with an impossible item score or answers that cannot be read, and those that are no examinee's."""
    doubtful_scores: Array
    """Those, and the records with a blank item that the plan refuses, or a total that is not their items' sum."""


def score_records(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None") -> ScoredRecords:
    refuse_unused_names(spec, sources)
    scoring = item_scoring(spec, spec.items, sources) if spec.items else None
    sheet, pretest = _split_off_pretest(own_rows(spec, _labelled(spec, _sheet(spec, sources, frame, scoring), scoring)))
    _check_headers(spec, sheet)
    layout = spec.reading.layout or _layout(sheet, scoring)
    scoring = None if layout in ("totals", "frequencies") else scoring
    sheet = _without_uncalculated(spec, sheet, scoring)
    item_scores = read_item_scores(spec, sheet, layout, scoring, pretest) if scoring else None
    records = item_scores.records if item_scores else Records(sheet, layout)
    doubtful_items = records.faulty()
    if item_scores:
        add_scores(spec, item_scores)
        note_other_booklets(spec, item_scores, partial(_read, spec, sources, frame), sources)
    records.count_mapped = spec.reading.maps("count")
    _add_given_scores(spec, records)
    check_counts(spec, records)
    note_non_examinees(records)
    _note_other_total(spec, records, scoring)
    doubtful_items[records.not_examinees], doubtful_scores = True, records.faulty()
    if sheet.hidden_rows:
        records.note_fault(np.isin(records.sheet.rows, sheet.hidden_rows), "", HIDDEN)
    reasons = [rule.reason for rule in spec.reading.exclude]
    reason = first_reason(records, spec.reading.exclude, spec.reading, sources)
    if spec.reading.blank == "exclude":
        reasons.append("blank items" if item_scores else "blank total")
        reason[(reason == 0) & np.isnan(records.scores["total"])] = len(reasons)
        for score in (score for score in spec.scores if not score.internal and score.needed_by is None):
            if (blank := (reason == 0) & np.isnan(records.scores[score.column])).any():
                reasons.append(f"blank {score.source}")
                reason[blank] = len(reasons)
    return ScoredRecords(records, reasons, reason, item_scores, doubtful_items, doubtful_scores)


def _sheet(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None", scoring: ItemScoring | None) -> Sheet:
    reading = spec.reading
    names = [score.source for score in spec.scores] + ["id", "count", "form", *spec.watched_anchors]
    names += spec.sampling
    names += [rule.column for rule in spec.exclusions if rule.column] + list(reading.subgroups)
    names += [column for expectation in reading.expect for column in expectation.columns]
    names += ["item", "score", "responses"] if scoring else []
    headers = {fold(name): header for name, header in reading.columns.items()}
    wanted = {name: headers.get(fold(name), name) for name in names}
    if scoring:
        wanted |= {item_column(key): headers.get(key, item.name) for key, item in scoring.used.items()}
        wanted |= {OPTIONAL + key: headers.get(key, item.name) for key, item in scoring.pretest.items()}
    mapped = set(map(fold, headers.values()))
    for name in ("id", "count", "form"):
        # A header that the plan gives to a score is not also an id, a count or a form.
        if name not in headers and name in mapped:
            del wanted[name]
    if not scoring or list(scoring.form) != [str(number + 1) for number in range(len(scoring.form))]:
        return _read(spec, sources, frame, wanted)
    # A row of numbered answers or of points would pass for a header of items 1, 2, 3, …, so it is found without them.
    header: Sequence[str] = []
    with suppress(DataError):
        sheet = _read(spec, sources, frame, {name: wanted[name] for name in wanted if name in names})
        if "responses" in sheet.cells and reading.layout != "items":
            return replace(sheet, wanted=wanted)
        header = [] if "item" in sheet.cells or ("total" in sheet.cells and reading.layout is None) else sheet.header
    if numbered := _numbered_columns(spec.source, header, scoring, wanted):
        wanted |= {item_column(key): numbered[key] for key in scoring.used if key in numbered}
        wanted |= {OPTIONAL + key: numbered[key] for key in scoring.pretest}
    return _read(spec, sources, frame, wanted)


def _labelled(spec: SourceSpec, sheet: Sheet, scoring: ItemScoring | None) -> Sheet:
    """The sheet with value labels for codes wherever the plan's exclusions, forms or keys name those."""
    if not sheet.codings:
        return sheet
    named = named_values(spec.reading, spec.exclusions)
    named["form"].update(spec.plan_forms)
    for key, item in (scoring.used | scoring.pretest).items() if scoring else ():
        # A column of item scores has labels of its own, such as "Correct", which no key names.
        for name in {item_column(key), OPTIONAL + key} & sheet.codings.keys():
            if set(map(fold, item.key)) & set(map(fold, sheet.codings[name].labels.values())):
                named[name].update(item.key)
    return as_named(sheet, named, missing_values(spec.reading))


def _numbered_columns(
    source: str, headers: Sequence[str], scoring: ItemScoring, wanted: dict[str, str]
) -> dict[str, str]:
    """For items that are known only as 1, 2, 3, …, the headers of a run of as many columns, such as Q1, Q2, Q3, …."""
    if not set(map(fold, headers)).isdisjoint(fold(wanted[item_column(key)]) for key in scoring.used):
        return {}
    runs = defaultdict[tuple[str, str], dict[str, str]](dict)
    for header in headers:
        if match := re.fullmatch(r"(.*?)0*([0-9]+)(\D*)", fold(header)):
            runs[match[1], match[3]][match[2]] = header
    fitting = [run for run in runs.values() if run.keys() == scoring.form.keys()]
    if len(fitting) > 1:
        raise DataError(
            f"{source}: item 1 could be column '{fitting[0]['1']:.40}' or '{fitting[1]['1']:.40}'. Name the "
            "items as their columns are headed, in a list with the columns item and key."
        )
    return fitting[0] if fitting else {}


def _read(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None", wanted: dict[str, str]) -> Sheet:
    if frame is not None:
        return frame_sheet(spec.source, frame, wanted)
    if spec.file is None:
        raise PlanError(f"administrations.{spec.administration}: has no file. Name one, or pass its data.")
    if spec.needs_workbook and not sources[spec.file].startswith(WORKBOOK):
        raise PlanError(
            f"sheet: {spec.file} is not a workbook, so it has no sheets. Name the workbook, or remove sheet."
        )
    return read_sheet(spec.file, sources[spec.file], wanted, spec.reading)


def _split_off_pretest(sheet: Sheet) -> tuple[Sheet, dict[str, Cells]]:
    """The sheet as if no pretest item had been read, and the columns of those that have no fault."""
    wanted = {name: header for name, header in sheet.wanted.items() if not name.startswith(OPTIONAL)}
    if len(wanted) == len(sheet.wanted):
        return sheet, {}
    headers, faulty = set(sheet.wanted.values()) - set(wanted.values()), {fault.column for fault in sheet.faults}
    cells = {name: column for name, column in sheet.cells.items() if name in wanted}
    sound = (name for name in sheet.cells if name not in wanted and sheet.wanted[name] in headers - faulty)
    pretest = {name.removeprefix(OPTIONAL): sheet.cells[name] for name in sound}
    faults = [fault for fault in sheet.faults if fault.column not in headers]
    return replace(sheet, wanted=wanted, cells=cells, faults=faults), pretest


def _check_headers(spec: SourceSpec, sheet: Sheet) -> None:
    """A mapped id or count must be there. Two items, or the total and another score, cannot be one column."""
    if spec.reading.maps("id") and "count" not in sheet.cells:
        sheet.require(["id"])
    if spec.reading.maps("count") and "id" not in sheet.cells and spec.reading.layout != "totals":
        sheet.require(["count"])
    items = [name for name in sheet.cells if name.startswith(item_column(""))]
    seen: dict[str, str] = {}
    for name in items or [score.source for score in spec.scores if score.source in sheet.cells]:
        first = seen.setdefault(fold(sheet.wanted[name]), name)
        if first != name and (items or first == "total"):
            raise PlanError(
                f"columns: {first} and {name} are both read from column '{sheet.wanted[name]}' of {sheet.source}. "
                "Give each its own header."
            )


def _without_uncalculated(spec: SourceSpec, sheet: Sheet, scoring: ItemScoring | None) -> Sheet:
    """Refuse formulas without results, except in a score that is summed from the items anyway."""
    if not (faults := [fault for fault in sheet.faults if fault.problem == UNCALCULATED]):
        return sheet
    summed = {score.source for score in spec.scores if scoring and score.column in scoring.parts}
    unread = {name for name in summed if any(fault.column == sheet.wanted[name] for fault in faults)}
    refuse(sheet.source, [fault for fault in faults if fault.column not in {sheet.wanted[name] for name in unread}])
    cells = {name: column for name, column in sheet.cells.items() if name not in unread}
    return replace(sheet, cells=cells, faults=[fault for fault in sheet.faults if fault not in faults])


def _note_other_total(spec: SourceSpec, records: Records, scoring: ItemScoring | None) -> None:
    """A total beside the items must be their sum, unless the plan itself scores the form another way."""
    sheet = records.sheet
    if not (records.itemized and scoring and spec.items and "total" in sheet.cells) or spec.items.rekey:
        return
    scale, summed = records.scales["total"], records.scores["total"]
    given = score_column(sheet, "total", scale, spec.reading)
    known = np.isfinite(given) & np.isfinite(summed)
    if known.any() and (np.abs(given - 100 * summed / (scale.max or 1))[known] <= 0.5).all():
        return  # percent scores
    unscored = sum(item.max for item in scoring.form.values() if not item.scored)
    differs = known & ((given < summed - scale.step / 2) | (given > summed + unscored + scale.step / 2))
    problem = (
        "is not the sum of this row's item scores. Check the items, their key and their max. If the items are "
        'right, rename this column; if the total is, say layout = "totals".'
    )
    records.note_fault(differs, sheet.wanted["total"], problem)


def _layout(sheet: Sheet, scoring: ItemScoring | None) -> str:
    has = sheet.cells.__contains__
    if scoring and has("responses"):
        return "responses"
    if scoring and has("item") and has("score"):
        return "long"
    if scoring and (not has("total") or any(has(item_column(key)) for key in scoring.used)):
        return "items"
    if has("id") and has("count"):
        raise DataError(
            f"{sheet.source}: has both '{sheet.wanted['id']}' and '{sheet.wanted['count']}'. Say layout = "
            '"totals" if a row is one examinee, or layout = "frequencies" if it stands for several.'
        )
    return "frequencies" if has("count") else "totals"


def _add_given_scores(spec: SourceSpec, records: Records) -> None:
    """The scores that the file itself must hold, because they are not sums of items."""
    scores = [score for score in spec.scores if score.column not in records.scores]
    if any(score.unscored for score in scores):
        raise PlanError(
            f"links: unscored needs item-level data for {spec.administration}, and the items of its form and "
            "anchor. Give those, or remove unscored."
        )
    advice = "Give the items of the anchor, or of both its forms, to sum it." if records.itemized else ""
    records.sheet.require([score.source for score in scores], advice)
    if records.layout == "frequencies":
        records.sheet.require(["count"])
    for score in scores:
        records.scores[score.column] = score_column(records.sheet, score.source, score.scale, spec.reading)
        records.scales[score.column] = score.scale
