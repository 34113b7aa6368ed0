"""Strings such as AC*D, with one character for each item, as each item's answers."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.readers.cells import MISSING, Cells, id_texts
from equichain.readers.examinee_records import Records
from equichain.readers.item_lists import ItemScoring

DIGITS_KEPT = 15  # by a spreadsheet, of a number
_CACHED_BYTES = 1 << 17  # a block that is turned within the processor's cache


def string_answers(records: Records, scoring: ItemScoring) -> Iterator[tuple[str, tuple[list[str], Array]]]:
    """For each item, the marks that occur and each record's position among them."""
    _check_places(scoring)
    grid = _grid(records, scoring)
    marks, codes = _by_item(grid)
    for place, key in enumerate(scoring.form):
        if key in scoring.used or key in scoring.pretest:
            yield key, (marks, codes[place])


def _by_item(grid: Array) -> tuple[list[str], Array]:
    """The marks that occur, in order, and for each item each record's position among them."""
    rows = max(1, _CACHED_BYTES // grid.shape[1])
    blocks, codes = [slice(at, at + rows) for at in range(0, len(grid), rows)], np.empty(grid.shape[::-1], np.uint8)

    def recode(marks: bytes) -> set[int]:
        """Fill in the codes, and return any marks that have none."""
        positions, others = bytes(marks.find(mark) % 256 for mark in range(256)), set[int]()
        for block in blocks:
            characters = bytearray(grid[block].data)
            if 255 in (coded := characters.translate(positions)):
                others.update(characters.translate(None, marks + bytes(others)))
            codes[:, block] = np.frombuffer(coded, np.uint8).reshape(-1, grid.shape[1]).T
        return others

    # The first rows usually have every mark.
    marks = bytes(sorted(set(grid[:rows].tobytes())))
    if others := recode(marks):
        recode(marks := bytes(sorted({*marks, *others})))
    return list(marks.decode()), codes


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
    typed = typed.combine_chunks() if isinstance(typed, pa.ChunkedArray) else typed
    # Where all is ASCII, bytes are characters, and are much quicker to count.
    plain = _bytes(typed).max(initial=0) < 128
    count = pc.binary_length if plain else pc.utf8_length
    trimmed = typed if plain and not _has_outer_space(typed, length) else pc.utf8_trim_whitespace(typed)
    whole, indented = np.asarray(pc.equal(count(trimmed), length)), np.asarray(pc.starts_with(typed, " "))
    strings = pc.if_else(whole, trimmed, typed) if (whole & (np.asarray(count(typed)) != length)).any() else typed
    keys = {key for item in scoring.form.values() for key in item.key}
    no_answers = [word for word in MISSING if len(word) != length or not set(word) <= keys]
    absent = np.asarray(count(trimmed)) <= max(map(len, MISSING))
    absent[absent] = np.asarray(pc.is_in(pc.utf8_lower(trimmed.filter(absent)), pa.array(no_answers)))
    fitting = (np.asarray(count(strings)) == length) & (plain or np.asarray(pc.string_is_ascii(strings))) & ~absent
    problem = (
        f"does not have one plain character for each of the {length} items. Mark a blank with '.', and keep the "
        "column as text, so that no leading zero or space is lost."
    )
    records.note_fault(~fitting & ~absent, header, problem)
    if (whole & indented).any():
        problem = "starts with a space, which pads other rows but would be a blank here. Mark a blank with '.'."
        records.note_fault(fitting & indented & ~whole, header, problem)
    if not fitting.all():
        strings = pc.if_else(fitting, strings, pc.if_else(absent, "." * length, "*" * length))
    grid = _bytes(strings).reshape(-1, length)
    floats = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
    if length > DIGITS_KEPT and fitting.any() and (floats or _rounded(grid[np.flatnonzero(fitting)[:1000]])):
        raise DataError(
            f"{sheet.source}: column '{header}' was saved as numbers, which keep only their first {DIGITS_KEPT} "
            "digits. Export it again as text."
        )
    return grid


def _has_outer_space(strings: Cells, length: int) -> bool:
    """Whether any of these ASCII strings may start or end in white space."""
    if (np.asarray(pc.binary_length(strings)) != length).any():
        return True
    return bool((_bytes(strings).reshape(-1, length)[:, [0, -1]] <= ord(" ")).any())


def _bytes(strings: Cells) -> Array:
    """The strings' bytes, one string after another, without a copy."""
    _, offsets, characters = strings.cast(pa.string()).buffers()
    if not len(strings) or characters is None:
        return np.zeros(0, np.uint8)
    first, last = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]]
    return np.frombuffer(characters, np.uint8)[first:last]


def _rounded(grid: Array) -> bool:
    """Whether strings of digits all end in the zeros of a rounded number, where 0 is otherwise no usual mark."""
    head, tail = grid[:, :DIGITS_KEPT], grid[:, DIGITS_KEPT:]
    digits = ((head >= ord("0")) & (head <= ord("9"))).all()
    return bool(
        digits and (tail == ord("0")).all() and (tail.size >= 100 or (tail.size >= 5 and head.min() > ord("0")))
    )
