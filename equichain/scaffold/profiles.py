"""Working out what a file holds from its headers and values alone, for `init` and `add`."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import MISSING, among, distinct, first_occurrence, id_texts, label, numbers
from equichain.readers.formats import WORKBOOK, read_sheet
from equichain.readers.item_lists import ITEM_HEADERS, ItemSet, listed
from equichain.readers.sheet import Sheet
from equichain.readers.workbooks import pages
from equichain.scaffold.file_names import named_date, natural_order
from equichain.schemas.guesses import FormGuess
from equichain.schemas.reading import Reading, fold

_PEOPLE = ("examinee", "candidate", "cand", "student", "person")
SPELLINGS = {
    "id": ["id", *(f"{who}{tail}" for who in _PEOPLE for tail in (" id", "id", " number", " no", " no.", ""))],
    "total": ["total", *(f"{kind}{gap}score" for kind in ("total", "raw") for gap in (" ", "")), "raw", "score"],
    "count": ["count", "counts", "freq", "frequency", "n"],
    "item": ["item", *ITEM_HEADERS["item"]],
    "score": ["score", "item score", "points"],
    "responses": ["responses", "response string", "answers", "response"],
    "form": ["form"],
    "date": ["date", "test date", "exam date"],
    "equated": ["equated", "scaled"],
}
_NOT_SCORES = re.compile(
    r"(^|[\W_])(id|attempt|age|sex|gender|year|site|cent(er|re)|school|grade|group|zip|time|minutes|seconds|scaled?"
    r"|percent\w*|pct|rank|pass\w*|weight|form|date|index|row|total|unnamed|cum(ul\w*)?|freq\w*|theta|stanine)($|[\W_\d])|%"
)
_MISSING_CODES = (-99, -9, 9, 99, 999)
_POSSIBLE_CODES = (-8, -7, -2, -1, 0, 77, 88, 97, 98, 99, 777, 888, 998, 999)
FEWEST_ITEMS = 4
MOST_FORMS_IN_A_FILE = 100


@dataclass(eq=False)
class FileProfile:
    """What a file seems to hold. `layout` may also be "item list", or "table" for a conversion or scale."""

    file: str
    layout: str
    sheet: str | None = None
    """Its sheet, in a workbook that has several with data."""
    part: bool = False
    """Whether these are only one form's rows, in a file that has several forms."""
    columns: dict[str, str] = field(default_factory=dict)
    """The header found for each of the plan's own column names."""
    n: int = 0
    form: str | None = None
    date: datetime.date | None = None
    date_cell: str = ""
    """The first value in its date column."""
    reading: Reading = field(default_factory=Reading)
    """What a plan says already about reading it."""
    total: Array = field(default_factory=lambda: np.zeros(0))
    weights: Array = field(default_factory=lambda: np.zeros(0))
    others: dict[str, Array] = field(default_factory=dict)
    """Columns that could be anchor scores, by header."""
    items: dict[str, Array] = field(default_factory=dict)
    """The distinct scores on each item; empty for answers."""
    numeric: dict[str, Array] = field(default_factory=dict)
    """The distinct values of each column of numbers that could be an item, or the answers to one."""
    key: ItemSet = field(default_factory=dict)
    string_length: int = 0
    blanks: bool = False
    missing: set[int] = field(default_factory=set)
    doubts: dict[FormGuess, str] = field(default_factory=dict)
    """What was found that makes a guess about this file unsafe."""

    @property
    def stem(self) -> str:
        return PurePath(self.file).stem

    @property
    def name(self) -> str:
        return (self.sheet or self.stem) + f" {self.form}" * self.part

    @property
    def place(self) -> str:
        return f"{self.file} {self.name}" if self.sheet or self.part else self.file


