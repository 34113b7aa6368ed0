"""Working out what a file holds from its headers and values alone, for `init` and `add`."""

import datetime
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from equichain.errors import DataError
from equichain.readers.cells import (
    MISSING,
    among,
    distinct,
    first_occurrence,
    is_empty,
    is_number,
    label,
    numbers,
    take,
)
from equichain.readers.formats import WORKBOOK, read_sheet
from equichain.readers.sheet import Sheet, texts_of
from equichain.readers.workbooks import pages
from equichain.scaffold.file_names import named_date, natural_order
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.headerless_files import first_records, guessed_shape, likeliest_header
from equichain.scaffold.headers import SPELLINGS, candidates, named_columns, names_a_version, names_sampling_weight
from equichain.scaffold.key_files import item_lists
from equichain.scaffold.score_columns import add_scores
from equichain.schemas.reading import Reading, fold
from equichain.schemas.row_labels import row_label

MOST_FORMS_IN_A_FILE = 100
FEWEST_CLUSTERS = 20


def profiles(
    file: str, content: bytes, reading: Reading | None = None, lists: Sequence[FileProfile] = ()
) -> tuple[list[FileProfile], list[str]]:
    """A profile for each sheet and form in the file, and why any sheet was skipped.

    `lists` has the keys that may show where the answers are in a file with no header.
    """
    sheets = [name for name, page in pages(file, content, None) if page.height] if content.startswith(WORKBOOK) else []
    reading = reading or Reading()
    if len(sheets) < 2 or reading.sheet:
        return _sheet_profiles(file, content, None, reading, lists), []
    found, skipped = [], []
    for sheet in sheets:
        try:
            found += _sheet_profiles(file, content, sheet, reading.model_copy(update={"sheet": sheet}), lists)
        except DataError as error:
            skipped.append(f"{file}, sheet '{sheet}'{str(error).removeprefix(file)}")
    return found, skipped


def _sheet_profiles(
    file: str, content: bytes, page: str | None, reading: Reading, lists: Sequence[FileProfile]
) -> list[FileProfile]:
    spellings = [*map(fold, reading.columns.values()), *(word for words in SPELLINGS.values() for word in words)]
    given = {"names": list(reading.names), "positions": {name: list(at) for name, at in reading.positions.items()}}
    reading = reading.model_copy(update={"names": (), "positions": {}})
    header = likeliest_header(file, content, spellings, reading)
    if found_lists := item_lists(file, content, header, reading):
        return found_lists
    whole = FileProfile(file, "", page)
    if named_columns(filter(fold, header)).keys() <= {"count"} or any(map(is_number, header)):
        records = first_records(content, reading.encoding)
        if records or not named_columns(filter(fold, header)):
            whole.shape = {key: value for key, value in given.items() if value}
        if records and not (whole.shape and (given["positions"] or _is_as_wide(file, content, reading, whole))):
            whole.shape = guessed_shape(whole, records, lists)
    if whole.shape:
        reading = Reading.model_validate(reading.model_dump(exclude_unset=True) | whole.shape)
        header = read_sheet(file, content, {name: name for name in reading.names or reading.positions}, reading).header
    headers = {fold(cell): cell.strip() for cell in header if fold(cell)}
    found = named_columns(headers.values())
    if "total" in found:  # Beside a total, no score rests on columns that share a header.
        repeated = {word for word, times in Counter(map(fold, header)).items() if times > 1}
        headers = {word: cell for word, cell in headers.items() if word not in repeated or cell in found.values()}
    sheet = read_sheet(file, content, {cell: cell for cell in headers.values()}, reading)
    mapped = {name: headers[fold(cell)] for name, cell in reading.columns.items() if fold(cell) in headers}
    found = {name: cell for name, cell in found.items() if cell not in mapped.values()}
    found |= {fold(name): cell for name, cell in mapped.items() if fold(name) in SPELLINGS}
    reading = reading.model_copy(update={"columns": mapped})
    if "raw" in headers and "equated" in found and len(headers) <= 7 and "id" not in found:
        return [FileProfile(file, "table")]
    if not len(sheet.rows):
        raise DataError(f"{file}: has no rows under a header. Check the export.")
    sheet = _without_summary_rows(whole, sheet)
    if "id" in found and not reading.maps("id") and fold(found["id"]) not in SPELLINGS["id"]:
        # Exports have columns for ids that nobody filled in.
        filled = [cell for cell in candidates("id", sheet.cells) if not is_empty(sheet.cells[cell]).any()]
        found = found | {"id": filled[0]} if filled else {name: cell for name, cell in found.items() if name != "id"}
    whole.form_column, whole.reading = found.get("form", "form"), reading
    forms = _values(sheet, found.get("form"))
    if len(forms) < 2:
        whole.form = forms[0] if forms and not names_a_version(whole.form_column) else None
        return [_filled(whole, sheet, found)]
    if len(forms) > MOST_FORMS_IN_A_FILE:
        raise DataError(
            f"{file}: its form column has over {MOST_FORMS_IN_A_FILE} values. Rename it, or split the file."
        )
    parts = {form: sheet.take(np.flatnonzero(among(sheet.cells[found["form"]], [form]))) for form in forms}
    return [_filled(replace(deepcopy(whole), part=True, form=form), part, found) for form, part in parts.items()]


