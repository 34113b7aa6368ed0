"""Tables as workbooks that a spreadsheet opens safely: text never becomes a formula."""

import io
import math
import re
from collections.abc import Mapping
from typing import Any

from equichain.errors import DataError
from equichain.storage.csv_text import Columns, plain_cells

WORKBOOK_ROWS = 1_048_576


def require_fits_sheet(rows: int) -> None:
    if rows >= WORKBOOK_ROWS:
        raise DataError(f"A sheet holds {WORKBOOK_ROWS - 1:,} rows, and this table has {rows:,}. Use CSV.")


def xlsx_bytes(columns: Columns, sheet: str) -> bytes:
    """A workbook with one sheet."""
    return workbook_bytes({sheet: columns})


def workbook_bytes(sheets: Mapping[str, Columns]) -> bytes:
    """A workbook with a sheet for each table, in which numbers are numbers and text is text."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, columns in sheets.items():
            _fill(workbook.add_worksheet(re.sub(r"[\[\]:*?/\\']", "_", name)[:31] or None), columns, bold)
    return content.getvalue()


def _fill(page: Any, columns: Columns, header_format: Any) -> None:
    table = {header: plain_cells(column) for header, column in columns.items()}
    require_fits_sheet(max(map(len, table.values()), default=0))
    page.freeze_panes(1, 0)
    for position, (header, cells) in enumerate(table.items()):
        page.set_column(position, position, max(12, len(header) + 2))
        page.write_string(0, position, header, header_format)
        for row, cell in enumerate(cells, 1):
            if isinstance(cell, bool):
                page.write_boolean(row, position, cell)
            elif isinstance(cell, int | float) and math.isfinite(cell):
                page.write_number(row, position, cell)
            elif cell is not None and cell != "":
                page.write_string(row, position, str(cell))
