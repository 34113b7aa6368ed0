"""Columns and plan keys that would be ignored or misread, though they change the result."""

import io
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from equichain import DataError, PlanError
from equichain.program.checks.totals import file_findings
from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from tests.support.data_files import (
    ITEM_ANCHOR,
    ITEM_FORM,
    patterns,
    plan_for,
    read,
    read_items,
    sources_for,
    spec_for,
    workbook,
)


@pytest.mark.parametrize("person", ["NAME", "Candidate no.", "Kürzel"])
def test_a_count_of_items_answered_is_not_a_count_of_examinees(person):
    content = f"COUNT,total,AB,{person}\n" + "".join(f"36,{5 + number % 3},2,P{number}\n" for number in range(6))
    with pytest.raises(DataError, match=r'look like single examinees.*layout = "totals"'):
        read(content)
    assert read(content, layout="totals")[0].n == 6


def test_a_table_by_group_is_still_a_table():
    assert read("school name,total,AB,count\nElm,5,2,3\nOak,5,2,4\nElm,6,2,1\n")[0].n == 8


PATTERNS = {
    "items": "I1,I2,I3,I4,{}\n1,1,2,1,7\n0,1,0,0,3\n",
    "responses": "responses,{}\nABCD,7\nBBAA,3\n",
    "long": "id,item,score,{}\n1,I1,1,7\n1,I2,1,7\n1,I3,2,7\n1,I4,1,7\n2,I1,0,3\n2,I2,1,3\n2,I3,0,3\n2,I4,0,3\n",
}


@pytest.mark.parametrize("header", ["freq", "Frequency", "N", "n_examinees", "# of students", "Obs. freq"])
@pytest.mark.parametrize("layout", PATTERNS)
def test_counts_of_patterns_are_used_or_refused(layout, header):
    content = PATTERNS[layout].format(header)
    with pytest.raises(DataError, match=f'count = "{header}"'):
        read_items(content)
    assert patterns(read_items(content, columns={"count": header})[0]) == {(5, 2): 7, (1, 1): 3}


def test_a_named_examinee_counts_once():
    assert read_items("name,I1,I2,I3,I4,N\nTova,1,1,2,1,4\nWren,0,1,0,0,4\n")[0].n == 2
    with pytest.raises(DataError, match="rename that column"):
        read_items("name,I1,I2,I3,I4,count\nTova,1,1,2,1,4\nWren,0,1,0,0,4\n")


def test_weights_are_not_counts():
    assert read("id,total,AB,weight\n1,5,2,2\n2,6,2,3\n")[0].n == 2
    with pytest.raises(DataError, match='weight = "weight"'):
        read("total,AB,weight\n5,2,2\n6,2,3\n")


@pytest.mark.parametrize(
    "keys",
    [
        {"columns": {"banana": "x"}},
        {"columns": {"wieght": "weight"}},
        {"columns": {"Raw": "total"}},
        {"missing": {"totl": 99}},
        {"missing": {"score": 9}},
    ],
)
def test_a_name_that_the_plan_does_not_use_is_refused_on_reading(keys):
    spec_for(**keys)
    with pytest.raises(PlanError, match="the plan uses no column or item of that name"):
        read("id,total,AB,weight\n1,5,2,1\n", **keys)
    with pytest.raises(PlanError, match="the plan uses no column or item of that name"):
        read_items("I1,I2,I3,I4\n1,1,2,1\n", **keys)


def test_names_that_only_another_form_reads_are_in_use():
    plan = plan_for(ITEM_FORM, ITEM_ANCHOR, columns={"J1": "Q1", "bc": "V"})
    plan["forms"]["B"], plan["anchors"]["BC"] = {"max": 5, "items": "b.csv"}, {"max": 2, "internal": False}
    spec, content = source_spec(parse_plan(plan), "old"), "I1,I2,I3,I4\n1,1,2,1\n"
    assert spec.optional_files == ("b.csv",)
    assert read_sample(spec, sources_for(content))[0].n == 1
    assert read_sample(spec, sources_for(content, {"b.csv": "item\nJ1\n"}))[0].n == 1
    with pytest.raises(PlanError, match=r"columns\.J1"):
        read_sample(spec, sources_for(content, {"b.csv": "item\nJ2\n"}))


def test_a_missing_code_holds_whatever_the_case_of_its_name():
    assert read("total,AB\n9,2\n5,2\n", missing={"Total": 9}, blank="exclude")[0].n == 1


def test_a_text_file_has_no_sheet():
    with pytest.raises(PlanError, match="is not a workbook"):
        read("total,AB\n5,2\n", sheet="April")