def profiles(file: str, content: bytes, reading: Reading | None = None) -> tuple[list[FileProfile], list[str]]:
    """A profile for each sheet and form in the file, and why any sheet was skipped."""
    sheets = [name for name, page in pages(file, content, None) if page.height] if content.startswith(WORKBOOK) else []
    reading = reading or Reading()
    if len(sheets) < 2 or reading.sheet:
        return _sheet_profiles(file, content, None, reading), []
    found, skipped = [], []
    for sheet in sheets:
        try:
            found += _sheet_profiles(file, content, sheet, reading.model_copy(update={"sheet": sheet}))
        except DataError as error:
            skipped.append(f"{file}, sheet '{sheet}'{str(error).removeprefix(file)}")
    return found, skipped


def _sheet_profiles(file: str, content: bytes, page: str | None, reading: Reading) -> list[FileProfile]:
    spellings = [*map(fold, reading.columns.values()), *(word for words in SPELLINGS.values() for word in words)]
    words = {word: word for word in spellings}
    header = read_sheet(file, content, words, reading).header
    headers = {fold(cell): cell.strip() for cell in header if fold(cell)}
    sheet = read_sheet(file, content, {cell: cell for cell in headers.values()}, reading)
    found = {name: headers[word] for name, words in SPELLINGS.items() for word in reversed(words) if word in headers}
    mapped = {name: headers[fold(cell)] for name, cell in reading.columns.items() if fold(cell) in headers}
    found = {name: cell for name, cell in found.items() if cell not in mapped.values()}
    found |= {fold(name): cell for name, cell in mapped.items() if fold(name) in SPELLINGS}
    reading = reading.model_copy(update={"columns": mapped})
    if "item" in found and not {"id", "score"} <= found.keys():
        return [FileProfile(file, "item list", key=listed(file, {file: content}))]
    if "raw" in headers and "equated" in found and len(headers) <= 7 and "id" not in found:
        return [FileProfile(file, "table")]
    if not len(sheet.rows):
        raise DataError(f"{file}: has no rows under a header. Check the export.")
    forms = _values(sheet, found.get("form"))
    if len(forms) < 2:
        return [_filled(FileProfile(file, "", page, form=next(iter(forms), None), reading=reading), sheet, found)]
    if len(forms) > MOST_FORMS_IN_A_FILE:
        raise DataError(
            f"{file}: its form column has over {MOST_FORMS_IN_A_FILE} values. Rename it, or split the file."
        )
    parts = {form: sheet.take(np.flatnonzero(among(sheet.cells[found["form"]], [form]))) for form in forms}
    return [
        _filled(FileProfile(file, "", page, part=True, form=form, reading=reading), part, found)
        for form, part in parts.items()
    ]


