"""Whether each row is one examinee of this form: its id, and a column that names the form."""

from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.readers.cells import (
    Cells,
    all_differ,
    among,
    first_occurrence,
    id_texts,
    integers,
    is_empty,
    take,
    text_bytes,
)
from equichain.readers.examinee_records import Records
from equichain.readers.sheet import Sheet
from equichain.schemas.source_spec import SourceSpec

ROUNDED_ID = (
    "is a long id that has lost digits by being stored as a number, as in 1.23457E+15. Export the ids again, as text."
)


def first_rows(records: Records, kept: Array) -> Array:
    """For each record, the first kept row that has its id. That is its own row, unless it is a kept repeat."""
    sheet, header = records.sheet, records.sheet.wanted["id"]
    ids = sheet.cells["id"]
    if (whole := integers(ids)) is not None and all_differ(whole):
        return sheet.rows
    records.note_fault(rounded_ids(ids), header, ROUNDED_ID)
    if isinstance(ids, np.ndarray):
        empty = is_empty(ids)
    else:
        ids = id_texts(ids)
        empty = np.asarray(pc.binary_length(ids)) == 0  # `id_texts` has left no spaces
    records.note_fault(empty, header, "has no id. Fill it in, or delete the row if it is not an examinee's.")
    if kept.all() and not empty.any():
        return np.asarray(sheet.rows[first_occurrence(ids)])
    judged = np.flatnonzero(kept & ~empty)
    first = judged[first_occurrence(take(ids, judged))]
    rows = sheet.rows.copy()
    rows[judged] = sheet.rows[first]
    return rows


def rounded_ids(ids: Cells) -> Array:
    """Which ids are too long for the floating-point numbers that they have been."""
    if isinstance(ids, np.ndarray):
        if ids.dtype.kind != "f":
            return np.zeros(len(ids), bool)
        long = np.isfinite(ids) & (np.abs(ids, dtype=float) >= 1e15)
        # A spreadsheet keeps 15 digits, and makes zeros of the rest.
        return np.asarray((np.abs(ids) >= 2.0 ** (np.finfo(ids.dtype).nmant + 1)) | (long & ~(ids[long] % 10).any()))
    if not any(b"+" in content.to_pybytes() for content in text_bytes(ids)):  # far quicker than the pattern
        return np.zeros(len(ids), bool)
    return np.asarray(
        pc.match_substring_regex(
            ids, r"^\s*[1-9][.,][0-9]{1,9}[eE]\+(1[1-9]|[2-9][0-9])\s*$|[0-9][eE]\+(1[5-9]|[2-9][0-9])\s*$"
        )
    )


def naming(cells: Cells, forms: Iterable[str]) -> Array:
    """Which cells name one of these forms, as "B", "Form B" or "Booklet B"."""
    return among(cells, [text for form in forms for text in (form, f"form {form}", f"booklet {form}")])


def names_another_form(spec: SourceSpec, sheet: Sheet) -> Array:
    """The rows whose `form` column names another of the plan's forms or, if it must name this one, anything else.

    It must where the plan maps it, and where it tells apart the forms that share a file.
    """
    if "form" not in sheet.cells:
        return np.zeros(len(sheet.rows), bool)
    taken = {spec.printed, *(score.source for score in spec.scores)}  # a single group took two forms
    own = naming(sheet.cells["form"], [spec.printed])
    strict = spec.reading.maps("form") or bool(spec.shared_with and own.any())
    return ~own & (strict or naming(sheet.cells["form"], set(spec.plan_forms) - taken))


def form_mismatch(spec: SourceSpec, records: Records, kept: Array) -> int:
    """Note a fault in each record of another form, and count the kept ones whose `form` column is not this form."""
    sheet = records.sheet
    if spec.reading.maps("form"):
        sheet.require(["form"])
    if "form" not in sheet.cells:
        return 0
    problem = f"is not '{spec.printed}', this administration's form. Check the file, or exclude those rows."
    records.note_fault(names_another_form(spec, sheet), sheet.wanted["form"], problem)
    return int((~naming(sheet.cells["form"], [spec.printed]) & kept).sum())