def test_the_total_and_the_anchor_are_not_one_column():
    with pytest.raises(PlanError, match="both read from column"):
        read("total,V\n5,2\n", columns={"AB": "total"})


@pytest.mark.parametrize(
    ("value", "cells"),
    [
        ("no-show", ("No show", "ok")),
        ("void", ("voided", "valid")),
        ("canceled", ("Cancelled", "")),
        ("yes", ("TRUE", "FALSE")),
        ("repeater", ("2", "1")),
    ],
)
def test_a_value_that_the_file_writes_another_way_is_refused(value, cells):
    content = "total,AB,status\n5,2,{}\n6,2,{}\n".format(*cells)
    with pytest.raises(DataError, match=f"column 'status': nobody has the plan's value '{value}'"):
        read(content, exclude=[{"reason": "out", "column": "status", "equals": value}])
    assert read(content, exclude=[{"reason": "out", "column": "status", "equals": cells[0]}])[0].n == 1


@pytest.mark.parametrize(("value", "cell"), [("invalid", "valid"), ("site 12", "site 1"), ("yes", "no"), ("2", "1")])
def test_a_rule_may_match_nobody(value, cell):
    rule = {"reason": "out", "column": "status", "equals": value}
    assert read(f"total,AB,status\n5,2,{cell}\n", exclude=[rule])[0].n == 1


@pytest.mark.parametrize("cells", [("Female", "Male"), ("1", "2"), ("girl", "boy")])
def test_subgroups_that_match_nobody_are_refused(cells):
    with pytest.raises(DataError, match="column 'sex'"):
        read("total,AB,sex\n5,2,{}\n6,2,{}\n".format(*cells), subgroups={"sex": ["F", "M"]})


VOIDED = {"exclude": [{"reason": "voided", "ids": "voided.csv"}]}


@pytest.mark.parametrize(("own", "listed"), [("C17", "c17"), ("17", "17.0"), ("C-017", "17"), ("1700", '"1,700"')])
def test_a_listed_id_that_is_written_another_way_is_refused(own, listed):
    content = f"id,total,AB\n{own},5,2\n99,6,2\n"
    with pytest.raises(DataError, match=r"row 2, column 'id': is not in voided\.csv, but nearly"):
        read(content, {"voided.csv": f"id\n{listed}\n"}, **VOIDED)
    assert read(content, {"voided.csv": "id\nD18\n"}, **VOIDED)[0].n == 2


def test_long_ids_beside_a_null_stay_apart():
    ids = pd.array([2**53, 2**53 + 1, None], "Int64")
    frame = pd.DataFrame({"id": ids, "total": [5, 6, None], "AB": [2, 2, None]})
    assert read(frame.to_parquet(), blank="exclude")[0].n == 2
    assert read_sample(spec_for(blank="exclude"), {}, frame)[0].n == 2


def test_ids_that_have_lost_digits_are_refused():
    for content in ("id,total,AB\n1.23457E+15,5,2\n", workbook(S=[["id", "total", "AB"], [1234567890123450, 5, 2]])):
        with pytest.raises(DataError, match="row 2, column 'id': is a long id that has lost digits"):
            read(content)
    with pytest.raises(DataError, match=r"voided\.csv: row 2.*lost digits"):
        read("id,total,AB\n1234567890123456,5,2\n", {"voided.csv": "id\n1.23457E+15\n"}, **VOIDED)
    assert read("id,total,AB\n1e+05,5,2\na+b@c,5,2\n")[0].n == 2