def _filled(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> FileProfile:
    dates = _values(sheet, found.get("date"))
    result.n = len(sheet.rows)
    result.date = _date([result.sheet or "", result.stem, *dates[:1], result.file])
    result.date_cell = dates[0] if dates else ""
    if "responses" in found:
        _responses(result, sheet, found)
    elif {"id", "item", "score"} <= found.keys():
        _long(result, sheet, found)
    else:
        _wide(result, sheet, found)
    for name, header in result.reading.columns.items():
        result.columns[fold(name) if fold(name) in SPELLINGS else name] = header
        if header in result.others:
            result.others[name] = result.others.pop(header)
    return result


def _numbers(result: FileProfile, sheet: Sheet, header: str, role: str = "items") -> Array:
    """A column without the codes that the plan says are missing. `role` is the plan's word for it, if it has one."""
    reading = result.reading
    names = {fold(header), role, *(fold(name) for name, cell in reading.columns.items() if cell == header)}
    missing = reading.missing
    if isinstance(missing, dict):
        missing = tuple(code for name, codes in missing.items() if fold(name) in names for code in codes)
    return numbers(sheet.cells[header], missing, thousands=reading.thousands)


def _responses(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    texts, _ = distinct(sheet.cells[found["responses"]])
    result.layout, result.columns = "responses", _some(found, ["id", "responses"])
    result.string_length = int(np.bincount([len(text) for text in texts]).argmax())
    result.blanks = any(len(text) != result.string_length or set(text) & set(" .-_") for text in texts)


def _long(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    names, codes = distinct(sheet.cells[found["item"]])
    scores = _numbers(result, sheet, found["score"])
    result.layout, result.columns = "long", _some(found, ["id", "item", "score"])
    result.n = len(np.unique(first_occurrence(id_texts(sheet.cells[found["id"]]))))
    groups = np.split(scores[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes)))
    _add_items(result, {name.strip(): group for name, group in zip(names, groups, strict=False) if name.strip()})
    result.blanks |= len(scores) < result.n * len(result.items)
    _doubt_blanks(result, [1 - np.isfinite(group).sum() / result.n for group in groups[: len(names)]])


def _wide(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    meaning = {cell: name for name, cell in result.reading.columns.items()}
    groups = {"cluster", *map(fold, result.reading.subgroups)}
    named = {name: fold(meaning.get(name, name)) for name in sheet.cells if name not in found.values()}
    spare = [name for name, word in named.items() if word not in groups and not _NOT_SCORES.search(word)]
    values = {name: _numbers(result, sheet, name) for name in spare}
    numeric = {name: column for name, column in values.items() if _mostly_numbers(column)}
    items = _numbered({name: column for name, column in numeric.items() if _scores(column).max(initial=0) <= 10})
    letters = _numbered({name: np.zeros(0) for name in values.keys() - numeric if _lettered(sheet, name)})
    total = _numbers(result, sheet, found["total"], "total") if "total" in found else None
    result.columns = _some(found, ["id"] if "id" in found else ["count"])
    result.weights = np.ones(result.n)
    result.numeric = {name: np.unique(column) for name, column in numeric.items()}
    if "count" in result.columns:
        result.weights = np.nan_to_num(
            numbers(sheet.cells[found["count"]], thousands=result.reading.thousands), posinf=0, neginf=0
        )
        result.n = int(result.weights.sum())
    totals_only = result.reading.layout in ("totals", "frequencies")
    itemized = len(items) >= FEWEST_ITEMS and not totals_only
    if len(letters) >= FEWEST_ITEMS and not totals_only:
        result.layout, result.items = "responses", {name: letters[name] for name in spare if name in letters}
        result.blanks = any(np.isnan(values[name]).any() for name in letters)
        _doubt_blanks(result, [np.isnan(values[name]).mean() for name in letters])
    elif itemized and (total is None or _add_up(list(items.values()), total)):
        result.layout = "items"
        _add_items(result, items)
        _doubt_blanks(result, [1 - np.isin(column, result.items[name]).mean() for name, column in items.items()])
        if total is None and (left := [name for name in numeric if name not in items]):
            result.doubts["items"] = f"column '{left[0]}' holds numbers, and was not taken for an item"
    elif total is not None and _mostly_numbers(total):
        _add_totals(result, total, numeric)
        result.columns["total"] = found["total"]
        _doubt_columns(result, sheet, total)
        _doubt_ends(result)
    else:
        raise DataError(
            f"{result.file}: has no total, item scores or responses that can be told apart. Head the total's "
            "column 'total', or write the plan by hand and name its header in columns."
        )


def _doubt_blanks(result: FileProfile, shares: Sequence[float]) -> None:
    """`shares` has the share of blanks in each item. Where most skip one, it was probably not put to them."""
    if max(shares, default=0) > 0.4:
        result.doubts["blanks"] = f"an item is blank for {max(shares):.0%} of the examinees"


def _doubt_columns(result: FileProfile, sheet: Sheet, total: Array) -> None:
    for header in () if result.reading.maps("total") else sheet.cells:
        rival = fold(header) in SPELLINGS["total"] and header != result.columns["total"]
        if rival and not np.array_equal(numbers(sheet.cells[header]), total, equal_nan=True):
            result.doubts["columns"] = f"'{result.columns['total']}' was taken for the total, and '{header}' differs"
    count = result.columns.get("count")
    if count and len(total) > 5 and (np.diff(result.weights) == 1).all():
        result.doubts["columns"] = f"'{count}' was taken for a count of examinees, and may only number the rows"
    elif count and fold(count) == "n" and len(np.unique(total)) < len(total) and not result.others:
        result.doubts["columns"] = f"'{count}' was taken for a count of examinees, though totals repeat"


def _doubt_ends(result: FileProfile) -> None:
    """A lowest or highest total that is a usual code for no score, and a standard deviation from any other."""
    known = np.isfinite(result.total) & (result.weights > 0)
    total, weights = result.total[known], result.weights[known]
    for end in (total.min(), total.max()) if len(np.unique(total)) > 3 else ():
        rest = total != end
        spread = np.sqrt(np.cov(total[rest], aweights=weights[rest], ddof=0))
        if end in _POSSIBLE_CODES and np.abs(total[rest] - end).min() > spread * (1 + 15 / weights.sum()):
            result.doubts["missing"] = f"the total {end:g} stands apart, and may be a code for no score"


def _add_totals(result: FileProfile, total: Array, others: dict[str, Array]) -> None:
    rest = total[np.isfinite(total) & ~np.isin(total, _MISSING_CODES)]
    if len(rest):
        low, high = min(rest.min(), 0), rest.max()
        result.missing = {code for code in _MISSING_CODES if code in total and not 1.5 * low <= code <= 1.5 * high}
    total, *columns = (np.where(np.isin(one, list(result.missing)), np.nan, one) for one in (total, *others.values()))
    result.layout, result.total = "totals", total
    # With one row for each total, no other column can be examinees' scores on an anchor.
    if "count" not in result.columns or len(np.unique(total)) < len(total):
        result.others = {name: one for name, one in zip(others, columns, strict=True) if _mostly_numbers(one)}


def _add_items(result: FileProfile, items: dict[str, Array]) -> None:
    for name, column in items.items():
        result.items[name] = _scores(column)
        result.missing |= {code for code in _MISSING_CODES if code in column and code not in result.items[name]}
        result.blanks |= bool(np.isnan(column).any() or result.missing)


def _scores(column: Array) -> Array:
    """An item's distinct scores, without a code such as 9 or 99 that stands far from the others."""
    values = np.unique(column[np.isfinite(column)])
    return np.asarray(values[~np.isin(values, _MISSING_CODES) | ((values == 9) & np.isin([7, 8], values).any())])


def _numbered(columns: dict[str, Array]) -> dict[str, Array]:
    """Where most of the columns have a digit in their names, the others are not items."""
    numbered = {name: column for name, column in columns.items() if re.search(r"\d", name)}
    return numbered if len(numbered) > len(columns) / 2 else columns


def _add_up(items: list[Array], total: Array) -> bool:
    sums = sum(np.where(np.isin(column, _scores(column)), column, 0) for column in items)
    return bool(np.mean(np.isclose(sums, total)) > 0.9)


def _mostly_numbers(column: Array) -> bool:
    return bool(np.isfinite(column).sum() > np.isinf(column).sum())


def _lettered(sheet: Sheet, name: str) -> bool:
    lengths = [len(text.strip()) for text in distinct(sheet.cells[name])[0] if label(text) not in MISSING]
    return 0 < max(lengths, default=0) <= 2


def _some(found: dict[str, str], names: Sequence[str]) -> dict[str, str]:
    return {name: found[name] for name in names if name in found}


def _values(sheet: Sheet, header: str | None) -> list[str]:
    """A column's distinct values that are not blank, in order."""
    texts = distinct(sheet.cells[header])[0] if header else []
    values = {label(text): text.strip() for text in reversed(texts) if label(text) not in MISSING}
    return sorted(values.values(), key=natural_order)


def _date(texts: Sequence[str]) -> datetime.date | None:
    """The first date that gives more than a year, or else the first year."""
    dates = list(filter(None, map(named_date, texts)))
    return next((date for date in dates if date.year == dates[0].year and date.month > 1), dates[0] if dates else None)
