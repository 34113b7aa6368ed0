"""Tables as CSV and workbooks that a spreadsheet opens safely: text never becomes a formula."""

import csv
import datetime
import io
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from equichain.errors import DataError

Columns = Mapping[str, Iterable[Any]]
WORKBOOK_ROWS = 1_048_576
# Some locales split a line at semicolons or tabs, so a formula can also start after one.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def csv_text(columns: Columns) -> str:
    """CSV at full precision. NaN and None are empty; text that could be a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows(zip(*(map(_inert, _cells(column)) for column in columns.values()), strict=True))
    return text.getvalue()


def xlsx_bytes(columns: Columns, sheet: str) -> bytes:
    """A workbook with one sheet, in which numbers are numbers and text is text."""
    import xlsxwriter

    table = {header: _cells(column) for header, column in columns.items()}
    if any(len(cells) >= WORKBOOK_ROWS for cells in table.values()):
        raise DataError(f"A sheet holds {WORKBOOK_ROWS - 1:,} rows, and this table has more. Use CSV.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        page = workbook.add_worksheet(re.sub(r"[\[\]:*?/\\']", "_", sheet)[:31] or None)
        bold = workbook.add_format({"bold": True})
        page.freeze_panes(1, 0)
        for position, (header, cells) in enumerate(table.items()):
            page.set_column(position, position, max(12, len(header) + 2))
            page.write_string(0, position, header, bold)
            for row, cell in enumerate(cells, 1):
                if isinstance(cell, bool):
                    page.write_boolean(row, position, cell)
                elif isinstance(cell, int | float) and math.isfinite(cell):
                    page.write_number(row, position, cell)
                elif cell is not None and cell != "":
                    page.write_string(row, position, str(cell))
    return content.getvalue()


def _cells(column: Iterable[Any]) -> list[Any]:
    values = column.tolist() if hasattr(column, "tolist") else column
    plain = (value.item() if hasattr(value, "item") else value for value in values)
    return [None if isinstance(value, float) and math.isnan(value) else value for value in plain]


def _inert(cell: Any) -> Any:
    if cell is None or isinstance(cell, int | float | datetime.date) or _NUMBER.fullmatch(str(cell)):
        return cell
    return _FORMULA_START.sub(r"\1'", str(cell).replace("\r\n", "\n").replace("\r", "\n"))
