"""Delimited text: CSV, TSV and their kin."""

import csv
import io
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from equichain.equating.samples import Array
from equichain.errors import DataError
from equichain.readers.cells import is_empty
from equichain.readers.sheet import HEADER_ROWS, Sheet, Wanted, check_size, header_rank, locate
from equichain.schemas.faults import Fault, faults_at
from equichain.schemas.reading import fold

# The tab comes first, so that a file of one column is not split at its decimal commas.
DELIMITERS = "\t,;| "
_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class Header:
    cells: list[str]
    delimiter: str
    row: int
    lines: int
    """The lines up to its end, which are more than `row` where a cell has several."""


def head_rows(content: bytes, encoding: str | None, delimiter: str) -> Iterable[Header]:
    """The first rows, as they are when split at a delimiter."""
    text = content[:_HEAD_BYTES].decode(encoding or json.detect_encoding(content), "replace")
    lines = islice(io.StringIO(text.removeprefix("\ufeff"), newline=""), HEADER_ROWS)
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        for row, cells in enumerate(reader, 1):
            yield Header(cells, delimiter, row, reader.line_num)
    except csv.Error:
        return


def read_delimited(source: str, content: bytes, wanted: Wanted, encoding: str | None) -> Sheet:
    header = _find_header(content, encoding, set(map(fold, wanted.values())))
    found = locate(source, header.cells, wanted)
    if not found:
        return Sheet(source, wanted, header.cells, {}, np.arange(0))
    lines = (content.count(b"\n") or content.count(b"\r")) - header.lines
    check_size(source, lines, len(found))
    table, ragged = _parse(source, content, encoding, header, set(found.values()))
    rows = np.delete(np.arange(table.num_rows + len(ragged)), np.array(list(ragged), int)) + header.row + 1
    whole = cache(lambda: _parse(source, content, encoding, header, ())[0])
    faults = _ragged_faults(header, ragged)
    if lines >= len(rows) + len(ragged) + content.endswith((b"\n", b"\r")) and b'"' in content:
        faults += _swallowed_faults(header, whole(), rows)
    cells = {name: table[str(position)] for name, position in found.items()}
    sheet = Sheet(source, wanted, header.cells, cells, rows, faults)
    # A row is empty only if its unused cells are too. Otherwise it is an examinee without scores.
    if len(empty := _empty_rows(cells.values(), len(rows))) and len(header.cells) > len(found):
        empty = empty[_matches(whole().take(empty), r"^\s*$").all(axis=0)]
    sheet = sheet.take(np.delete(np.arange(len(rows)), empty)) if len(empty) else sheet
    last = table["0"][int(np.searchsorted(rows, sheet.rows[-1]))].as_py() if len(sheet.rows) else ""
    return replace(sheet, last_label=last if isinstance(last, str) else last.decode(errors="replace"))


def _ragged_faults(header: Header, ragged: dict[int, bool]) -> list[Fault]:
    problem = (
        f"does not have the header's {len(header.cells)} cells. Delete a note or footer, quote a cell that "
        "holds the separator, or give row names a header."
    )
    return faults_at(np.array([at + header.row + 1 for at, filled in ragged.items() if filled]), "", problem)


def _swallowed_faults(header: Header, table: Any, rows: Array) -> list[Fault]:
    """A stray quotation mark makes one cell of the rows below it."""
    mark = rf"\x{ord(header.delimiter):02x}"
    another_row = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(len(header.cells) - 1, 100)}}}"
    problem = "a quotation mark opens here and takes in the rows below. Remove it, or close it."
    return faults_at(rows[_matches(table, another_row).any(axis=0)], "", problem)


def _matches(table: Any, pattern: str) -> Array:
    return np.array([np.asarray(pc.match_substring_regex(column, pattern)) for column in table.columns], bool)


def _find_header(content: bytes, encoding: str | None, headers: Collection[str]) -> Header:
    marks = [mark for mark in DELIMITERS if mark == "\t" or mark.encode() in content[:_HEAD_BYTES]]
    rows = (row for mark in marks for row in head_rows(content, encoding, mark) if _has_letters(row, headers))

    def rank(row: Header) -> tuple[int, ...]:
        matched, worded = header_rank(row.cells, headers)
        if row.delimiter != " ":
            return matched, worded, 1
        # Words in a title or in a longer header are no columns: spaces separate only a row of nothing else.
        return (matched, 0, 0) if matched > 1 and matched == sum(map(bool, row.cells)) else (0, 0, 0)

    return max(rows, key=rank, default=Header([], ",", 0, 0))


def _has_letters(row: Header, headers: Collection[str]) -> bool:
    return any(map(str.isalpha, "".join(row.cells))) or any(cell.strip() in headers for cell in row.cells[1:])


def _parse(
    source: str, content: bytes, encoding: str | None, header: Header, texts: Collection[int]
) -> tuple[Any, dict[int, bool]]:
    """The columns `texts` as text and the first as bytes, or all as bytes; and the ragged rows.

    Those are given by position below the header, with whether they hold anything.
    """
    names = [str(position) for position in range(len(header.cells))]
    types = {name: pa.string() if position in texts else pa.binary() for position, name in enumerate(names)}
    included = [names[position] for position in sorted({0, *texts})] if texts else names
    ragged = {}

    def note(row: Any) -> str:
        ragged[row.number - header.lines - 1] = bool(row.text.strip(DELIMITERS + '"\x1a'))
        return "skip" if len(ragged) < 100_000 else "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=4 * _HEAD_BYTES,
                skip_rows=header.lines,
                column_names=names,
                encoding=(encoding or json.detect_encoding(content)).removesuffix("-sig"),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
            ),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=included),
        )
    except (pa.ArrowInvalid, UnicodeError) as error:
        # The library's message quotes the row, so it is never passed on.
        raise DataError(f"{source}: {_cause(error, header, ragged)}") from None
    return table, ragged


def _cause(error: Exception, header: Header, ragged: Collection[int]) -> str:
    if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
        return 'its text is in another encoding. Save it as UTF-8, or name that one: encoding = "cp1252".'
    if "Empty CSV" in str(error) or "Could not skip" in str(error):
        return "has a header but no rows. Check the export."
    if ragged:
        first = min(ragged) + header.row + 1
        return f"row {first} and many more lack the header's {len(header.cells)} cells. Check the export."
    return "cannot be read as delimited text. Look for a quotation mark that is never closed."


def _empty_rows(columns: Iterable[Any], count: int) -> Array:
    empty = np.arange(count)
    for column in columns:
        if len(empty):
            empty = empty[is_empty(column.take(empty) if len(empty) < count else column)]
    return empty
