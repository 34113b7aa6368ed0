"""Strings such as AC*D, with one character for each item, as each item's answers."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.readers.cells import MISSING, id_texts
from equichain.readers.examinee_records import Records
from equichain.readers.item_lists import ItemScoring

DIGITS_KEPT = 15  # by a spreadsheet, of a number


def string_answers(records: Records, scoring: ItemScoring) -> Iterator[tuple[str, tuple[list[str], Array]]]:
    """For each item, the marks that occur and each record's position among them."""
    _check_places(scoring)
    grid = _grid(records, scoring)
    marked = np.zeros(128, bool)
    for rows in np.array_split(grid, len(grid) // 10_000 + 1):  # indexing takes eight bytes for each character
        marked[rows] = True
    marks, codes = [chr(mark) for mark in np.flatnonzero(marked)], (marked.cumsum() - 1).astype(np.uint8)
    for place, key in enumerate(scoring.form):
        if key in scoring.used or key in scoring.pretest:
            yield key, (marks, codes[grid[:, place]])


def _check_places(scoring: ItemScoring) -> None:
    if unplaced := scoring.used.keys() - scoring.form.keys():
        raise PlanError(f"items: '{min(unplaced)}' has no place in the responses. List it in the form's items.")
    positions = [item.position for item in scoring.form.values() if item.position is not None]
    if len(set(positions)) == len(scoring.form) and positions != sorted(positions):
        raise PlanError(
            "items: the item list's rows are not in the order of its column of positions, and a response string is "
            "read in the rows' order. Sort the rows by position or, if they are in the string's order, delete it."
        )


def _grid(records: Records, scoring: ItemScoring) -> Array:
    """The characters' codes, with a row for each record and a column for each item."""
    sheet, length = records.sheet, len(scoring.form)
    cells, header = sheet.cells["responses"], sheet.wanted["responses"]
    typed = id_texts(cells) if isinstance(cells, np.ndarray) else cells
    trimmed = pc.utf8_trim_whitespace(typed)
    whole, indented = np.asarray(pc.equal(pc.utf8_length(trimmed), length)), np.asarray(pc.starts_with(typed, " "))
    strings = pc.if_else(whole, trimmed, typed)
    keys = {key for item in scoring.form.values() for key in item.key}
    no_answers = [word for word in MISSING if len(word) != length or not set(word) <= keys]
    absent = np.asarray(pc.is_in(pc.utf8_lower(trimmed), pa.array(no_answers)))
    fitting = np.asarray(pc.and_(pc.equal(pc.utf8_length(strings), length), pc.string_is_ascii(strings))) & ~absent
    problem = (
        f"does not have one plain character for each of the {length} items. Mark a blank with '.', and keep the "
        "column as text, so that no leading zero or space is lost."
    )
    records.note_fault(~fitting & ~absent, header, problem)
    if (whole & indented).any():
        problem = "starts with a space, which pads other rows but would be a blank here. Mark a blank with '.'."
        records.note_fault(fitting & indented & ~whole, header, problem)
    strings = pc.if_else(fitting, strings, pc.if_else(absent, "." * length, "*" * length))
    grid = np.asarray(strings).astype(f"S{length}").view(np.uint8).reshape(-1, length)
    floats = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
    if length > DIGITS_KEPT and fitting.any() and (floats or _rounded(grid[np.flatnonzero(fitting)[:1000]])):
        raise DataError(
            f"{sheet.source}: column '{header}' was saved as numbers, which keep only their first {DIGITS_KEPT} "
            "digits. Export it again as text."
        )
    return grid


def _rounded(grid: Array) -> bool:
    """Whether strings of digits all end in the zeros of a rounded number, where 0 is otherwise no usual mark."""
    head, tail = grid[:, :DIGITS_KEPT], grid[:, DIGITS_KEPT:]
    digits = ((head >= ord("0")) & (head <= ord("9"))).all()
    return bool(
        digits and (tail == ord("0")).all() and (tail.size >= 100 or (tail.size >= 5 and head.min() > ord("0")))
    )