def written(rows, results=None):
    """By XlsxWriter, which stores 0 for a formula unless it is given the result."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        page = book.add_worksheet()
        for at, row in enumerate(rows):
            page.write_row(at, 0, row)
        for cell, (formula, result) in (results or {}).items():
            page.write_formula(cell, formula, None, result)
    return content.getvalue()


@pytest.mark.parametrize("write", [written, lambda rows: workbook(Notes=[["x"]], S=rows)])
def test_formulas_that_were_never_calculated_are_refused_where_they_are_used(write):
    with pytest.raises(DataError, match="rows 2, 3, column 'total': holds formulas that were never calculated"):
        read(write([["total", "AB"], ["=2+3", 0], ["=2+4", 0]]))
    content = write([["id", "total", "AB", "late"], [1, 5, 2, "=1=1"]])
    assert read(content)[0].n == 1
    with pytest.raises(DataError, match="column 'late': holds formulas"):
        read(content, exclude=[{"reason": "late", "column": "late", "equals": "true"}])
    with pytest.raises(DataError, match=r"voided\.csv.*holds formulas"):
        read(content, {"voided.csv": write([["id"], ["=0+1"]])}, **VOIDED)
    with pytest.raises(DataError, match=r"key\.csv.*holds formulas"):
        read_items("responses\nABCD\n", files={"key.csv": write([["item", "key"], ["I1", '="A"']])})
    summed = write([["I1", "I2", "I3", "I4", "total"], [1, 1, 2, 0, "=SUM(A2:D2)"]])
    assert patterns(read_items(summed)[0]) == {(4, 2): 1}


def test_calculated_formulas_are_read_even_if_they_give_zero():
    given = written([["total", "AB"], [0, 0], [0, 2]], {"A2": ("=0", 0), "A3": ("=2+3", 5)})
    assert patterns(read(given)[0]) == {(0, 0): 1, (5, 2): 1}
    saved = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(written([["total", "AB"], [5, "=1-1"]]))) as book,
        zipfile.ZipFile(saved, "w") as copy,
    ):
        for name in book.namelist():  # a spreadsheet program drops this mark when it saves
            copy.writestr(name, book.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert patterns(read(saved.getvalue())[0]) == {(5, 0): 1}


def test_hidden_rows_and_merged_cells_are_refused():
    book = openpyxl.load_workbook(io.BytesIO(workbook(S=[["total", "AB", "site"], [5, 2, "x"], [6, 2], [7, 2, "y"]])))
    book["S"].merge_cells("C2:C3")
    book.save(merged := io.BytesIO())
    assert read(merged.getvalue())[0].n == 3
    with pytest.raises(DataError, match="row 2, column 'site': is merged"):
        read(merged.getvalue(), exclude=[{"reason": "site", "column": "site", "equals": "x"}])
    book["S"].row_dimensions[4].hidden = True
    book.save(hidden := io.BytesIO())
    with pytest.raises(DataError, match="row 4: is hidden"):
        read(hidden.getvalue())


def test_a_total_beside_the_items_is_their_sum():
    assert read_items("I1,I2,I3,I4,total\n1,1,2,0,4\n1,0,0,0,1\n")[0].n == 2
    assert read_items("I1,I2,I3,I4,total\n1,1,2,0,80\n1,0,0,0,20\n")[0].n == 2
    with pytest.raises(DataError, match="row 3, column 'total': is not the sum"):
        read_items("I1,I2,I3,I4,total\n1,1,2,0,4\n1,0,0,0,3\n")


def test_rows_of_another_of_the_plans_forms_are_refused():
    with pytest.raises(DataError, match="row 3, column 'form': is not 'A'"):
        read("total,AB,form\n5,2,A\n6,2,Form B\n")
    assert read("total,AB,form\n5,2,A\n6,2,paper\n")[1].summary["other_form"] == 1


@pytest.mark.parametrize(
    ("rows", "warned"),
    [
        ([(26, 44), (27, 30), (28, 22), (29, 25)], True),
        ([(9, 44), (8, 30), (7, 22), (6, 25)], True),
        ([(26, 44), (27, 30), (28, 22), (29, 25), (30, 0)], False),
        ([(26, 99), (27, 40), (28, 12), (29, 3)], False),
        ([(33, 44), (34, 30), (35, 22), (36, 25)], False),
    ],
)
def test_a_frequency_table_that_lost_its_last_lines_warns(rows, warned):
    content = "total,AB,count\n" + "".join(f"{total},4,{count}\n" for total, count in rows)
    findings = file_findings("old", "A", read(content, anchor={"internal": False})[1])
    assert [(one.check, one.level) for one in findings] == [("cut-off table", "warning")] * warned


@pytest.mark.parametrize(
    ("header", "cell"),
    [("Obs", lambda at, _: at + 1), ("percent", lambda _, total: total * 10), ("weight", lambda *_: 1)],
)
def test_row_numbers_percent_scores_and_equal_weights_are_not_counts(header, cell):
    rows = "".join(f"{total},2,{cell(at, total)}\n" for at, total in enumerate([5, 7, 5, 8, 6, 7]))
    assert read(f"total,AB,{header}\n{rows}", form={"max": 10}, anchor={"max": 4, "internal": True})[0].n == 6


def test_a_table_is_known_by_its_scores_whatever_its_counts_are_called():
    table = "total,AB,aantal,cum\n3,2,4,4\n4,2,9,13\n5,2,12,25\n6,2,7,32\n7,2,1,33\n"
    with pytest.raises(DataError, match='count = "aantal"'):
        read(table)
    assert read(table, columns={"count": "aantal"})[0].n == 33
