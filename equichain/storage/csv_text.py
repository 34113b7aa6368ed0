"""Tables as CSV that a spreadsheet opens safely: text never becomes a formula. Audit packages rely on its bytes."""

import csv
import datetime
import io
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

Columns = Mapping[str, Iterable[Any]]
# Some locales split a line at semicolons or tabs, so a formula can also start after one.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def csv_text(columns: Columns, delimiter: str = ",") -> str:
    """CSV at full precision. NaN and None are empty; text that could be a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows(zip(*(map(_inert, plain_cells(column)) for column in columns.values()), strict=True))
    return text.getvalue()


def plain_cells(column: Iterable[Any]) -> list[Any]:
    values = column.tolist() if hasattr(column, "tolist") else column
    plain = (value.item() if hasattr(value, "item") else value for value in values)
    return [None if isinstance(value, float) and math.isnan(value) else value for value in plain]


def _inert(cell: Any) -> Any:
    if cell is None or isinstance(cell, int | float | datetime.date) or _NUMBER.fullmatch(str(cell)):
        return cell
    return _FORMULA_START.sub(r"\1'", str(cell).replace("\r\n", "\n").replace("\r", "\n"))
