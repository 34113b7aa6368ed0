"""Each layout, saved again as people and their programs save it."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain import DataError
from equichain.readers.administration import read_sample
from tests.support.data_files import ITEM_ANCHOR, ITEM_FORM, patterns, read, spec_for, workbook

ITEMS = {"form": ITEM_FORM, "anchor": ITEM_ANCHOR}
HALVES = {"form": {"max": 36, "step": 0.5}}
LONG = [["007", "I1", 1], ["008", "I4", 1], ["007", "I3", 2], ["008", "I1", 0]]
LONG += [["007", "I2", 1], ["008", "I2", 1], ["007", "I4", 0], ["008", "I3", 0]]
LAYOUTS = {
    "totals": (HALVES, [["id", "name", "total", "AB"], ["007", "Zoë", 31.5, 9], ["7", "Ito, K", 4, 2]]),
    "frequencies": (HALVES, [["total", "AB", "count"], [31.5, 9, 1], [4, 2, 1], [5, 2, 0]]),
    "items": (ITEMS, [["id", "I4", "I3", "pilot", "I2", "I1"], ["007", 0, 2, 1, 1, 1], ["008", 1, 0, 1, 1, 0]]),
    "long": (ITEMS, [["id", "item", "score"], *LONG]),
    "responses": (ITEMS, [["id", "responses"], ["007", "ABC*"], ["008", "bcad"]]),
}


def text(rows, delimiter=",", **options):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, **options).writerows(rows)
    return content.getvalue()


def each_cell(change, rows):
    return [[change(cell) for cell in row] for row in rows]


def decimal_commas(cell):
    return cell if isinstance(cell, str) else f"{cell:.2f}".replace(".", ",")


def titled(rows):
    return [["Total scores, by item"], ["Form", "A"], [], *rows]


RESAVINGS = {
    "clean": text,
    "tabs": lambda rows: text(rows, "\t"),
    "spaces": lambda rows: text(rows, " "),
    "semicolons and decimal commas": lambda rows: text(each_cell(decimal_commas, rows), ";"),
    "quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "old Mac line ends": lambda rows: text(rows, lineterminator="\r"),
    "byte-order mark": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t").encode("utf-16"),
    "Windows code page": lambda rows: text(rows).encode("cp1252"),
    "capitals and padding": lambda rows: text(each_cell(lambda cell: f" {cell} ".upper(), rows)),
    "title rows": lambda rows: text(titled(rows)),
    "blank rows": lambda rows: text([rows[0], [], rows[1], [""] * len(rows[0]), *rows[2:], ["  "], []]),
    "row names": lambda rows: text([[number or "", *row] for number, row in enumerate(rows)]),
    "workbook": lambda rows: workbook(Notes=[["Exported in April"]], Scores=titled([rows[0], [], *rows[1:]])),
    "Parquet": lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(),
}


@pytest.mark.parametrize("resaving", RESAVINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_resaved_file_gives_the_same_sample(layout, resaving):
    keys, rows = LAYOUTS[layout]
    sample, ingested = read(RESAVINGS[resaving](rows), **keys)
    assert patterns(sample) == ({(31.5, 9): 1, (4, 2): 1} if keys is HALVES else {(4, 2): 1, (2, 1): 1})
    assert ingested.summary["layout"] == layout


@pytest.mark.parametrize("dtype", [None, object, "category", "string"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_dataframe_reads_as_its_file_does(layout, dtype):
    keys, rows = LAYOUTS[layout]
    frame = pd.DataFrame(rows[1:], columns=rows[0], dtype=dtype)
    sources = {"key.csv": b"item,key,max\nI1,A,1\nI2,B|C,1\nI3,C,2\nI4,D,1\n"}
    assert patterns(read_sample(spec_for(**keys), sources, frame)[0]) == patterns(read(text(rows), **keys)[0])


def test_accented_labels_in_a_code_page_need_its_name():
    content = "total,AB,état\n5,2,annulé\n6,2,valide\n".encode("cp1252")
    keys = {"exclude": [{"reason": "void", "column": "état", "equals": "annulé"}]}
    with pytest.raises(DataError, match="cp1252"):
        read(content, **keys)
    assert patterns(read(content, encoding="cp1252", **keys)[0]) == {(6, 2): 1}


@pytest.mark.parametrize(("count", "mark"), [('"2,000"', ","), ("2.000", ".")])
def test_grouped_thousands_are_not_guessed(count, mark):
    content = f"total,AB,count\n5,2,{count}\n6,2,3\n"
    with pytest.raises(DataError, match=r"row 2.*one or a thousand"):
        read(content)
    assert read(content, thousands=mark)[0].n == 2003


def test_counts_with_three_decimals_throughout_are_plain():
    assert read("total,AB,count\n5,2,2.000\n6,2,30.000\n")[0].n == 32


def test_two_sheets_that_fit_need_a_choice():
    content = workbook(April=[["total", "AB"], [5, 2]], October=[["total", "AB"], [7, 3]])
    with pytest.raises(DataError, match="'April' and 'October'"):
        read(content)
    assert patterns(read(content, sheet="october")[0]) == {(7, 3): 1}


def test_a_scale_in_tenths_with_a_negative_minimum():
    form, anchor = {"min": -2, "max": 3, "step": 0.1}, {"internal": False}
    sample, _ = read(f"total,AB\n{0.1 + 0.2},1\n−1.7,0\n", form=form, anchor=anchor)
    assert patterns(sample) == {(0.3, 1): 1, (-1.7, 0): 1}


@given(
    st.lists(st.tuples(st.integers(0, 24), st.integers(0, 12), st.text("ab,;\t\"' é")), min_size=1, max_size=30),
    st.sampled_from(",;\t|"),
)
def test_text_in_other_columns_never_moves_a_score(examinees, delimiter):
    rows = [[number, note, rest + anchor, anchor] for number, (rest, anchor, note) in enumerate(examinees)]
    _, ingested = read(text([["id", "note", "total", "AB"], *rows], delimiter))
    assert ingested.examinees.columns["total"].tolist() == [row[2] for row in rows]
    assert ingested.examinees.rows.tolist() == list(range(2, len(rows) + 2))


@given(st.sampled_from(list(LAYOUTS)), st.sampled_from(list(RESAVINGS)), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(layout, resaving, data):
    keys, rows = LAYOUTS[layout]
    content = RESAVINGS[resaving](rows)
    content = content.encode() if isinstance(content, str) else content
    start, length = data.draw(st.integers(0, 1000)) * len(content) // 1000, data.draw(st.integers(0, 40))
    try:
        sample, ingested = read(content[:start] + data.draw(st.binary(max_size=4)) + content[start + length :], **keys)
    except DataError as error:
        assert str(error).startswith("old.csv: ")
    else:
        assert sample.n == ingested.summary["examinees"] > 0
