"""Delimited text: CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.aligned_columns import body_below, is_padded, printed_columns, single_spaced
from equichain.readers.cells import is_empty
from equichain.readers.headerless import check_width, rows_above_data
from equichain.readers.row_names import has_row_names
from equichain.readers.sheet import (
    END_ROWS,
    HEADER_ROWS,
    Sheet,
    Wanted,
    check_size,
    header_rank,
    locate,
    names_a_person,
    sought_headers,
)
from equichain.readers.text_lines import Lines
from equichain.schemas.faults import Fault, faults_at
from equichain.schemas.reading import fold

# The tab comes first, so that a file of one column is not split at its decimal commas.
DELIMITERS = "\t,;| "
_HEAD_BYTES = 1 << 20
_UNDECODED = 'is in another encoding. Save the file as UTF-8, or name its own: encoding = "cp1252".'


@dataclass(frozen=True)
class Header:
    cells: list[str]
    delimiter: str
    row: int
    lines: int
    """The lines up to its end, which are more than `row` where a cell has several."""


def read_delimited(source: str, content: bytes, wanted: Wanted, names: Sequence[str] = ()) -> Sheet:
    """The wanted columns of a text in UTF-8. `names` stand for the header of a file that has none."""
    head, headers = _head(content), sought_headers(wanted)
    if names:
        if _spaces_separate(head, len(names)):
            head = _head(content := single_spaced(content))
        return _read(source, content, wanted, _named(source, head, names))
    header = _find_header(head, headers)
    if len(header.cells) == 1 and _words_are_headers(head, header, headers):
        header = replace(header, cells=_first_rows(head, " ")[header.row - 1], delimiter=" ")
    if header.delimiter == " " and is_padded(_first_rows(head, " ")[header.row - 1 :]):
        lines = Lines.of(source, content)
        title = lines[header.lines - 1 : header.lines].texts[0].as_py()
        if columns := printed_columns(title, body := body_below(lines, header.lines), headers):
            return _checked(body.sheet(source, wanted, [name for name, _ in columns], [span for _, span in columns]))
        head = _head(content := single_spaced(content))
        header = replace(header, cells=_first_rows(head, " ")[header.row - 1])
    first_line = next(islice(io.StringIO(head, newline=""), header.lines, None), "")
    if len(header.cells) == 1 and re.match(r'"[^"]+" \S', first_line):  # One column, after R's row names.
        header = replace(header, delimiter=" ")
    if has_row_names(header.cells, _first_rows(head, header.delimiter)[header.row :], first_line, wanted):
        header = replace(header, cells=["", *header.cells])
    return _read(source, content, wanted, header)


def _head(content: bytes) -> str:
    """The first whole lines."""
    head = content[:_HEAD_BYTES].decode(errors="replace")
    return head if len(content) <= _HEAD_BYTES else head[: head.rfind("\n") + 1] or head


def _checked(sheet: Sheet) -> Sheet:
    """The sheet, with a fault for each cell that could not be decoded."""
    for name, column in sheet.cells.items():
        undecoded = np.asarray(pc.match_substring(column, "\ufffd"))
        sheet.faults.extend(faults_at(sheet.rows[undecoded], sheet.wanted[name], _UNDECODED))
    return sheet


def _spaces_separate(head: str, width: int) -> bool:
    """Whether the rows of a file with no header have `width` cells once spaces to spare are dropped, and only then."""
    if width == 1 or any(_usual_width(_first_rows(head, mark)) == width for mark in DELIMITERS[:-1]):
        return False
    rows = [row for row in _first_rows(head, " ") if any(row)]
    words = [list(filter(None, row)) for row in rows]
    return rows != words and _usual_width(words) == width and {len(row) for row in rows[len(rows) // 2 :]} != {width}


def _words_are_headers(head: str, header: Header, headers: set[str]) -> bool:
    """Whether a header that no separator divides is several, as the rows below have several words too."""
    words = header.cells[0].split()
    if fold(header.cells[0]) in headers or names_a_person(header.cells[0]) or header.row != header.lines:
        return False
    return len(words) > 1 and _usual_width([line.split() for line in head.splitlines()[header.row :][:HEADER_ROWS]]) > 1


def _read(source: str, content: bytes, wanted: Wanted, header: Header) -> Sheet:
    found = locate(source, header.cells, wanted)
    if not found:
        return Sheet(source, wanted, header.cells, {}, np.arange(0))
    lines = (content.count(b"\n") or content.count(b"\r")) - header.lines
    check_size(source, lines, len(found))
    table, ragged = _parse(source, content, header, set(found.values()))
    rows = np.arange(header.row + 1, header.row + 1 + table.num_rows + len(ragged))
    ends = _end_rows(content, header, len(rows))
    rows = np.delete(rows, list(ragged)) if ragged else rows
    whole = cache(lambda: _parse(source, content, header, range(len(header.cells)))[0])
    faults = _ragged_faults(header, ragged)
    if lines >= len(rows) + len(ragged) + content.endswith((b"\n", b"\r")) and b'"' in content:
        faults += _open_quote_faults(header, whole(), rows)
    cells = {name: table[str(position)] for name, position in found.items()}
    sheet = Sheet(source, wanted, header.cells, cells, rows, faults)
    sheet = sheet if content.isascii() else _checked(sheet)
    # A row is empty only if its unused cells are too. Otherwise it is an examinee without scores.
    if len(empty := _empty_rows(cells.values())) and len(header.cells) > len(found):
        empty = empty[_matches(whole().take(empty), r"^\s*$").all(axis=0)]
    sheet = sheet.take(np.delete(np.arange(len(rows)), empty)) if len(empty) else sheet
    texts = zip(*ends.values(), strict=True) if ends else [()] * len(header.cells)
    columns = [(name, pa.array(own, pa.string())) for name, own in zip(header.cells, texts, strict=True)]
    return replace(sheet, ends=columns, end_rows=np.array(list(ends), int))


def has_header(content: bytes, wanted: Wanted) -> bool:
    """Whether a text has a header of wanted columns with separators other than spaces."""
    headers = sought_headers(wanted)
    header = _find_header(head := content[: _HEAD_BYTES // 16].decode(errors="replace"), headers)
    # A control block has lines such as "ITEM1 = 7 ; responses".
    if header.delimiter == " " or not header_rank(header.cells, headers)[0] or "=" in header.cells[0]:
        return False
    return 1 < len(header.cells) <= _usual_width(_first_rows(head, header.delimiter)[header.row :])


def _first_rows(head: str, delimiter: str) -> list[list[str]]:
    with suppress(csv.Error):
        return list(csv.reader(islice(io.StringIO(head, newline=""), 2 * HEADER_ROWS), delimiter=delimiter))
    return []


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(len(row) for row in reversed(rows) if "".join(row).strip())
    return widths.most_common(1)[0][0] if widths else 0


def _named(source: str, head: str, names: Sequence[str]) -> Header:
    """The header that `names` stand for. The separator is the one that gives the rows as many cells."""
    tables = {mark: _first_rows(head, mark) for mark in DELIMITERS}
    widths = {mark: _usual_width(rows) for mark, rows in tables.items()}
    marks = DELIMITERS[:-1] if list(map(fold, names)) == ["responses"] else DELIMITERS  # A space is an omitted answer.
    mark = next((mark for mark in marks if widths[mark] > 1), "\t")
    # Decimal commas may happen to give as many cells as the semicolons between them.
    mark = next((mark for mark in "\t;|, " if widths[mark] == len(names) > 1), mark)
    rows, cells = tables[mark], list(names)
    if widths[mark] == len(names) + 1 and not any(row[-1].strip() for row in rows if len(row) > len(names)):
        cells.append("")  # Each row ends in a separator.
    check_width(source, widths[mark], cells)
    above = rows_above_data(source, rows, cells)
    return Header(cells, mark, above, above)


def _end_rows(content: bytes, header: Header, count: int) -> dict[int, list[str]]:
    """All the cells of the first and last of `count` rows, by row number. Empty and ragged rows are left out."""

    def parsed(lines: list[bytes]) -> list[list[str]]:
        with suppress(csv.Error):  # a cell of over 128 kB, which only a stray quotation mark gives
            return list(csv.reader((line.decode(errors="replace") for line in lines), delimiter=header.delimiter))
        return []

    span = min(_HEAD_BYTES, 4 * END_ROWS * (len(header.cells) + 10) * 10)
    # A short file is read whole, and a quoted cell may take several lines.
    lines = 3 * END_ROWS if count <= 3 * END_ROWS or b'"' in content[:span] + content[-span:] else END_ROWS + 1
    head = parsed(content[:span].splitlines(keepends=True)[header.lines : header.lines + lines])
    if len(head) == count and len(content) <= span:
        rows = dict(enumerate(head))
    else:
        # The last row of the head and the first of the tail may be parts of rows.
        tail = parsed(content[-span:].splitlines(keepends=True)[-lines:])[1:][-min(END_ROWS, count) :]
        rows = dict(enumerate(head[:-1][:END_ROWS])) | dict(enumerate(tail, count - len(tail)))
    first, width = header.row + 1, len(header.cells)
    return {
        first + at: row for at, row in sorted(rows.items()) if at < count and len(row) == width and "".join(row).strip()
    }


def _ragged_faults(header: Header, ragged: dict[int, bool]) -> list[Fault]:
    problem = (
        f"does not have the header's {len(header.cells)} cells. Delete a note or footer, quote a cell that "
        "holds the separator, or give every column a header."
    )
    if header.delimiter == " ":
        problem += " If spaces line up the columns and some cells are empty, give their positions."
    return faults_at(np.array([at + header.row + 1 for at, filled in ragged.items() if filled]), "", problem)


def _open_quote_faults(header: Header, table: Any, rows: Array) -> list[Fault]:
    """A stray quotation mark makes one cell of the rows below it."""
    mark = rf"\x{ord(header.delimiter):02x}"
    another_row = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(len(header.cells) - 1, 100)}}}"
    problem = "a quotation mark opens here and takes in the rows below. Remove it, or close it."
    return faults_at(rows[_matches(table, another_row).any(axis=0)], "", problem)


def _matches(table: Any, pattern: str) -> Array:
    return np.array([np.asarray(pc.match_substring_regex(column, pattern)) for column in table.columns], bool)


def _find_header(head: str, headers: set[str]) -> Header:
    def rank(row: Header) -> tuple[float, int]:
        matched, words = header_rank(row.cells, headers)
        # Words of a title or of a longer header match too, so spaces separate only if nothing else does.
        return (matched, words) if row.delimiter != " " else (1 - 1 / matched if matched > 1 else -1, 0)

    rows = [row for mark in DELIMITERS if mark in head for row in _possible_headers(head, mark, headers)]
    best = max(rows, key=rank, default=None)
    if "\t" not in head and (best is None or rank(best)[0] < 2):  # the file may have one column
        best = max([*_possible_headers(head, "\t", headers), *filter(None, [best])], key=rank, default=None)
    return best or Header([], ",", 0, 0)


def _possible_headers(head: str, delimiter: str, headers: set[str]) -> Iterable[Header]:
    """The first rows that have a letter, or a sought header after their first cell."""
    reader = csv.reader(islice(io.StringIO(head, newline=""), HEADER_ROWS), delimiter=delimiter)
    with suppress(csv.Error):
        for row, cells in enumerate(reader, 1):
            if any(map(str.isalpha, "".join(cells))) or not headers.isdisjoint(map(str.strip, cells[1:])):
                yield Header(cells, delimiter, row, reader.line_num)


def _parse(source: str, content: bytes, header: Header, positions: Iterable[int]) -> tuple[Any, dict[int, bool]]:
    """Some columns as text, and the ragged rows: their places below the header, and whether they hold anything."""
    names = [str(position) for position in range(len(header.cells))]
    types = {names[position]: pa.string() for position in positions}
    ragged = {}

    def note(row: Any) -> str:
        ragged[row.number - header.lines - 1] = bool(row.text.strip(DELIMITERS + '"\x1a'))
        return "skip" if len(ragged) < 100_000 else "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=4 * _HEAD_BYTES, skip_rows=header.lines, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
            ),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        # The library's message quotes the row, so it is never passed on.
        raise DataError(f"{source}: {_cause(error, header, ragged)}") from None
    return table, ragged


def _cause(error: Exception, header: Header, ragged: Collection[int]) -> str:
    if "Empty CSV" in str(error) or "Could not skip" in str(error):
        return "has a header but no rows. Check the export."
    if ragged:
        first = min(ragged) + header.row + 1
        return f"row {first} and many more lack the header's {len(header.cells)} cells. Check the export."
    return "cannot be read as delimited text. Look for a quotation mark that is never closed."


def _empty_rows(columns: Iterable[Any]) -> Array:
    first, *others = columns
    empty = np.flatnonzero(is_empty(first))
    for column in others if len(empty) else ():
        empty = empty[is_empty(column.take(empty))]
    return empty
