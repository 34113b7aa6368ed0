"""Dates as people type them, and as spreadsheets make them of answers such as 3/4."""

import datetime
import re

import numpy as np
from dateutil import parser

from equichain.equating.scales import Array
from equichain.readers.cells import distinct
from equichain.readers.sheet import Sheet
from equichain.schemas.faults import faults_at, refuse
from equichain.schemas.reading import fold

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"([0-9]{1,4}([-/.])[0-9]{1,2}\2[0-9]{2,4})([ t][0-9:.]+)?"
    r"|([0-9]{1,2}[-.] ?[^\W\d]{3,4}(-[0-9]{2,4})?|[^\W\d]{3}-[0-9]{2})"
)
_TWO_NUMBERS = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})")
_SERIAL_ORIGIN = datetime.date(1899, 12, 30)
_SERIALS = range(36526, 55153)  # a spreadsheet's numbers for the days of 2000 to 2050


def column_dates(sheet: Sheet, column: str) -> Array:
    """Each row's date as an ordinal. Day, month and year may come in any usual order if the column shows which."""
    texts, codes = distinct(sheet.cells[column])
    readings = np.array([[_ordinal(text, order) for text in texts] for order in ("mdy", "dmy", "ymd")])
    undated = readings.max(axis=0)[codes] == 0
    refuse(sheet.source, faults_at(sheet.rows[undated], column, "is not a date. Write it as 2025-04-12."))
    whole = np.unique(readings[readings.all(axis=1)], axis=0)
    if len(whole) != 1:
        problem = "could have the year, the day or the month first. Write dates as 2025-04-12."
        refuse(sheet.source, faults_at(sheet.rows[(np.ptp(readings, axis=0) > 0)[codes]], column, problem))
    return np.asarray(whole[0][codes])


def _ordinal(text: str, order: str) -> int:
    """The date under one order of its numbers, or 0 if it is not a whole date in that order."""
    text = fold(text)
    if re.match(r"[0-9]{5}", text) and not re.match(r"(19|20)[0-9]{6}", text):
        return 0  # 120425 has six readings, and 45759 is a spreadsheet's serial number
    numeric = re.match(r"([0-9]{1,2})\W+([0-9]{1,2})\W+[0-9]", re.sub(r"^[a-z]+day\W+|^[a-z]{3}, ", "", text))
    first = {"dayfirst": order == "dmy", "yearfirst": order == "ymd"} if numeric else {}
    try:
        dates = {
            parser.parse(text.upper(), parser.parserinfo(**first), default=default, ignoretz=True).date()
            for default in (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError):
        return 0
    date = dates.pop()
    parts = {"d": date.day, "m": date.month, "y": date.year % 100}
    in_order = not numeric or [int(number) for number in numeric.groups()] == [parts[part] for part in order[:2]]
    return date.toordinal() if in_order and not dates and date.year >= 1900 else 0


def is_date(answer: str) -> bool:
    """Whether an answer is spelled as a spreadsheet shows a date."""
    return bool(_DATE.fullmatch(answer))


def made_from(date: str, typed: str) -> bool:
    """Whether a spreadsheet could have made this date, or its serial number, of an answer such as 3/4 or 2.5."""
    if not (numbers := _TWO_NUMBERS.fullmatch(typed)):
        return False
    if re.fullmatch(r"[0-9]{5}", date) and int(date) in _SERIALS:
        date = str(_SERIAL_ORIGIN + datetime.timedelta(int(date)))
    if not (found := _DATE.fullmatch(date)):
        return False
    parts = {int(number) % 100 for number in re.findall(r"[0-9]+", found[1] or found[4])}
    if name := re.search(r"[^\W\d]{3}", found[4] or ""):
        # A month named in another language could be any.
        parts |= {_MONTHS.index(name[0]) + 1} if name[0] in _MONTHS else set(range(1, 13))
    return set(map(int, numbers.groups())) <= parts
