"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from equichain.errors import DataError, suggest
from equichain.readers.cells import Cells, text_of
from equichain.readers.headerless import check_width, rows_above_data
from equichain.readers.sheet import HEADER_ROWS, Sheet, Wanted, end_positions, header_rank, locate, sought_headers
from equichain.readers.worksheet_xml import column_number, read_markup
from equichain.schemas.faults import faults_at
from equichain.schemas.reading import fold

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 50_000_000
UNCALCULATED = (
    "holds formulas that were never calculated. Open the workbook, recalculate it (Ctrl+Alt+F9 in Excel, "
    "Ctrl+Shift+F9 in LibreOffice) and save it, or write values in place of formulas."
)
HIDDEN = "is hidden or filtered out, so it may not be meant to count. Show the row, or delete it."
_MERGED = "is merged with the cells below, which are read as empty. Unmerge them, and fill in each row."
_EXTENT = re.compile(rb'dimension ref="[A-Z]+[0-9]+:([A-Z]+)([0-9]+)"')


def read_workbook(source: str, content: bytes, wanted: Wanted, sheet: str | None, names: Sequence[str] = ()) -> Sheet:
    headers = sought_headers(wanted)
    best: list[tuple[str, Any, int]] = []
    best_rank = (-1, -1)
    for name, page in pages(source, content, sheet):
        ranks = [header_rank(row, headers) for row in head_rows(page)] or [(0, 0)]
        ranks = [(0, int(page.height > 0 and page.end[1] + 1 == len(names)))] if names else ranks
        if max(ranks) >= best_rank:
            best = [*(best if max(ranks) == best_rank else []), (name, page, ranks.index(max(ranks)))]
            best_rank = max(ranks)
    if len(best) > 1 and (best_rank[0] or names):
        titles = " and ".join(f"'{name}'" for name, _, _ in best[:5])
        raise DataError(f'{source}: sheets {titles} all have the columns. Say which: sheet = "{best[0][0]}".')
    if not best or not best[0][1].height:
        raise DataError(f"{source}: the workbook is empty. Check the export.")
    title, page, top = best[0]
    table = page.to_python(skip_empty_area=False, preserve_errors=True)
    if names:
        check_width(source, len(table[0]), names)
        top = rows_above_data(source, head_rows(page), names) - 1
    header, body = list(names) or [_text(cell) for cell in table[top]], table[top + 1 :]
    filled = [at for at, row in enumerate(body) if any(not isinstance(cell, str) or cell.strip() for cell in row)]
    found = locate(source, header, wanted)
    cells = {name: _column([body[at][position] for at in filled]) for name, position in found.items()}
    with _readable(source):
        markup = read_markup(content, title)
    faults = []
    for name, position in {position: (name, position) for name, position in found.items()}.values():
        for marked, problem in ((markup.uncalculated, UNCALCULATED), (markup.merged, _MERGED)):
            below = [row for row in sorted(marked.get(position, ())) if row > top + 1]
            faults += faults_at(np.array(below), wanted[name], problem)
    rows, places = np.array(filled, int) + top + 2, end_positions(len(filled))
    ends = [(name, _column([body[filled[at]][position] for at in places])) for position, name in enumerate(header)]
    return Sheet(source, wanted, header, cells, rows, faults, ends, rows[places], markup.hidden)


def pages(source: str, content: bytes, sheet: str | None) -> Iterator[tuple[str, Any]]:
    """The sheet named, or else each visible one."""
    with _readable(source):
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_size(source, zipfile.ZipFile(io.BytesIO(content)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is None:
            names = [page.name for page in workbook.sheets_metadata if page.visible == SheetVisibleEnum.Visible]
        elif not (names := [name for name in workbook.sheet_names if fold(name) == fold(sheet)]):
            raise DataError(f"{source}: has no sheet '{sheet}'. {suggest(sheet, workbook.sheet_names)}")
        for name in names:
            yield name, _Page(source, workbook.get_sheet_by_name(name, load_merged_cells=False))


class _Page:
    """A sheet of python-calamine's, which refuses a date or a duration that Python cannot hold."""

    def __init__(self, source: str, page: Any) -> None:
        self._source, self._page = source, page

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)

    def to_python(self, **options: Any) -> Any:
        try:
            return self._page.to_python(**options)
        except BaseException as error:  # The library's panic is no Exception, and cannot be imported.
            if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
                raise
        raise DataError(
            f"{self._source}: sheet '{self._page.name}' has a cell that is formatted as a date or a duration, with a "
            "number too large to be one. Give its column the General format, or delete the cell."
        )


def head_rows(page: Any) -> list[list[str]]:
    rows = page.to_python(skip_empty_area=False, nrows=HEADER_ROWS) if page.height else []
    return [[_text(cell) for cell in row] for row in rows]


@contextmanager
def _readable(source: str) -> Iterator[None]:
    try:
        yield
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        OSError,
        EOFError,
        ParseError,
        LookupError,
        ValueError,
    ):
        raise DataError(
            f"{source}: is not a workbook that can be opened. It may be damaged, locked with a password, "
            "or another kind of archive. Save it again as .xlsx or CSV."
        ) from None


def _check_size(source: str, archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise DataError(f"{source}: unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB, the limit. Save it as CSV.")
    for name in archive.namelist():
        if "worksheets/" in name and (extent := _EXTENT.search(archive.open(name).read(4096))):
            width = column_number(extent[1].decode())
            if width * int(extent[2]) > MAX_SHEET_CELLS:
                raise DataError(
                    f"{source}: a sheet reaches cell {extent[1].decode()}{int(extent[2])}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _text(cell: Any) -> str:
    return cell.value if isinstance(cell, CellError) else text_of(cell)


def _column(cells: Sequence[Any]) -> Cells:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    return pa.array([_text(cell) for cell in cells], pa.string())
