"""Whether each row is one examinee of this form: ids, summary rows, and a column that names the form."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.samples import Array
from equichain.readers.cells import Cells, all_differ, among, first_occurrence, id_texts, integers, is_empty, take
from equichain.readers.records import Records
from equichain.schemas.reading import SUMMARY_LABELS, fold
from equichain.schemas.spec import SourceSpec

_SUMMARY = "looks like a row of means or sums, not an examinee. Delete it."
_LABELS = [spelling for label in SUMMARY_LABELS for spelling in (label, label.title(), label.upper())]


def repeated_rows(records: Records, kept: Array) -> Array:
    """For each kept record, the row in which its id first stands, or 0 if that is its own."""
    sheet, header = records.sheet, records.sheet.wanted["id"]
    ids = sheet.cells["id"]
    if (whole := integers(ids)) is not None and all_differ(whole):
        return np.zeros(len(kept), np.int64)
    if not isinstance(ids, np.ndarray):
        ids = id_texts(ids)
        records.suspect(np.asarray(pc.is_in(ids, pa.array(_LABELS, pa.string()))), header, _SUMMARY)
    empty = is_empty(ids)
    records.suspect(empty, header, "has no id. Fill it in, or delete the row if it is not an examinee's.")
    judged = np.flatnonzero(kept & ~empty)
    first = judged[first_occurrence(ids if len(judged) == len(kept) else take(ids, judged))]
    repeats = np.zeros(len(kept), np.int64)
    again = first != judged
    repeats[judged[again]] = sheet.rows[first[again]]
    return repeats


def suspect_summary_row(records: Records) -> None:
    """In a file without ids, a last row of means may hold scores that are all possible."""
    sheet = records.sheet
    if "id" not in sheet.cells and fold(sheet.last_label) in SUMMARY_LABELS:
        records.suspect(sheet.rows == sheet.rows[-1], "", _SUMMARY)


def naming(cells: Cells, forms: Iterable[str]) -> Array:
    """Which cells name one of these forms, as "B" or "Form B"."""
    return among(cells, [text for form in forms for text in (form, f"form {form}")])


def form_mismatch(spec: SourceSpec, records: Records, kept: Array) -> int:
    """How many rows name another form in a column `form`. Where the plan maps that column, they are faults."""
    sheet = records.sheet
    if "form" in spec.reading.columns:
        sheet.require(["form"])
    if "form" not in sheet.cells:
        return 0
    other = ~naming(sheet.cells["form"], [spec.form])
    if "form" in spec.reading.columns:
        problem = f"is not '{spec.form}', this administration's form. Check the file, or exclude those rows."
        records.suspect(other, sheet.wanted["form"], problem)
    return int((other & kept).sum())
