"""Rows that are not examinees are refused in every format, and people with such names are not."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain import DataError
from equichain.readers.administration import read_sample
from tests.support.data_files import ITEM_ANCHOR, ITEM_FORM, sources_for, spec_for, workbook

TOTALS = {"form": {"max": 10}, "link": {"anchor": None, "method": "linear", "design": "random-groups"}}
TOTALS["anchor"] = {"max": 2}
ITEMS = {"form": ITEM_FORM, "anchor": ITEM_ANCHOR}
ANSWERS = ITEMS | {"layout": "responses", "blank": "zero"}
FORMATS = ["csv", "workbook", "parquet", "frame"]

FULL = "name,total\n{}Arlen Tova,2\nEskew Wren,4\nGault Ilo,9\n{}"
FIRST = "name,total\n{}Tova,2\nWren,4\nIlo,9\n{}"
SPLIT = "id,Surname,First name,total\n{}51,Arlen,Tova,2\n52,Eskew,Wren,4\n53,Gault,Ilo,9\n{}"
CLASS = "Student,Section,total\n{}Arlen Tova,S1,2\nEskew Wren,S1,4\nGault Ilo,S1,9\n{}"
NOTED = "id,note,total\n{}51,,2\n52,,4\n53,,9\n{}"
SHEETS = "id,I1,I2,I3,I4\n{}51,A,B,D,A\n52,B,B,C,D\n53,A,A,A,D\n{}"
LONG = "id,item,score\n{}" + "".join(f"{who},I{item},1\n" for who in (51, 52) for item in range(1, 5)) + "{}"

NOT_EXAMINEES = {
    "key": (SHEETS.format("KEY,A,B,C,D\n", ""), ANSWERS, "row 2"),
    "key since corrected": (SHEETS.format("Key,B,B,C,D\n", ""), ANSWERS, "row 2"),
    "key as a string": ("name,responses\nKey,ABCD\nTova,ABDA\nWren,BBCD\n", ITEMS, "row 2"),
    "key with a number": (SPLIT.format("0,Answer,Key,10\n", ""), TOTALS, "row 2"),
    "key in capitals": (SPLIT.format("9999,KEY,KEY,10\n", ""), TOTALS, "row 2"),
    "key with an author": (SPLIT.format("KEY,Hobb,Oda,10\n", ""), TOTALS, "row 2"),
    "key by its kind": ("id,type,total\n50,key,10\n51,student,2\n52,student,4\n53,student,9\n", TOTALS, "row 2"),
    "question text": (SHEETS.format("Your number,Why so?,How many?,Which one?,Who was it?\n", ""), ANSWERS, "row 2"),
    "second header": (SHEETS.format("", "id,I1,I2,I3,I4\n54,A,A,A,A\n"), ANSWERS, "row 5"),
    "weights": (SHEETS.format("Weights,1,1,2,1\n", ""), ANSWERS, "row 2"),
    "points possible": (CLASS.format("    Points Possible,,10.00\n", ""), TOTALS, "row 2"),
    "overall average": (CLASS.format("", "Overall average,,5.00\n"), TOTALS, "row 5"),
    "label in another column": (CLASS.format("", ",Class mean,5\n"), TOTALS, "row 5"),
    "no label": (CLASS.format("", ",,5\n"), TOTALS, "row 5"),
    "block": (FULL.format("", ",\nMedian,4\nHighest,9\nLowest,2\n"), TOTALS, "rows 6, 7, 8"),
    "block on top": (FULL.format("N,3\nStd. dev.,3\n", ""), TOTALS, "rows 2, 3"),
    "extremes among first names": (FIRST.format("", "Min,2\nMax,9\n"), TOTALS, "rows 5, 6"),
    "maximum among full names": (FULL.format("", "Max,9\n"), TOTALS, "row 5"),
    "maximum in a long export": (LONG.format("", "MAX,I1,1\nMAX,I2,1\nMAX,I3,2\nMAX,I4,1\n"), ITEMS, "row 10"),
}
EXAMINEES = {
    "perfect score": (SHEETS.format("50,A,B,C,D\n", ""), ANSWERS, 4),
    "Max Key first": (SPLIT.format("50,Key,Max,10\n", ""), TOTALS, 4),
    "Max Key above an empty row": (SPLIT.format("50,Key,Max,10\n,,,\n", ""), TOTALS | {"blank": "exclude"}, 4),
    "Max Key last": (FULL.format("", "Key Max,10\n"), TOTALS, 4),
    "Max on top": (FIRST.format("Max,10\n", ""), TOTALS, 4),
    "Max and Min": (FIRST.format("", "Min,6\nMax,10\n"), TOTALS, 5),
    "Max with no section": (CLASS.format("", "Max,,5\n"), TOTALS, 4),
    "surname Mean": (SPLIT.format("", "54,Mean,Oda,5\n"), TOTALS, 4),
    "remarks": (NOTED.format("50,highest score,10\n", "54,average,5\n"), TOTALS, 5),
    "levels": ("level,total\nBelow average,2\nAbove average,8\nAverage,5\n", TOTALS, 3),
    "ids with letters": ("id,total\nN-1,3\nS-2,4\nS-3,4\nSD-4,10\n", TOTALS, 4),
    "three": (FIRST.format("", ""), TOTALS, 3),
}


def read_as(kind, text, **keys):
    header, *rows = csv.reader(io.StringIO(text))
    if kind in ("csv", "workbook"):
        return read_sample(spec_for(**keys), sources_for(text if kind == "csv" else workbook(S=[header, *rows])))
    frame = pd.DataFrame(rows, columns=header).replace("", None)
    if kind == "frame":
        return read_sample(spec_for(**keys), sources_for(""), frame)
    return read_sample(spec_for(**keys), sources_for(frame.to_parquet(row_group_size=70)))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("case", NOT_EXAMINEES)
def test_a_row_that_is_not_an_examinee_is_refused(case, kind):
    text, keys, rows = NOT_EXAMINEES[case]
    with pytest.raises(DataError, match=rf"{rows}(, column '[\w ]+')?: looks like .* not an examinee"):
        read_as(kind, text, **keys)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("case", EXAMINEES)
def test_people_with_such_names_are_examinees(case, kind):
    text, keys, n = EXAMINEES[case]
    assert read_as(kind, text, **keys)[0].n == n


@pytest.mark.parametrize("kind", FORMATS)
def test_the_ends_of_a_long_file_are_looked_at(kind):
    people = "".join(f'"Arlen,\nno. {number}",{number % 11}\n' for number in range(2000))
    with pytest.raises(DataError, match="rows 2, 2003, column 'name'"):
        read_as(kind, f"name,total\nMax score,10\n{people}Class mean,5\n", **TOTALS)


def test_a_label_in_a_dataframes_index_is_seen():
    frame = pd.DataFrame({"total": [2, 4, 9]})
    frame.loc["mean"] = frame.mean()
    with pytest.raises(DataError, match="row 5: looks like a row of means"):
        read_sample(spec_for(**TOTALS), {}, frame)


def test_the_remedies_work():
    rule = {"reason": "key", "column": "id", "equals": "KEY"}
    assert read_as("csv", SHEETS.format("KEY,A,B,C,D\n", ""), exclude=[rule], **ANSWERS)[0].n == 3
    rule = {"reason": "points", "column": "Student", "equals": "Points Possible"}
    assert read_as("csv", CLASS.format("  Points Possible,,10\n", ""), exclude=[rule], **TOTALS)[0].n == 3
    assert read_as("csv", FULL.format("", "Max examinee,9\n"), **TOTALS)[0].n == 4


NAMES = st.sampled_from(["Max", "Key", "Min", "Best", "Low", "Means", "Mark", "Dev", "Tova", "Arlen"])


@given(st.lists(st.tuples(NAMES, NAMES, st.integers(0, 10)), min_size=1, max_size=8))
def test_numbered_people_are_examinees_whatever_their_names_and_scores(people):
    rows = "".join(f"{number},{last},{first},{total}\n" for number, (last, first, total) in enumerate(people))
    assert read_as("csv", f"id,Surname,First name,total\n{rows}", **TOTALS)[0].n == len(people)


def numbered(above="", between="", below=""):
    """300 examinees whose mean is 5."""
    people = [f"C{number},{4 + number % 3}\n" for number in range(300)]
    return "".join(["id,total\n", above, *people[:150], between, *people[150:], below])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (numbered(above="Lösung,10\n"), "row 2"),
        (numbered(below="平均,5\n"), "row 302"),
        (numbered(below="District average,7\n"), "row 302"),
        (numbered(below="Média,5\nDesvio,1\n"), "rows 302, 303"),
        (numbered(between="KEY,10\n"), "row 152"),
        (numbered(between="Section mean,5\n"), "row 152"),
    ],
    ids=["key", "mean", "another group's mean", "block", "key in the middle", "mean in the middle"],
)
def test_a_label_among_numbered_ids_is_refused_in_any_language(text, rows, kind):
    with pytest.raises(DataError, match=f"{rows}, column 'id': looks like"):
        read_as(kind, text, **TOTALS)


def test_an_examinee_may_have_an_id_without_digits():
    assert read_as("csv", numbered(below="guest,8\n"), **TOTALS)[0].n == 301
    assert read_as("csv", numbered(below="Lösung 1,10\n"), **TOTALS)[0].n == 301


def test_mean_is_a_name_among_names_and_a_label_below_them():
    assert read_as("csv", FIRST.format("Mean,10\n", ""), **TOTALS)[0].n == 4
    assert read_as("csv", FULL.format("", "Max Mean,5\n"), **TOTALS)[0].n == 4
    with pytest.raises(DataError, match="row 5"):
        read_as("csv", FIRST.format("", "Mean,6\n"), **TOTALS)
