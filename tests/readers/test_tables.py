"""Small tables in, and safe spreadsheets out."""

import csv
import datetime
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain import DataError
from equichain.cli.spreadsheets import xlsx_bytes
from equichain.equating.scales import ScoreScale
from equichain.readers.small_tables import read_collateral, read_conversion, read_scale_points
from equichain.storage.csv_text import csv_text
from tests.support.data_files import workbook

HEADER = ["equating", "date", "New Max", "reference_max", "raw", "equated", "se"]


def history(first, second):
    return [
        HEADER,
        *([name, date, 10, 12, raw, raw + 1.5, 0.25] for name, date in (("b", second), ("a", first)) for raw in (8, 2)),
    ]


def collateral(rows):
    return read_collateral("h.csv", "\n".join(";".join(map(str, row)) for row in rows).encode())


def test_a_conversion_may_run_downward_with_decimal_commas():
    content = b"Form B\nRAW;Equated\n2;2,125\n1;1,5\n0;-0,25\n"
    assert read_conversion("t.csv", content, ScoreScale(0, 2)).tolist() == [-0.25, 1.5, 2.125]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0\n2,2\n", "has no row for 1"),
        ("0,0\n1,2\n2,1.9\n", "row 4, column 'equated'.*never fall"),
        ("0,0\n1,1\n1,1\n2,2\n", "row 4, column 'raw': repeats"),
        ("0,0\n1,1\n2,2\n3,3\n", "row 5, column 'raw': is not a score of the form"),
        ("0,0\n1,\n2,2\n", "row 3, column 'equated': is blank"),
    ],
)
def test_a_bad_conversion_is_refused(rows, message):
    with pytest.raises(DataError, match=message):
        read_conversion("t.csv", f"raw,equated\n{rows}".encode(), ScoreScale(0, 2))


def test_scale_points():
    assert read_scale_points("s.csv", b"raw,scaled\n10,1 200\n0,200\n") == ((0, 200), (10, 1200))
    with pytest.raises(DataError, match="decimal or thousands"):
        read_scale_points("s.csv", b'raw,scaled\n0,"1,000"\n10,"1,200"\n')
    with pytest.raises(DataError, match="at least two points"):
        read_scale_points("s.csv", b"raw,scaled\n0,200\n")


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%d%b%Y", "%Y%m%d", "%B %d, %Y"])
def test_collateral_dates_in_any_spelling(spelling):
    dates = datetime.date(2020, 4, 3), datetime.date(2021, 3, 25)
    first, second = collateral(history(*(date.strftime(spelling) for date in dates)))
    assert (first.name, first.date, second.date) == ("a", *dates)
    assert (first.new, first.reference) == (ScoreScale(0, 10), ScoreScale(0, 12))
    assert (first.raw.tolist(), first.equated.tolist(), first.se.tolist()) == ([2, 8], [3.5, 9.5], [0.25, 0.25])


def test_collateral_from_a_workbook_with_real_dates():
    dates = [datetime.date(2020, 4, 3), datetime.date(2021, 3, 5)]
    assert [prior.date for prior in read_collateral("h.xlsx", workbook(History=history(*dates)))] == dates


@pytest.mark.parametrize(
    ("dates", "message"),
    [(("03/04/2020", "05/03/2021"), "day or the month first"), (("2020", "April"), "is not a date")],
)
def test_a_doubtful_date_is_refused(dates, message):
    with pytest.raises(DataError, match=message):
        collateral(history(*dates))


@pytest.mark.parametrize(("column", "value", "message"), [(6, -1, "negative"), (4, 11, "outside"), (2, 9, "differs")])
def test_a_bad_collateral_row_is_refused(column, value, message):
    rows = history("2020-01-01", "2021-01-01")
    rows[1][column] = value
    with pytest.raises(DataError, match=message):
        collateral(rows)


def test_csv_keeps_numbers_and_disarms_text():
    columns = {"=x": np.array([-1 / 3, np.nan]), "id": ["@SUM(A1)", "007"], "n": [np.int64(-2), None]}
    assert csv_text(columns) == "'=x,id,n\n-0.3333333333333333,'@SUM(A1),-2\n,007,\n"


@given(st.text("=+-@;,\t\r\n \"'a1"), st.sampled_from(",;\t"))
def test_no_text_starts_a_formula_however_the_line_is_split(text, delimiter):
    rows = csv.reader(io.StringIO(csv_text({"a": [0], "b": [text + "x"]}), newline=""), delimiter=delimiter)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_workbook_holds_numbers_as_numbers_and_text_as_text():
    content = xlsx_bytes({"x": np.array([-0.1, np.nan]), "note": ["=1+1", "007"]}, "Form [B]/2")
    page = openpyxl.load_workbook(io.BytesIO(content)).active
    assert list(page.values) == [("x", "note"), (-0.1, "=1+1"), (None, "007")]
    assert page["B2"].data_type == "s"
