"""Bad files are refused alike by the direct rules and by Great Expectations."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from equichain import DataError, PlanError
from equichain.readers import sheet, source_files, workbooks
from equichain.readers.administration import check_rows, ingest
from equichain.schemas.suites import raise_for, validate
from tests.support.data_files import read, sources_for, spec_for, workbook

MISHAPS = {
    "total off the scale": ("total,AB\n5,2\n37,12\n", r"row 3, column 'total': found 37, outside the scale 0 to 36"),
    "total off the grid": ("total,AB\n5.5,2\n", r"row 2, column 'total': found 5.5.*steps of 1"),
    "absent": ("total,AB\nABS,2\n", r"row 2, column 'total': is blank or missing"),
    "text": ("total,AB\n5,two\n", r"row 2, column 'AB': holds text"),
    "anchor above the total": ("total,AB\n5,6\n", r"row 2, column 'AB': the total less this internal anchor is -1"),
    "anchor too far below": ("total,AB\n30,5\n", r"internal anchor is 25, but the other items give 0 to 24"),
    "repeated id": ("id,total,AB\nx1,5,2\nx2,5,2\n x1,6,2\n", r"row 4, column 'id': repeats the id in row 2"),
    "percentages": ("total,AB,count\n5,2,33.3\n6,2,66.7\n", r"rows 2, 3, column 'count': is not a whole number"),
    "negative count": ("total,AB,count\n5,2,-1\n6,2,4\n", r"row 2, column 'count': found -1"),
    "row of means": ("id,total,AB\n1,4,2\n2,6,2\nMean,5,2\n", r"row 4, column 'id': looks like a row of means"),
    "row of means with no ids": (
        "name,total,AB\nA,4,2\nB,6,2\nAverage,5,2\n",
        r"row 4, column 'name': looks like a row of means",
    ),
    "no id": ("id,total,AB\n1,4,2\n,5,2\n", r"row 3, column 'id': has no id"),
    "no scores beside a name": ("name,total,AB\nA,4,2\nB,,\n", r"row 3, column 'total': is blank"),
    "short row": ("total,AB\n4,2\n5\n", r"row 3: does not have the header's 2 cells"),
    "stray quotation mark": ('total,AB,note\n4,2,"late\n5,2,\n6,2,\n', r"row 2: a quotation mark opens here"),
    "nobody": ("total,AB,count\n4,2,0\n", r"has no examinees"),
    "header only": ("total,AB\n", r"has no examinees"),
}


def refusals(content, **keys):
    given = spec_for(**keys)
    ingested = ingest(given, sources_for(content))
    with pytest.raises(DataError) as direct:
        check_rows(given, ingested)
    result = validate(given, ingested)
    with pytest.raises(DataError) as suite:
        raise_for(given, ingested, json.loads(json.dumps(result)))
    assert str(direct.value) == str(suite.value)
    return direct, ingested, result


@pytest.mark.parametrize("mishap", MISHAPS)
def test_both_validators_give_one_message(mishap):
    content, message = MISHAPS[mishap]
    assert refusals(content)[0].match(message)


@pytest.mark.parametrize("as_workbook", [False, True])
def test_every_fault_is_reported_with_its_spreadsheet_row(as_workbook):
    rows = [["April"], [], ["id", "note", "total", "AB"], [1, "two\nlines", 40, 2], [], [2, "", 5, "x"], [1, "", 5, 6]]
    text = 'April\n\nid,note,total,AB\n1,"two\nlines",40,2\n\n2,,5,x\n1,,5,6\n'
    with pytest.raises(DataError) as error:
        read(workbook(Scores=rows) if as_workbook else text)
    places = [line.split(":")[0].strip() for line in str(error.value).splitlines()[1:]]
    assert places == ["row 4, column 'total'", "row 6, column 'AB'", "row 7, column 'AB'", "row 7, column 'id'"]


def test_no_id_or_name_reaches_a_message_or_a_stored_result():
    content = "id,name,total,AB\n48151623,Marker,Marker,2\n48151623,Marker,48151623,2\nMarker,1\n"
    error, ingested, result = refusals(content)
    rows = [values.tolist() for values in (*ingested.examinees.columns.values(), ingested.ids)]
    kept = json.dumps([str(error.value), ingested.summary, result, rows, repr(ingested.faults)])
    assert "48151623" not in kept
    assert "marker" not in kept.lower()
    with pytest.raises(DataError, match="no column 'total'") as headless:
        read("Marker,31,9\nOther,30,9\n")
    assert "Marker" not in str(headless.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,Raw Score,AB\n1,5,2\n", r"no column 'total'.*Raw Score"),
        ("total,AB,Total\n5,2,6\n", r"columns 1 and 3 are both headed 'total'"),
        ("id,total,AB,count\n1,5,2,36\n", r"has both 'id' and 'count'"),
        ("total,AB,Freq\n5,2,36\n", r'columns = \{ count = "Freq" \}'),
        ("total,AB,people\n" + "".join(f"{score},0,7\n" for score in range(20)), r'count = "people"'),
        (b"PK\x03\x04 not a workbook", r"not a workbook"),
        (b"PAR1 not a table", r"damaged Parquet"),
        (b"\x1f\x8b\x08", r"compressed"),
        (b"\n", r"is empty"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_input_past_a_limit_is_refused_before_it_is_parsed(tmp_path):
    with pytest.raises(DataError, match="past the limit of 20,000,000 rows"):
        read(b"total,AB\n" + b"\n" * (sheet.MAX_ROWS + 1))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(source_files.MAX_FILE_BYTES + 1)
    with pytest.raises(DataError, match="past the limit of 2 GB"):
        source_files.file_bytes(tmp_path, "huge.csv")
    with pytest.raises(PlanError, match="score points"):
        spec_for(form={"max": 5000})


def test_a_workbook_past_a_limit_is_refused_before_it_is_unpacked(monkeypatch):
    content, stretched = workbook(Scores=[["total", "AB"], [5, 2]]), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(stretched, "w") as copy:
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(b'ref="A1:B2"', b'ref="A1:XFD1048576"'))
    with pytest.raises(DataError, match="reaches cell XFD1048576"):
        read(stretched.getvalue())
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to over"):
        read(content)


def test_a_pile_warns_in_the_suite_and_the_result_repeats_exactly():
    given = spec_for()
    ingested = ingest(given, sources_for("total,AB,count\n0,0,30\n20,6,70\n"))
    result = validate(given, ingested)
    assert result["success"]
    assert [one["rule"] for one in result["expectations"] if not one["success"]] == [
        "totals are not piled at the floor"
    ]
    assert validate(given, ingested) == result


def test_threads_validate_their_own_data():
    given = spec_for()
    files = [ingest(given, sources_for(f"total,AB\n{total},2\n")) for total in (5, 40) * 2]
    with ThreadPoolExecutor(4) as pool:
        assert [one["success"] for one in pool.map(lambda rows: validate(given, rows), files)] == [True, False] * 2


def test_the_users_expectations_see_examinees_not_table_rows():
    mean = {"type": "expect_column_mean_to_be_between", "column": "total", "min_value": 18}
    assert read("total,AB,count\n10,2,1\n20,6,9\n", expect=[mean])[0].n == 10
    assert refusals("total,AB,count\n10,2,9\n20,6,1\n", expect=[mean])[0].match("expect_column_mean.*not met")


def test_an_expectation_can_read_another_numeric_column():
    ages = {"type": "expect_column_values_to_be_between", "column": "age", "min_value": 16}
    assert refusals("total,AB,age\n10,2,15\n20,6,30\n", expect=[ages])[0].match("not met in 1 rows")


@pytest.mark.parametrize(
    "expectation",
    [
        {"type": "expect_column_nonsense", "column": "total"},
        {"type": "expect_column_mean_to_be_between", "column": "total", "least": 3},
        {"type": "expect_column_values_to_be_unique", "column": "id"},
        {"type": "expect_column_values_to_be_unique", "column": "total", "row_condition": "total > 1"},
    ],
)
def test_a_bad_expectation_is_a_fault_in_the_plan(expectation):
    with pytest.raises(PlanError, match="expect"):
        read("total,AB\n10,2\n", expect=[expectation])
