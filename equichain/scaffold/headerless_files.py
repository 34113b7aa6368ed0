"""The `names` or `positions` of a text file that has no header, where its values and a key can tell them."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from equichain.errors import DataError
from equichain.readers.cells import MISSING, is_number, label
from equichain.readers.formats import read_sheet, utf8
from equichain.readers.sheet import names_a_person
from equichain.scaffold.file_profile import FEWEST_ITEMS, FileProfile
from equichain.scaffold.headers import named_columns
from equichain.scaffold.key_files import closest_key
from equichain.schemas.reading import Reading

_BYTES_JUDGED = 200_000
_FEWEST_RECORDS = 5
_NO_ANSWER = " .-_*"


def first_records(content: bytes, encoding: str | None) -> list[str]:
    """The first lines of a text whose first line is like the others. Empty if it may have a header."""
    lines = utf8(content[:_BYTES_JUDGED], encoding).decode(errors="replace").splitlines()
    lines = [line for line in (lines[:-1] if len(content) > _BYTES_JUDGED else lines) if line.strip()]
    if len(lines) < _FEWEST_RECORDS or "\0" in "".join(lines):
        return []
    if not any(mark in lines[-1] for mark in "\t,;"):
        # Lines of fixed width: in each place, the first has a kind of character that some other has.
        kinds = [re.sub(r"\d", "9", re.sub(r"[^\W\d]", "A", line)) for line in lines]
        odd = sum(all(other[at : at + 1] != kind for other in kinds[1:]) for at, kind in enumerate(kinds[0]))
        return lines if odd <= 0.1 * len(kinds[0]) and any(map(str.isalnum, lines[0])) else []
    first, *below = _cells(lines)
    if any(map(names_a_person, first)) or _counts_off(first):
        return []
    columns = zip(first, *(row for row in below if len(row) == len(first)), strict=True)
    alike = all(label(top) in MISSING or _kind(top) in map(_kind, rest) for top, *rest in columns)
    return lines if alike else []


def likeliest_header(file: str, content: bytes, words: Iterable[str], reading: Reading) -> Sequence[str]:
    """The row that is most like a header of these words. Records of numbers alone have none."""
    records = first_records(content, reading.encoding)
    if records and not any(map(str.isalpha, "".join(records))):
        return []
    top = utf8(content[:_BYTES_JUDGED], reading.encoding).decode(errors="replace").splitlines()[:1]
    cells = _cells(top)[0] if top and re.search("[\t,;]", top[0]) and "\0" not in top[0] else []
    known = cells if _counts_off(cells) else [*named_columns(cells).values(), *filter(names_a_person, cells)]
    return read_sheet(file, content, {word: word for word in (*words, *known)}, reading).header


def _counts_off(cells: list[str]) -> bool:
    """Whether a row's numbers rise as items' numbers do in a header."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(numbers) >= FEWEST_ITEMS and numbers == sorted(set(numbers))


def guessed_shape(data: FileProfile, lines: list[str], lists: Sequence[FileProfile]) -> dict[str, Any]:
    """The reading keys that stand for a header. A doubt about them is noted in `data`."""
    keys = [one for one in lists if any(item.key for item in one.key.values())]
    if any(mark in lines[-1] for mark in "\t,;") or max(map(len, lines[-1].split()[1:]), default=9) < FEWEST_ITEMS:
        if names := _names(data, _cells(lines), keys):
            return {"names": names}
        raise DataError(
            f"{data.file}: has no header, and its values do not show what each column is. Name them in order, as "
            "in `equichain init --names id,total`, or as names in the plan's [data]."
        )
    if (key := closest_key(data, keys)) and (positions := _positions(data, lines, key)):
        return {"positions": positions}
    raise DataError(
        f"{data.file}: has no header, and no key shows where its answers are. Give each field's first and last "
        "character, as in `equichain init --positions id=1-8,responses=10-69`, or as positions in the plan's [data]."
    )


def _cells(lines: list[str]) -> list[list[str]]:
    mark = next((mark for mark in "\t;," if mark in lines[-1]), None)
    rows = csv.reader(lines, delimiter=mark) if mark else map(str.split, lines)
    try:
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error:  # The reader names the fault.
        return [[line] for line in lines]


def _kind(cell: str) -> str:
    return (
        "9" if is_number(cell) else re.sub(r"\d+", "9", re.sub(r"[^\W\d]{2,}", "word", re.sub(r"[^\W\d]", "a", cell)))
    )


def _names(data: FileProfile, rows: list[list[str]], keys: list[FileProfile]) -> list[str]:
    """Perhaps an id, and then one string of answers, a column for each item of a key, or 0s and 1s."""
    columns = [set(map(label, column)) for column in zip(*rows, strict=False)]
    names = ["id"] * (len(columns[0]) == len(rows) and len(columns) > 1)
    rest = [column - MISSING for column in columns[len(names) :]]
    if len(rest) == 1 and any(len(key.key) == len(rows[0][-1]) >= FEWEST_ITEMS for key in keys):
        return [*names, "responses"]
    if key := closest_key(data, [key for key in keys if len(key.key) == len(rest)]):
        return names + [item.name for item in key.key.values()]
    if len(rest) >= FEWEST_ITEMS and set().union(*rest) <= {"0", "1"}:
        data.doubts["items"] = "there is no header, so each column of 0s and 1s was taken for an item"
        stem = data.stem + "." * data.stem[-1].isdigit()
        return names + [f"{stem}{number}" for number in range(1, len(rest) + 1)]
    return []


def _positions(data: FileProfile, lines: list[str], key: FileProfile) -> dict[str, list[int]]:
    """The answers are the one run of as many places as the key has, or else the run that agrees with it far best."""
    width, items = max(map(len, lines)), list(key.key.values())
    grid = np.array([list(line.lower().ljust(width))[:width] for line in lines])
    options = [[answer.lower() for answer in item.key] for item in items]
    lettered = any(answer.isalpha() for answers in options for answer in answers)
    marks = {*("abcde" if lettered else "0123456789"), *(answer for answers in options for answer in answers)}
    marked, blank = np.isin(grid, list(marks)), np.isin(grid, list(_NO_ANSWER))
    answered = ((marked | blank).mean(axis=0) >= 0.9) & (marked.mean(axis=0) >= 0.3)
    keyed = [(at, answers) for at, answers in enumerate(options) if answers and len(answers[0]) == 1]
    agreement = {
        start: np.mean([np.isin(grid[:, start + at], answers).mean() for at, answers in keyed])
        for start in range(width - len(items) + 1)
        if keyed and all(answered[start + at] for at, _ in keyed)
    }
    starts = sorted(agreement, key=agreement.__getitem__, reverse=True)
    if not starts or (starts[1:] and agreement[starts[0]] < agreement[starts[1]] + 0.1):
        return {}
    after = grid[:, starts[0] + len(items) :][:, :1]
    if (lettered and starts[1:]) or np.char.isalnum(after).sum() > len(lines) / 2:
        data.doubts["items"] = f"the records seem to have more answers or points than {key.file} has items"
    positions = {"responses": [starts[0] + 1, starts[0] + len(items)]}
    # An id is a first field that is there in each record, and never repeats.
    fields = [re.match(r" *[A-Za-z]{0,3}\d*", line[: starts[0]]) for line in lines]
    ends = {field.end() for field in fields if field}
    if len(ends) == 1 and (end := ends.pop()) and len({line[:end] for line in lines}) == len(lines):
        return {"id": [1, end]} | positions
    return positions
