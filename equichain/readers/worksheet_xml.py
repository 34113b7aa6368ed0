"""What an .xlsx sheet's values do not show: formulas without a result, hidden rows, and merged cells."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree

_WORTH_PARSING = re.compile(rb"[<:]f[ >/]|hidden=|mergeCell")
_TRUE = ("1", "true")


@dataclass(frozen=True)
class Markup:
    """Rows are numbered from 1 and columns from 0."""

    uncalculated: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """For each column, the rows whose formula has no result."""
    merged: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """For each column, the first row of each cell that is merged with those below it."""
    hidden: list[int] = field(default_factory=list)


def read_markup(content: bytes, sheet: str) -> Markup:
    """The markup of one sheet. Workbooks of other formats have none."""
    markup = Markup()
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return markup
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "xl/workbook.xml" not in archive.namelist():
        return markup
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    xml = archive.read(_part(archive, book, sheet))
    if _WORTH_PARSING.search(xml):
        stale = any(setting.get("fullCalcOnLoad") in _TRUE for setting in book.iterfind("{*}calcPr"))
        _scan(xml, stale, markup)
    return markup


def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return int(sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))))


def _part(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entries = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}
    relation = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}["id"]
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in relations}[relation]
    path = target.lstrip("/") if target.startswith(("/", "xl/")) else f"xl/{target}"
    return {name.lower(): name for name in archive.namelist()}[path.lower()]


def _corners(reference: str) -> tuple[range, int, int]:
    """The columns, first row and last row of a range such as B2:C9."""
    cells = re.findall(r"([A-Z]{1,3})\$?([0-9]+)", reference.upper())
    return range(column_number(cells[0][0]) - 1, column_number(cells[-1][0])), int(cells[0][1]), int(cells[-1][1])


def _scan(xml: bytes, stale: bool, markup: Markup) -> None:
    """A program that cannot calculate leaves no result, or leaves 0 and marks the workbook as `stale`."""
    zeros, calculated, row = defaultdict(list), set(), 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            columns, first, last = _corners(element.attrib["ref"])
            for column in columns if last > first else ():
                markup.merged[column].append(first)
        if tag != "row":
            continue
        row, namespace, column = int(element.get("r", row + 1)), element.tag.removesuffix("row"), -1
        if element.get("hidden") in _TRUE:
            markup.hidden.append(row)
        for cell in element:
            column = column_number(cell.attrib["r"].rstrip("0123456789")) - 1 if "r" in cell.attrib else column + 1
            if (formula := cell.find(f"{namespace}f")) is None:
                continue
            result = cell.findtext(f"{namespace}v")
            for one in _corners(formula.attrib["ref"])[0] if formula.get("t") == "array" else [column]:
                if not result and (result is None or cell.get("t") != "str") and cell.get("t") != "inlineStr":
                    markup.uncalculated[one].append(row)
                elif stale and result == "0":
                    zeros[one].append(row)
                else:
                    calculated.add(one)
        element.clear()
    for column in zeros.keys() - calculated:
        markup.uncalculated[column] += zeros[column]
