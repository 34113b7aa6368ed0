"""A file or DataFrame as a sheet. A file's format is told from its first bytes, not its name."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import Cells, text_of
from equichain.readers.delimited import has_header, read_delimited
from equichain.readers.fixed_width import read_fixed_width
from equichain.readers.headerless import NO_HEADER
from equichain.readers.sheet import END_ROWS, Sheet, Wanted, check_size, end_positions, locate
from equichain.readers.statistics_files import read_statistics_file, statistics_format
from equichain.readers.value_labels import as_named, missing_values, named_values
from equichain.readers.workbooks import read_workbook
from equichain.schemas.reading import Reading

if TYPE_CHECKING:
    from pandas import DataFrame

WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1"
_UNREAD = {b"\x1f\x8b": "compressed", b"%PDF": "a PDF"}


def read_sheet(source: str, content: bytes, wanted: Wanted, reading: Reading | None = None) -> Sheet:
    """The wanted columns of a delimited text, fixed-width text, workbook, Parquet, SPSS, Stata or SAS file."""
    if not content or content.isspace():
        raise DataError(f"{source}: is empty. Check the export.")
    for start, kind in _UNREAD.items():
        if content.startswith(start):
            raise DataError(f"{source}: looks like it is {kind}. Save it as CSV, Excel or Parquet.")
    keys = reading or Reading()
    if package := statistics_format(content):
        sheet = read_statistics_file(source, content, wanted, package, keys.encoding)
        return as_named(sheet, named_values(keys), missing_values(keys))
    if content.startswith(PARQUET):
        return _read_parquet(source, content, wanted)
    if content.startswith(WORKBOOK):
        sheet = read_workbook(source, content, wanted, keys.sheet, keys.names)
    else:
        text = utf8(content, keys.encoding)
        if keys.positions and not has_header(text, wanted):
            return read_fixed_width(source, text, wanted, keys.positions)
        sheet = read_delimited(source, text, wanted, keys.names)
    if keys.names:
        return replace(sheet, advice="Every column in use must be in names.")
    return replace(sheet, advice=NO_HEADER) if reading and not sheet.cells else sheet


def utf8(content: bytes, encoding: str | None) -> bytes:
    """A text file in UTF-8, without a byte-order mark or a final Ctrl-Z."""
    encoding = encoding or json.detect_encoding(content)  # by byte-order mark, or else UTF-8
    if encoding != "utf-8" or not content.isascii():
        content = content.decode(encoding, "replace").removeprefix("\ufeff").encode(errors="replace")
    return content.rstrip(b"\x1a\r\n") + b"\n" if b"\x1a" in content[-3:] else content


def frame_sheet(source: str, frame: "DataFrame", wanted: Wanted) -> Sheet:
    """The wanted columns of a DataFrame, numbered as if it were saved with a header in row 1."""
    frame = with_named_index(frame)
    header, series = list(map(str, frame.columns)), _columns(frame)
    found = locate(source, header, wanted)
    check_size(source, len(frame), len(found))
    cells = {name: _series_cells(series[position]) for name, position in found.items()}
    places, read = end_positions(len(frame)), {position: cells[name] for name, position in found.items()}
    ends = [
        (name, _ends(read[at], places) if at in read else _series_cells(series[at].take(places)))
        for at, name in enumerate(header)
    ]
    if frame.index.nlevels == 1 and frame.index.dtype.kind not in "iuf":
        ends.insert(0, ("", _series_cells(frame.index[places].to_series())))  # where `loc["mean"] = …` puts its label
    return Sheet(source, wanted, header, cells, np.arange(2, len(frame) + 2), ends=ends, end_rows=places + 2)


def _ends(cells: Cells, places: Array) -> Cells:
    """The cells at their `end_positions`. Arrow is quicker to join two slices than to pick rows."""
    if isinstance(cells, pa.Array) and len(cells) > len(places):
        return pa.concat_arrays([cells[:END_ROWS], cells[-END_ROWS:]])
    return cells.take(places)


def with_named_index(frame: "DataFrame") -> "DataFrame":
    """The frame with each named level of its index as a column, as `set_index` and `groupby` leave them."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels, allow_duplicates=True) if levels else frame


def _columns(frame: "DataFrame") -> list[Any]:
    """Each column as a Series or, for a lone column of integers, as an array, which pandas gives far sooner."""
    if frame.shape[1] == 1 and (values := frame.to_numpy()).dtype.kind in "iu":
        return [values[:, 0]]
    return [column for _, column in frame.items()]


def _series_cells(series: Any) -> Cells:
    if isinstance(series, np.ndarray):
        return series
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufb":
        return series.to_numpy()
    try:
        return _arrow_cells(pa.array(series.array if hasattr(series.array, "__arrow_array__") else series))
    except (pa.ArrowException, OverflowError):
        texts = ["" if absent else text_of(cell) for cell, absent in zip(series, series.isna(), strict=True)]
        return pa.array(texts, pa.string())


def _arrow_cells(column: Any) -> Cells:
    # NumPy has no blank integer, and as floats long ids would lose their last digits.
    if (pa.types.is_integer(column.type) and not column.null_count) or pa.types.is_floating(column.type):
        return np.asarray(column)
    texts = column.cast(pa.string())
    return pc.fill_null(texts, "") if texts.null_count else texts


def _read_parquet(source: str, content: bytes, wanted: Wanted) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        header = file.schema_arrow.names
        found = locate(source, header, wanted)
        check_size(source, file.metadata.num_rows, len(found))
        table = file.read([header[position] for position in set(found.values())], use_threads=False)
        cells = {name: _arrow_cells(table[header[position]]) for name, position in found.items()}
        ends = _parquet_ends(file)
    except (pa.ArrowException, OSError):
        raise DataError(f"{source}: is damaged Parquet, or has nested columns. Export it again.") from None
    rows = np.arange(2, file.metadata.num_rows + 2)
    return Sheet(source, wanted, header, cells, rows, ends=ends, end_rows=rows[end_positions(len(rows))])


def _parquet_ends(file: Any) -> list[tuple[str, Cells]]:
    """The first and last rows of each column of text or numbers, read from the row groups that hold them."""
    sizes = np.array([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)], int)
    groups = np.flatnonzero((sizes.cumsum() - sizes < END_ROWS) | (sizes.sum() - sizes.cumsum() < END_ROWS))
    places, ends = end_positions(sizes[groups].sum()), []
    for name in dict.fromkeys(field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)):
        with suppress(pa.ArrowException):  # an unused column may be of a type that has no text
            column = file.read_row_groups(groups.tolist(), [name], use_threads=False).column(0)
            ends.append(("" if name.startswith("__index_level_") else name, _arrow_cells(column.take(places))))
    return ends
