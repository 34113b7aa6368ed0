"""A file or DataFrame as a sheet. A file's format is told from its first bytes, not its name."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.errors import DataError
from equichain.readers.cells import Cells, text_of
from equichain.readers.delimited import read_delimited
from equichain.readers.sheet import Sheet, Wanted, check_size, locate
from equichain.readers.workbooks import read_workbook
from equichain.schemas.reading import Reading

if TYPE_CHECKING:
    from pandas import DataFrame

WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1"
_UNREAD = {b"\x1f\x8b": "compressed", b"$FL": "an SPSS system file", b"%PDF": "a PDF", bytes(12): "a SAS data set"}


def read_sheet(source: str, content: bytes, wanted: Wanted, reading: Reading | None = None) -> Sheet:
    """The wanted columns of a delimited text, workbook or Parquet file."""
    if not content or content.isspace():
        raise DataError(f"{source}: is empty. Check the export.")
    for start, kind in _UNREAD.items():
        if content.startswith(start):
            raise DataError(f"{source}: looks like it is {kind}. Save it as CSV, Excel or Parquet.")
    if content.startswith(WORKBOOK):
        return read_workbook(source, content, wanted, reading.sheet if reading else None)
    if content.startswith(PARQUET):
        return _read_parquet(source, content, wanted)
    return read_delimited(source, content, wanted, reading.encoding if reading else None)


def frame_sheet(source: str, frame: "DataFrame", wanted: Wanted) -> Sheet:
    """The wanted columns of a DataFrame, numbered as if it were saved with a header in row 1."""
    frame = with_named_index(frame)
    labels = frame.columns.tolist()
    header = [str(label) for label in labels]
    found = locate(source, header, wanted)
    check_size(source, len(frame), len(found))
    cells = {name: _series_cells(frame[labels[position]]) for name, position in found.items()}
    return Sheet(source, wanted, header, cells, np.arange(2, len(frame) + 2))


def with_named_index(frame: "DataFrame") -> "DataFrame":
    """The frame with each named level of its index as a column, as `set_index` and `groupby` leave them."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels, allow_duplicates=True) if levels else frame


def _series_cells(series: Any) -> Cells:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufb":
        return series.to_numpy()
    try:
        return _arrow_cells(pa.array(series))
    except (pa.ArrowException, OverflowError):
        texts = ["" if absent else text_of(cell) for cell, absent in zip(series, series.isna(), strict=True)]
        return pa.array(texts, pa.string())


def _arrow_cells(column: Any) -> Cells:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return np.asarray(column)
    return pc.fill_null(column.cast(pa.string()), "")


def _read_parquet(source: str, content: bytes, wanted: Wanted) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        header = file.schema_arrow.names
        found = locate(source, header, wanted)
        check_size(source, file.metadata.num_rows, len(found))
        table = file.read([header[position] for position in set(found.values())], use_threads=False)
        cells = {name: _arrow_cells(table[header[position]]) for name, position in found.items()}
    except (pa.ArrowException, OSError):
        raise DataError(f"{source}: is damaged Parquet, or has nested columns. Export it again.") from None
    return Sheet(source, wanted, header, cells, np.arange(2, file.metadata.num_rows + 2))
