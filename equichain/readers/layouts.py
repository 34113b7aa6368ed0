"""A data file in any layout, as scored records with the reason for each one left out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.readers.counts import check_counts
from equichain.readers.examinee_records import Records, score_column
from equichain.readers.exclusions import first_reason
from equichain.readers.formats import WORKBOOK, frame_sheet, read_sheet
from equichain.readers.item_lists import Blueprint, FileContents, blueprint
from equichain.readers.item_scores import Matrix, add_scores, item_column, read_matrix
from equichain.readers.non_examinees import suspect_non_examinees
from equichain.readers.sheet import Sheet
from equichain.readers.unused_names import refuse_unused_names
from equichain.readers.workbooks import HIDDEN, UNCALCULATED
from equichain.schemas.faults import refuse
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import SourceSpec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class ScoredRecords:
    records: Records
    reasons: list[str]
    reason: Array
    """For each record, 0 if it is kept, or its place in `reasons` counted from 1."""
    matrix: Matrix | None
    blueprint: Blueprint | None


def score_records(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None") -> ScoredRecords:
    refuse_unused_names(spec, sources)
    plan = blueprint(spec, spec.items, sources) if spec.items else None
    sheet = _sheet(spec, sources, frame, plan)
    layout = spec.reading.layout or _layout(sheet, plan)
    sheet = _without_uncalculated(spec, sheet, plan if layout in ("items", "long", "responses") else None)
    matrix = None
    if plan and layout in ("items", "long", "responses"):
        matrix = read_matrix(spec, sheet, layout, plan)
        add_scores(spec, matrix, plan)
    records = matrix.records if matrix else Records(sheet, layout)
    records.count_mapped = spec.reading.maps("count")
    _add_given_scores(spec, records)
    check_counts(spec, records)
    suspect_non_examinees(records)
    _suspect_other_total(spec, records, plan)
    if sheet.hidden_rows:
        records.suspect(np.isin(records.sheet.rows, sheet.hidden_rows), "", HIDDEN)
    reasons = [rule.reason for rule in spec.reading.exclude]
    reason = first_reason(records, spec.reading.exclude, spec.reading, sources)
    if spec.reading.blank == "exclude":
        reasons.append("blank items" if matrix else "blank total")
        reason[(reason == 0) & np.isnan(records.scores["total"])] = len(reasons)
    return ScoredRecords(records, reasons, reason, matrix, plan if matrix else None)


def _sheet(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None", plan: Blueprint | None) -> Sheet:
    reading = spec.reading
    names = [score.source for score in spec.scores] + ["id", "count", "form", *spec.watched_anchors]
    names += [rule.column for rule in spec.exclusions if rule.column] + list(reading.subgroups)
    names += [column for expectation in reading.expect for column in expectation.columns]
    names += ["item", "score", "responses"] if plan else []
    headers = {fold(name): header for name, header in reading.columns.items()}
    wanted = {name: headers.get(fold(name), name) for name in names}
    if plan:
        wanted |= {item_column(key): headers.get(key, item.name) for key, item in plan.used.items()}
    for name in ("id", "count", "form"):
        # A header that the plan gives to a score is not also an id, a count or a form.
        if name not in headers and name in map(fold, headers.values()):
            del wanted[name]
    if frame is not None:
        sheet = frame_sheet(spec.source, frame, wanted)
    elif spec.file is None:
        raise PlanError(f"administrations.{spec.administration}: has no file. Name one, or pass its data.")
    elif spec.needs_workbook and not sources[spec.file].startswith(WORKBOOK):
        raise PlanError(
            f"sheet: {spec.file} is not a workbook, so it has no sheets. Name the workbook, or remove sheet."
        )
    else:
        sheet = read_sheet(spec.file, sources[spec.file], wanted, reading)
    if "id" in headers and "count" not in sheet.cells:
        sheet.require(["id"])
    if "count" in headers and "id" not in sheet.cells and reading.layout != "totals":
        sheet.require(["count"])
    _refuse_shared_header(spec, sheet)
    return sheet


def _refuse_shared_header(spec: SourceSpec, sheet: Sheet) -> None:
    """Two items, or the total and another score, cannot be one column."""
    items = [name for name in sheet.cells if name.startswith(item_column(""))]
    seen: dict[str, str] = {}
    for name in items or [score.source for score in spec.scores if score.source in sheet.cells]:
        first = seen.setdefault(fold(sheet.wanted[name]), name)
        if first != name and (items or first == "total"):
            raise PlanError(
                f"columns: {first} and {name} are both read from column '{sheet.wanted[name]}' of {sheet.source}. "
                "Give each its own header."
            )


def _without_uncalculated(spec: SourceSpec, sheet: Sheet, plan: Blueprint | None) -> Sheet:
    """Refuse formulas without results, except in a score that is summed from the items anyway."""
    faults = [fault for fault in sheet.faults if fault.problem == UNCALCULATED]
    summed = {score.source for score in spec.scores if plan and score.column in plan.parts}
    unread = {name for name in summed if any(fault.column == sheet.wanted[name] for fault in faults)}
    refuse(sheet.source, [fault for fault in faults if fault.column not in {sheet.wanted[name] for name in unread}])
    cells = {name: column for name, column in sheet.cells.items() if name not in unread}
    return replace(sheet, cells=cells, faults=[fault for fault in sheet.faults if fault not in faults])


def _suspect_other_total(spec: SourceSpec, records: Records, plan: Blueprint | None) -> None:
    """A total beside the items must be their sum, unless the plan itself scores the form another way."""
    sheet = records.sheet
    if not (records.itemized and plan and spec.items and "total" in sheet.cells) or spec.items.rekey:
        return
    scale, summed = records.scales["total"], records.scores["total"]
    given = score_column(sheet, "total", scale, spec.reading)
    known = np.isfinite(given) & np.isfinite(summed)
    if known.any() and (np.abs(given - 100 * summed / (scale.max or 1))[known] <= 0.5).all():
        return  # percent scores
    unscored = sum(item.max for item in plan.form.values() if not item.scored)
    differs = known & ((given < summed - scale.step / 2) | (given > summed + unscored + scale.step / 2))
    problem = (
        "is not the sum of this row's item scores. Check the items, their key and their max. If the items are "
        'right, rename this column; if the total is, say layout = "totals".'
    )
    records.suspect(differs, sheet.wanted["total"], problem)


def _layout(sheet: Sheet, plan: Blueprint | None) -> str:
    has = sheet.cells.__contains__
    if plan and has("responses"):
        return "responses"
    if plan and has("item") and has("score"):
        return "long"
    if plan and (not has("total") or any(has(item_column(key)) for key in plan.used)):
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
