"""A data file in any layout, as scored records with the reason for each one left out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from equichain.equating.samples import Array
from equichain.errors import DataError, PlanError
from equichain.readers.exclusions import first_reason
from equichain.readers.formats import frame_sheet, read_sheet
from equichain.readers.item_lists import Blueprint, Sources, blueprint
from equichain.readers.item_scores import Matrix, add_scores, item_column, read_matrix
from equichain.readers.records import Records, score_column
from equichain.readers.sheet import Sheet
from equichain.schemas.reading import fold
from equichain.schemas.spec import SourceSpec

if TYPE_CHECKING:
    from pandas import DataFrame

COUNT_HEADERS = frozenset(["counts", "freq", "frequency", "frequencies", "n", "percent", "pct", "%", "weight"])


@dataclass(frozen=True, eq=False)
class Scored:
    records: Records
    reasons: list[str]
    reason: Array
    """For each record, 0 if it is kept, or its place in `reasons` counted from 1."""
    matrix: Matrix | None
    blueprint: Blueprint | None


def score_records(spec: SourceSpec, sources: Sources, frame: "DataFrame | None") -> Scored:
    plan = blueprint(spec, spec.items, sources) if spec.items else None
    sheet = _sheet(spec, sources, frame, plan)
    layout = spec.reading.layout or _layout(spec, sheet, plan)
    matrix = None
    if plan and layout in ("items", "long", "responses"):
        matrix = read_matrix(spec, sheet, layout, plan)
        add_scores(spec, matrix, plan)
    records = matrix.records if matrix else Records(sheet, layout)
    _add_given_scores(spec, records)
    reasons = [rule.reason for rule in spec.reading.exclude]
    reason = first_reason(records, spec.reading.exclude, spec.reading, sources)
    if spec.reading.blank == "exclude":
        reasons.append("blank items" if matrix else "blank total")
        reason[(reason == 0) & np.isnan(records.scores["total"])] = len(reasons)
    return Scored(records, reasons, reason, matrix, plan if matrix else None)


def _sheet(spec: SourceSpec, sources: Sources, frame: "DataFrame | None", plan: Blueprint | None) -> Sheet:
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
    else:
        sheet = read_sheet(spec.file, sources[spec.file], wanted, reading)
    if "id" in headers and "count" not in sheet.cells:
        sheet.require(["id"])
    if "count" in headers and "id" not in sheet.cells and reading.layout != "totals":
        sheet.require(["count"])
    return sheet


def _layout(spec: SourceSpec, sheet: Sheet, plan: Blueprint | None) -> str:
    has = sheet.cells.__contains__
    if has("id") and has("count"):
        raise DataError(
            f"{sheet.source}: has both '{sheet.wanted['id']}' and '{sheet.wanted['count']}'. Say layout = "
            '"totals" if a row is one examinee, or layout = "frequencies" if it stands for several.'
        )
    if plan and has("responses"):
        return "responses"
    if plan and has("item") and has("score"):
        return "long"
    if plan and (not has("total") or any(has(item_column(key)) for key in plan.used)):
        return "items"
    if has("count"):
        return "frequencies"
    if not has("id") and has("total") and len(sheet.header) > len(sheet.cells):
        _refuse_unnamed_counts(spec, sheet)
    return "totals"


def _refuse_unnamed_counts(spec: SourceSpec, sheet: Sheet) -> None:
    """A frequency table whose counts go by another name would be read as one examinee for each score."""
    wanted = set(map(fold, sheet.wanted.values()))
    spare = [cell.strip() for cell in sheet.header if fold(cell) and fold(cell) not in wanted]
    named = [cell for cell in spare if fold(cell) in COUNT_HEADERS]
    if named or (spare and _lists_each_score_once(spec, sheet)):
        raise DataError(
            f"{sheet.source}: looks like a frequency table, but has no column 'count'. Say columns = "
            f'{{ count = "{(named or spare)[-1]:.40}" }}, or layout = "totals" if a row is one examinee.'
        )


def _lists_each_score_once(spec: SourceSpec, sheet: Sheet) -> bool:
    scores = [score for score in spec.scores if score.source in sheet.cells]
    columns = [score_column(sheet, score.source, score.scale, spec.reading) for score in scores]
    rises = np.diff(np.nan_to_num(columns[0], posinf=0, neginf=0)) / scores[0].scale.step
    ordered = len(rises) >= 9 and ((rises >= 0).all() or (rises <= 0).all())
    dense = np.mean(np.abs(rises) < 1.5) >= 0.9 if ordered else False
    return bool(dense and len(np.unique(np.column_stack(columns), axis=0)) == len(sheet.rows))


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
