"""Keys that are not a headed list: across a row, in one string, or in columns with no header."""

import csv
import json
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import dropwhile

import numpy as np
import pyarrow as pa

from equichain.errors import DataError
from equichain.readers.cells import text_of
from equichain.readers.formats import WORKBOOK
from equichain.readers.sheet import Sheet
from equichain.readers.workbooks import pages
from equichain.schemas.reading import fold

Rows = list[list[str]]
KEY_LABEL = re.compile(r"(answer |correct )?keys? ?1?|(correct )?answers?|correct( responses?)?")
_MOST_BYTES = 1_000_000
_LONGEST_NUMBER = 1e15  # a spreadsheet keeps 15 digits
_ROW_LABELS = {"max": "max|maximum|max score|max points|points|points possible|pts|marks", "min": "min|minimum"}
_LABEL_HEADER = re.compile(
    r"((test|exam|form|version|booklet|key|items?|questions?|student|candidate|id|name|code|no|number|letter"
    r"|date|remarks?|notes?|comments?)\W*)*"
)
_OPTIONS = re.compile(r"[a-z0-9]([|+][a-z0-9])*|points|cr|", re.IGNORECASE)
_NOT_A_TITLE = re.compile(r"\w+ \d+|[a-h1-9 ]+", re.IGNORECASE)
_NO_KEY = ".-_*"
_STRING = re.compile(rf"[a-hjktyn0-9{re.escape(_NO_KEY)}]{{2,}}", re.IGNORECASE)


def reshaped_key(name: str, content: bytes, where: Collection[str]) -> Sheet | None:
    """The key as an item list, if it has one of these shapes. Items that it does not name are numbered from 1.

    `where` has the headers by which the plan chooses among several rows of keys.
    """
    rows = list(dropwhile(_is_title, _rows(name, content)))
    rows = [[*row] for row in zip(*(column for column in zip(*rows, strict=True) if any(column)), strict=True)]
    if not rows or not (columns := _across(name, rows, where) or _headless(rows) or _keys_alone(name, rows)):
        return None
    if not columns.keys() >= set(where):
        return None
    cells = {header: pa.array(texts, pa.string()) for header, texts in columns.items()}
    return Sheet(name, {header: header for header in cells}, list(cells), cells, np.arange(len(cells["item"])) + 1)


def _rows(name: str, content: bytes) -> Rows:
    """The cells from the first filled row and column to the last, in rows of one length."""
    rows: Rows = []
    if len(content) > _MOST_BYTES:
        return rows
    if content.startswith(WORKBOOK):
        filled = [page.to_python() for _, page in pages(name, content, None) if page.height]
        if len(filled) == 1:
            rows = [[_cell(name, cell) for cell in row] for row in filled[0]]
    else:
        text = content.decode(json.detect_encoding(content), "replace").replace("\x1a", "")
        lines = [line for line in text.splitlines() if not line.startswith("sep=")]
        mark = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=mark if mark in text else " ", skipinitialspace=True))
    places = [(at, to) for at, row in enumerate(rows) for to, cell in enumerate(row) if cell.strip()]
    if not places:
        return []
    left, right = min(to for _, to in places), max(to for _, to in places) + 1
    if (places[-1][0] - places[0][0]) * (right - left) > _MOST_BYTES:
        return []
    rows = rows[places[0][0] : places[-1][0] + 1]
    return [[cell.strip() for cell in row[left:right]] + [""] * (right - max(left, len(row))) for row in rows]


def _cell(name: str, cell: object) -> str:
    if isinstance(cell, int | float) and abs(cell) >= _LONGEST_NUMBER:
        raise DataError(f"{name}: a string of keys was saved as a number, and lost digits. Type it again as text.")
    return text_of(cell)


def _is_title(row: list[str]) -> bool:
    """Whether a row is empty, or is one cell of several words that is neither an item's name nor a row of keys."""
    words = row[0].split()
    return not any(row[1:]) and (not words or (len(words) > 1 and not _NOT_A_TITLE.fullmatch(row[0])))


def _named(cells: Collection[str]) -> bool:
    """Whether cells could be items' names, and not keys or headers: they differ, and most have a number."""
    numbered = sum(any(map(str.isdigit, cell)) for cell in cells)
    return all(cells) and len(set(cells)) == len(cells) and numbered > len(cells) / 2


def _across(name: str, rows: Rows, where: Collection[str]) -> dict[str, list[str]] | None:
    """A row of names above a row of keys, or above one for each form. Rows headed max or min may follow."""
    if len(rows := [row for row in rows if any(row)]) < 2:
        return None
    header, *below = rows
    chosen_by = set(map(fold, where))
    labels = [bool(_LABEL_HEADER.fullmatch(fold(cell))) or fold(cell) in chosen_by for cell in header]
    places = [at for at, is_label in enumerate(labels) if not is_label]
    if len(names := [header[at] for at in places]) < 3 or not _named(names):
        return None
    labelled = below if labels[0] else []
    ends = {end: row for row in labelled for end, words in _ROW_LABELS.items() if re.fullmatch(words, fold(row[0]))}
    keys = [row for row in below if row not in ends.values()]
    if not keys or (len(keys) > 1 and not chosen_by):
        if labels[0] and 1 < len(keys) < 10 and fold(header[0]):
            raise DataError(
                f"{name}: has {len(keys)} rows of keys. Keep one, or choose it by its first cell: "
                f'items = {{ file = "{name}", where = {{ "{header[0]:.40}" = "…" }} }}.'
            )
        return None
    columns = {"item": names * len(keys), "key": [row[at] for row in keys for at in places]}
    columns |= {end: [row[at] for at in places] * len(keys) for end, row in ends.items()}
    for column in where:
        for at in (at for at in range(len(header)) if fold(header[at]) == fold(column)):
            columns[column] = [row[at] for row in keys for _ in names]
    return columns


def _headless(rows: Rows) -> dict[str, list[str]] | None:
    """An item and its key in each row."""
    rows = [row for row in rows if any(row)]
    if len(rows) < 3 or len(rows[0]) != 2:
        return None
    names, keys = [re.sub(r"(?<=\d)[.):]$", "", row[0]) for row in rows], [row[1] for row in rows]
    if not (_named(names) and _named(names[:1])) or not any(keys):
        return None
    return {"item": names, "key": keys}


def _keys_alone(name: str, rows: Rows) -> dict[str, list[str]] | None:
    """Options in one row, one column or one string, perhaps after a word such as "Key"."""
    if len(rows) > 1 and len(rows[0]) > 1:
        return None
    keys = [cell for row in rows for cell in row]
    if KEY_LABEL.fullmatch(fold(keys[0]).rstrip(":=")):
        keys = keys[1:]
    if len(keys) == 1 and _STRING.fullmatch(string := re.sub(r"(?i)^key1?[:=]", "", keys[0])):
        keys = list(string)
    gaps = len(rows) > 1 and not all(keys)
    keys = ["" if key in _NO_KEY else key for key in keys]
    names = [str(number) for number in range(1, len(keys) + 1)]
    if len(keys) < 2 or keys == names or not all(map(_OPTIONS.fullmatch, keys)):
        return None
    if gaps:
        raise DataError(f"{name}: has an empty row among its keys. Delete it, or write '.' for an item with no key.")
    return {"item": names, "key": keys}