def _is_as_wide(file: str, content: bytes, reading: Reading, whole: FileProfile) -> bool:
    """Whether the plan's `names` fit the file's rows."""
    try:
        read_sheet(file, content, {}, reading.model_copy(update={"names": tuple(whole.shape["names"])}))
    except DataError:
        return False
    return True


def _without_summary_rows(result: FileProfile, sheet: Sheet) -> Sheet:
    """The examinees' rows. A first or last row whose label is no name, such as "Overall average", is excluded."""
    kept = np.ones(len(sheet.rows), bool)
    ends = np.unique(np.clip([0, 1, len(kept) - 3, len(kept) - 2, len(kept) - 1], 0, len(kept) - 1))
    for header, cells in list(sheet.cells.items())[:3]:
        for text in dict.fromkeys(texts_of(take(cells, ends))):
            if " " in text and (found := row_label(text)) and not found.could_be_name:
                rows = among(cells, [text])
                if rows.sum() == 1 < kept.sum():
                    kept &= ~rows
                    result.exclude.append(
                        {"reason": "not examinees", "column": header, "equals": text, "scored": False}
                    )
                    if found.meanings == {"highest"}:
                        row = sheet.take(np.flatnonzero(rows)).cells
                        result.possible = {name: float(numbers(cell)[0]) for name, cell in row.items()}
    return sheet if kept.all() else sheet.take(np.flatnonzero(kept))


def _filled(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> FileProfile:
    dates = _values(sheet, found.get("date"))
    result.date = _date([result.sheet or "", result.stem, *dates[:1], result.file])
    result.date_cell = dates[0] if dates else ""
    if {"id", "attempt"} <= found.keys() and "item" not in found:
        attempts, ids = numbers(sheet.cells[found["attempt"]]), sheet.cells[found["id"]]
        later = attempts > (first := 0 if (attempts == 0).mean() > 0.5 else 1)
        if later.any() and not later.all() and len(np.unique(first_occurrence(ids))) < len(ids):
            result.exclude = [*result.exclude, {"reason": "repeaters", "column": found["attempt"], "above": first}]
            sheet = sheet.take(np.flatnonzero(~later))
    result.n = len(sheet.rows)
    add_scores(result, sheet, found)
    if "total" in found and result.layout != "long":
        result.own_total, result.cells = (found["total"], numbers(sheet.cells[found["total"]])), dict(sheet.cells)
    for one in filter(None, [result, result.without_key]):
        _add_sampling(one, sheet, found)
        for name, header in one.reading.columns.items():
            one.columns[fold(name) if fold(name) in SPELLINGS else name] = header
            if header in one.others:
                one.others[name] = one.others.pop(header)
    return result


def _add_sampling(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    """A column of sampling weights, and with it the schools that were sampled, if there are enough of them."""
    if "weight" not in found or result.reading.maps("weight") or "count" in result.columns or result.layout == "long":
        return
    weights = numbers(sheet.cells[found["weight"]])
    if not np.isfinite(weights).any() or np.ptp(weights[np.isfinite(weights)]) == 0:
        return
    result.columns["weight"] = found["weight"]
    if rivals := candidates("weight", sheet.cells)[1:]:
        result.doubts["columns"] = f"'{found['weight']}' was taken for the sampling weight, and '{rivals[0]}' was not"
    elif (weights[np.isfinite(weights)] % 1 == 0).all():
        result.doubts["columns"] = f"'{found['weight']}' was taken for a sampling weight, and may be a count"
    elif not names_sampling_weight(found["weight"]):
        result.doubts["columns"] = f"'{found['weight']}' was taken for a sampling weight, and may be another weight"
    schools = sheet.cells.get(found.get("cluster", ""))
    if schools is not None and not is_empty(schools).any() and len(distinct(schools)[0]) >= FEWEST_CLUSTERS:
        result.columns["cluster"] = found["cluster"]


def _values(sheet: Sheet, header: str | None) -> list[str]:
    """A column's distinct values that are not blank, in order."""
    texts = distinct(sheet.cells[header])[0] if header else []
    values = {label(text): text.strip() for text in reversed(texts) if label(text) not in MISSING}
    return sorted(values.values(), key=natural_order)


def _date(texts: Sequence[str]) -> datetime.date | None:
    """The first date that gives more than a year, or else the first year."""
    dates = list(filter(None, map(named_date, texts)))
    return next((date for date in dates if date.year == dates[0].year and date.month > 1), dates[0] if dates else None)
