"""SPSS, Stata and SAS data files, which pyreadstat reads."""

import codecs
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.errors import DataError
from equichain.readers.cells import Cells, take, text_of
from equichain.readers.readstat_process import EXTENDED_MISSING, Undecodable, Unreadable, Variables, opened
from equichain.readers.sheet import (
    END_ROWS,
    MAX_CELLS,
    MAX_ROWS,
    Coding,
    Sheet,
    Wanted,
    check_size,
    end_positions,
    locate,
)
from equichain.readers.value_labels import as_named

MAX_UNPACKED_BYTES = 8 * MAX_CELLS
_SPSS, _STATA, _SAS, _TRANSPORT = "an SPSS", "a Stata", "a SAS", "a SAS transport"
_STARTS = {
    _SPSS: re.compile(rb"\$FL[23]"),
    _STATA: re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    _SAS: re.compile(rb"\x00{12}"),
    _TRANSPORT: re.compile(rb"HEADER RECORD\*{7}LIB"),
}
_READERS = {_SPSS: "read_sav", _STATA: "read_dta", _SAS: "read_sas7bdat", _TRANSPORT: "read_xport"}
_TRANSPORT_RECORD = 80
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>1(1[89]|2)")


def statistics_format(content: bytes) -> str | None:
    """The format of a statistics package that a file's first bytes show."""
    return next((kind for kind, start in _STARTS.items() if start.match(content)), None)


def read_statistics_file(source: str, content: bytes, wanted: Wanted, kind: str, encoding: str | None) -> Sheet:
    """The wanted variables as codes, with declared missing values as blanks. Case 1 is row 2, as below a header."""
    options: dict[str, Any] = {"output_format": "dict"}
    if kind == _SPSS:
        options["user_missing"] = True  # An exclusion may name a code that is declared missing.
    elif kind == _TRANSPORT or (kind == _STATA and not _UNICODE_STATA.match(content)):
        options["encoding"] = encoding and codecs.lookup(encoding).name  # The other formats state their own.
    if kind == _TRANSPORT and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise DataError(f"{source}: holds several SAS data sets. Export the one that is needed by itself.")
    try:
        with opened(content, _READERS[kind]) as read:
            return _sheet(source, partial(read, **options), wanted, kind, content)
    except Undecodable:
        advice = 'name its own: encoding = "cp1252"' if "encoding" in options else "as CSV"
        raise DataError(
            f"{source}: has text that is not in the encoding expected. Save it again in Unicode, or {advice}."
        ) from None
    except Unreadable:
        raise DataError(
            f"{source}: starts like {kind} file, but cannot be read. It may be damaged or cut short. "
            "Export it again, or save it as CSV."
        ) from None


def _sheet(source: str, read: Callable[..., Variables], wanted: Wanted, kind: str, content: bytes) -> Sheet:
    about = read(metadataonly=True)[1]
    header = [name or "" for name in about["column_names"]]
    if not (found := locate(source, header, wanted)):
        return Sheet(source, wanted, header, {}, np.arange(0))
    used, width = {header[at] for at in found.values()}, max(sum(about["variable_storage_width"].values()), len(header))
    stated = _transport_rows(content, width) if kind == _TRANSPORT else about["number_rows"] or 0
    _check_size(source, stated, len(found), width)
    # A compressed file need not state how many cases it has.
    most = min(MAX_ROWS, MAX_CELLS // len(found), MAX_UNPACKED_BYTES // width)
    # Lists spare the time of loading pandas, but take four times its memory.
    output = "dict" if 0 < stated * len(used) < 1_000_000 else "pandas"
    extended = {"user_missing": True} if kind == _STATA else {}
    values, found_out = read(usecols=list(used), row_limit=most + 1, output_format=output, **extended)
    about["missing_user_values"] = found_out["missing_user_values"] if extended else {}
    count = max(map(len, values.values()), default=0)
    _check_size(source, count, len(found), width)
    if about["number_rows"] not in (None, 0, count) or not values.keys() >= used:
        raise Unreadable
    cells = {name: _cells(values[header[at]]) for name, at in found.items()}
    for name in (name for name in found if name.casefold() == "responses" and kind != _STATA):
        cells[name] = _with_trailing_spaces(cells[name], about, header[found[name]])
    codings = {name: coding for name, at in found.items() if (coding := _coding(cells[name], about, header[at]))}
    sheet = as_named(Sheet(source, wanted, header, cells, np.arange(2, count + 2), codings=codings), {})
    places, outer = end_positions(count), _end_rows(read, count)
    outer |= {header[at]: take(sheet.cells[name], places) for name, at in found.items()}
    return replace(sheet, ends=list(outer.items()), end_rows=places + 2)


def _transport_rows(content: bytes, width: int) -> int:
    """The format states no number of rows, but only spaces follow the last whole one."""
    start = content.find(b"HEADER RECORD*******OBS") + _TRANSPORT_RECORD
    rows, spare = divmod(len(content) - start, width)
    if len(content) % _TRANSPORT_RECORD or content[len(content) - spare :].strip(b" \0"):
        raise Unreadable
    return rows


def _check_size(source: str, rows: int, columns: int, width: int) -> None:
    check_size(source, rows, columns)
    if rows * width > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{source}: unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB, the limit. Save it without the variables "
            "that are not used."
        )


def _cells(values: Any) -> Cells:
    return values if isinstance(values, np.ndarray) else pa.array(map(text_of, values), pa.string())


def _with_trailing_spaces(cells: Cells, about: Mapping[str, Any], variable: str) -> Cells:
    """Strings at their declared width. The library drops the last spaces, which are omitted answers."""
    declared = re.fullmatch(r"A([0-9]+)", about["original_variable_types"].get(variable) or "")
    width = int(declared[1]) if declared else about["variable_storage_width"][variable]
    return cells if isinstance(cells, np.ndarray) else pc.utf8_rpad(cells, width)


def _coding(cells: Cells, about: Mapping[str, Any], variable: str) -> Coding | None:
    letters = {letter: EXTENDED_MISSING[letter] for letter in about["missing_user_values"].get(variable, ())}
    declared = about["variable_value_labels"].get(variable, {})
    labels = {text_of(letters.get(code, code)): text for code, text in declared.items()}
    missing = [(each["lo"], each["hi"]) for each in about["missing_ranges"].get(variable, ())]
    missing += [(code, code) for code in letters.values()]
    written = {text_of(code): f".{letter}" for letter, code in letters.items()}
    return Coding(cells, labels, missing, written) if labels or missing else None


def _end_rows(read: Callable[..., Variables], count: int) -> dict[str, Cells]:
    """The first and last cases of every variable, or of none if the text of one that is not in use cannot be read."""
    with suppress(Undecodable):
        parts = [read(row_limit=END_ROWS, disable_datetime_conversion=True)[0]]
        if count > END_ROWS:
            parts.append(read(row_offset=max(END_ROWS, count - END_ROWS), disable_datetime_conversion=True)[0])
        values = {name or "": [value for part in parts for value in part[name]] for name in parts[0]}
        return {name: _cells(own) for name, own in values.items() if len(own) == min(count, 2 * END_ROWS)}
    return {}
