"""Fixed-width records, files with no header, aligned columns and R's row names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.errors import DataError, PlanError
from equichain.readers.formats import read_sheet
from equichain.readers.layouts import score_records
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import merged_reading
from equichain.schemas.reading import Reading
from tests.support.data_files import patterns, plan_for, read, sources_for, spec_for, workbook

KEY = "ABCDAB"
ANSWERS = ["ABCDAB", " BCDAA", "ABCD  ", "BADCBA", "AB DAB", "DBCAAB", "ACCDAC", "ABCDBB"] * 2
TOTALS = [6, 4, 4, 0, 5, 4, 4, 5] * 2
RECORDS = [f"{4100 + at:06}{answers}" for at, answers in enumerate(ANSWERS)]
PACKED = {"id": [1, 6], "responses": [7, 12]}
NAMES = ["José Núñez", "Ann Lee", "Zoë Müller", "Bartholomew"] * 4
NAMED = [f"{record[:6]} {name:<11}{record[6:]}" for record, name in zip(RECORDS, NAMES, strict=True)]
AFTER_NAME = {"id": [1, 6], "responses": [19, 24]}
CONTROL = ["&INST", "TITLE = 'Form A'", "NI = 6 ; responses", f"KEY1 = {KEY}", "&END", *"ABCDEF", "END NAMES"]


def text(lines, end="\n"):
    return "".join(line + end for line in lines)


def totals(content, positions=PACKED, **reading):
    files = {"key.csv": "item,key\n" + text(f"I{at},{key}" for at, key in enumerate(KEY, 1))}
    keys = {"form": {"max": 6, "items": "key.csv"}, "anchor": {"max": 2, "items": ["I1", "I2"]}, "blank": "zero"}
    read(content, files, positions=positions, **keys, **reading)
    scored = score_records(spec_for(positions=positions, **keys, **reading), sources_for(content, files), None)
    return scored.records.scores["total"][scored.reason == 0].tolist()


def changed(lines, at, line):
    return text([*lines[:at], line, *lines[at + 1 :]])


SAVED = {
    "plain": text(RECORDS),
    "trimmed": text(map(str.rstrip, RECORDS)),
    "padded": text(record.ljust(80) for record in RECORDS),
    "CRLF and Ctrl-Z": text(map(str.rstrip, RECORDS), "\r\n") + "\x1a",
    "mixed line ends": text(RECORDS[:5], "\r") + text(RECORDS[5:9], "\r\n") + text(RECORDS[9:]),
    "CR": text(RECORDS, "\r"),
    "no last line end": text(RECORDS)[:-1],
    "empty lines": text(["", *RECORDS[:3], "   ", *RECORDS[3:], ""]),
    "BOM": text(RECORDS).encode("utf-8-sig"),
    "UTF-16": text(RECORDS, "\r\n").encode("utf-16"),
    "control block": text(CONTROL + RECORDS),
    "titles": text(["SPRING EXAM 2026, FORM A", "Page 1", "", "ID    RESPONSES", "------------", *RECORDS]),
    "own header": text(["id,responses", *(f"{one[:6]},{one[6:].replace(' ', '.')}" for one in RECORDS)]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_records_give_the_same_totals_however_they_were_saved(saved):
    assert totals(SAVED[saved]) == TOTALS


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_an_accented_letter_is_one_character(encoding):
    assert totals(text(map(str.rstrip, NAMED)).encode(encoding or "utf-8"), AFTER_NAME, encoding=encoding) == TOTALS


def test_accents_that_cannot_be_counted_are_refused_with_an_encoding_that_works():
    with pytest.raises(DataError, match='encoding = "cp1252"'):
        totals(text(NAMED).encode("cp1252"), AFTER_NAME)
    in_bytes = b"".join(
        b"%b %-13b%b\n" % (one[:6].encode(), one[7:18].strip().encode(), one[18:].encode()) for one in NAMED
    )
    positions = {"id": [1, 6], "responses": [21, 26]}
    with pytest.raises(DataError, match='encoding = "latin-1"'):
        totals(in_bytes, positions)
    assert totals(in_bytes, positions, encoding="latin-1") == TOTALS


def test_an_answer_that_only_a_late_record_gives_is_scored():
    records = [f"{at:06}{ANSWERS[at % 8].replace('D', 'E').replace(' ', 'E')}" for at in range(30_000)]
    assert totals(text([*records, *(f"9{at:05}{KEY}" for at in range(3000))]))[-3001:] == [4] + [6] * 3000


def test_answers_may_come_before_the_names():
    lines = [f"{answers} {name} {at}" for at, (answers, name) in enumerate(zip(ANSWERS, NAMES, strict=True))]
    assert totals(text(CONTROL + lines), {"responses": [1, 6], "id": [8, 30]}) == TOTALS


def test_a_key_record_is_refused_until_it_is_excluded():
    content = text([f"KEY   {KEY}", *RECORDS])
    with pytest.raises(DataError, match=r"row 1.*not an examinee"):
        totals(content)
    assert totals(content, exclude=[{"reason": "key", "column": "id", "equals": "KEY"}]) == TOTALS


TRIMMED = [record.rstrip() for record in RECORDS]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(TRIMMED, 5, "4105DBCAAB"), "row 6.*shifted"),
        (changed(TRIMMED, 0, "4100ABCDAB"), "row 1.*shifted"),
        (changed(TRIMMED, 5, "0041055DBCAAB"), "row 6.*shifted"),
        (changed(TRIMMED, 2, "0041022ABCD"), "row 3.*shifted"),
        (changed(TRIMMED, 5, "004105DBCCAAB"), "row 6.*shifted"),
        (changed(RECORDS, 5, "004105DBAAB"), "row 6.*ends before"),
        (changed(RECORDS, 5, "4105\tDBCAAB"), "row 6.*tab"),
        (text([*RECORDS, "END OF FILE"]), "row 17.*note"),
        (text(["Form A scores", *RECORDS[:8], "Form A scores", *RECORDS[8:]]), "row 10.*title"),
        (text(f"{record[:6]},{record[6:]}" for record in RECORDS), "separator"),
        (text(f"{record[:6]} {record[6:]}" for record in RECORDS), "character 13"),
        (text(record[:6] for record in RECORDS), "no record is longer than 6"),
        (changed([record + "F" for record in RECORDS], 5, "004105DBBCAABF"), "row 6.*shifted"),
        (changed([record + "19" for record in RECORDS], 5, "004105DBAAB19"), "row 6.*shifted"),
        (text(CONTROL), "no records"),
    ],
)
def test_records_that_are_out_of_line_are_refused(content, message):
    with pytest.raises(DataError, match=message):
        totals(content)


def test_a_record_that_starts_its_answers_early_is_refused():
    lines = [f"{record[:6]}   {record[6:]}".rstrip() for record in RECORDS]
    with pytest.raises(DataError, match=r"row 6.*shifted"):
        totals(changed(lines, 5, "004105  DBCAAB"), {"id": [1, 6], "responses": [10, 15]})


def test_a_flag_that_few_records_have_is_read_once_it_is_in_positions():
    content = changed(RECORDS, 5, RECORDS[5] + "X")
    with pytest.raises(DataError, match="add that field to positions"):
        totals(content)
    assert totals(content, PACKED | {"flag": [13, 13]}) == TOTALS


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.text("abé ", max_size=5), st.text("ABCD ", min_size=6, max_size=6)), min_size=1, max_size=12),
    st.sampled_from(["\n", "\r\n"]),
)
def test_fields_are_the_characters_at_their_positions(people, end):
    lines = [f"{at:04}{name:<5}{answers}" for at, (name, answers) in enumerate(people)]
    reading = Reading(positions={"id": (1, 4), "name": (5, 9), "responses": (10, 15)})
    sheet = read_sheet("x.dat", text(lines, end).encode(), {name: name for name in reading.positions}, reading)
    assert sheet.cells["responses"].to_pylist() == [answers for _, answers in people]
    assert sheet.cells["name"].to_pylist() == [name.strip() for name, _ in people]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"positions": {"id": [1, 7], "total": [7, 9]}}, "both have character 7"),
        ({"positions": {"total": [7, 2]}}, "before it starts"),
        ({"positions": {"total": [0, 2]}}, "positions"),
        ({"names": ["total", "Total"]}, "twice"),
        ({"names": ["total"], "positions": {"total": [1, 2]}}, "not both"),
    ],
)
def test_impossible_keys_are_refused(keys, message):
    with pytest.raises(PlanError, match=message):
        spec_for(**keys)


def test_an_administrations_names_replace_the_usual_positions():
    plan = plan_for(positions={"total": [1, 2]})
    plan["administrations"]["old"]["names"] = ["total", "AB"]
    reading = merged_reading(parse_plan(plan), "old")
    assert (reading.names, reading.positions) == (("total", "AB"), {})


ROWS = [["c1", 20, 7], ["c2", 9, 3], ["c3", 31, 11], ["c4", 9, 3]]
PATTERNS = {(20, 7): 1, (9, 3): 2, (31, 11): 1}
COLUMNS = ["id", "total", "AB"]


def table(pattern, *above):
    return text([*above, *(pattern.format(*row, at) for at, row in enumerate(ROWS, 1))])


@pytest.mark.parametrize(
    "content",
    [
        *map(table, ["{},{},{}", "{};{};{};", "{}\t{}\t{}", "{} {} {}", "  {}  {:>4} {:>3}  ", '"{} x" {:>3} {:>3}']),
        table("{},{},{}", "Spring results", ""),
        table("{},{},{}", "ID,Total,AB"),
        workbook(Sheet=ROWS),
    ],
    ids=range(9),
)
def test_a_file_with_no_header_is_refused_with_names_and_read_with_them(content):
    assert patterns(read(content, names=COLUMNS)[0]) == PATTERNS
    if "Total" not in str(content):
        with pytest.raises(DataError, match=r"names = \[.*positions = \{") as refusal:
            read(content)
        assert "c1" not in str(refusal.value)


@pytest.mark.parametrize("header", ["id,AB,total", "Cand,Raw,Anchor", "0,1,2"])
def test_a_header_is_never_read_as_an_examinee(header):
    with pytest.raises(DataError, match=r"row 1 looks like a header.*names = \[\]"):
        read(table("{},{},{}", header), names=COLUMNS)


def test_names_must_be_as_many_as_the_cells():
    with pytest.raises(DataError, match="rows have 3 cells, but names lists 2"):
        read(table("{},{},{}"), names=["total", "AB"])
    assert patterns(read(table("{},{},{}"), names=["", "total", "AB"])[0]) == PATTERNS


@pytest.mark.parametrize(
    "content",
    [
        table("{:>4} {:>6} {:>4}", "  id  total   AB"),
        table("{:<6}{:<8}{}", "Spring results", "", "id    total   AB", "----  -----   --"),
        table("{} {:>5} {:>2}", "id total AB"),
        table("{3} {0} {1:>5} {2:>2}", "  id total AB"),
        table("{}   {} {}  ", "id total  AB"),
        table("Ann {}    {:>5}  {:>2}", "name      total  AB"),
        table('"{3}" "{0}" {1} {2}', '"id" "total" "AB"'),
        table('"{3}","{0}",{1},{2}', '"id","total","AB"'),
        table("{3} {0} {1} {2}", "id total AB"),
        table("{3},{0},{1},{2}", "id,total,AB"),
        table("{}\t{}\t{}", "total\tAB"),
    ],
)
def test_aligned_columns_and_row_names_need_no_setting(content):
    assert patterns(read(content)[0]) == PATTERNS


def test_an_aligned_cell_may_be_empty_or_have_spaces():
    lines = ["name      age  Raw Score  AB", "Ann Lee               20   7", "Bo         19          9   3"]
    assert patterns(read(text(lines), columns={"total": "Raw Score"})[0]) == {(20, 7): 1, (9, 3): 1}


def test_two_spaces_are_an_empty_cell_where_single_spaces_separate():
    assert patterns(read("id age total AB\nc1  20 7\nc2 19 9 3\n")[0]) == {(20, 7): 1, (9, 3): 1}


@pytest.mark.parametrize(
    "content", ["total,AB\n20,7,1\n9,3,1\n", "total AB\n9 3 1\n9 3 2\n", "id,total,AB\n1,9,3,1\n2,9,3,1\n"]
)
def test_an_extra_cell_that_may_be_no_row_name_is_refused(content):
    with pytest.raises(DataError, match="give every column a header"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "pin\ttotal\tAB\n801\t20\t7\t3\n802\t9\t3\t1\n",
        "pin   total  AB\n801      20   7    3\n802       9   3    1\n",
        '"code","total","AB"\n"K1",20,7,3\n"K2",9,3,1\n',
        '"id","total","AB"\n"801",20,7,3\n"802",9,3,1\n',
        "nr,total,AB\n1,20,7,3\n2,9,3,1\n",
        "name total AB\nAnn 20 7 3\nBo 9 3 1\n",
        "total AB\n20 7 3\n9 3 1\n",
    ],
)
def test_a_last_column_with_no_header_never_moves_the_scores(content):
    with pytest.raises(DataError, match="give every column a header"):
        read(content)


def columns_of(content, *names):
    sheet = read_sheet("x.txt", content.encode(), {name: name for name in names})
    return None if sheet.faults else [column.to_pylist() for column in sheet.cells.values()]


def test_row_names_are_told_from_the_scores_of_a_frequency_table():
    assert columns_of("total count\n1 0 5\n2 1 9\n3 2 4\n", "total", "count") == [["0", "1", "2"], ["5", "9", "4"]]
    assert columns_of("total count\n1 5 28\n2 9 50\n3 4 22\n", "total", "count") is None


def test_quoted_row_names_are_read_before_one_column_or_repeated_ids():
    assert columns_of('"total"\n"1" 12\n"2" 13\n', "total") == [["12", "13"]]
    long = '"id" "score" "item"\n"1" 7 1 "I1"\n"2" 7 0 "I2"\n'
    assert columns_of(long, "id", "score") == [["7", "7"], ["1", "0"]]


@pytest.mark.parametrize(
    "content",
    [
        table("{0} {3} {1} {2}", "id  total AB"),
        table("{}  {} {} ", "id note total AB "),
        table("{:<10}   {:>5}  {:>2}", "Student ID   total  AB"),
        table("{:<7} {:<7} {:<7}", "     id   total      AB"),
    ],
)
def test_headers_need_not_stand_squarely_over_their_cells(content):
    assert patterns(read(content)[0]) == PATTERNS


def test_one_column_of_digits_needs_names():
    with pytest.raises(DataError, match="names = "):
        read("12\n13\n14\n")


def test_decimal_commas_do_not_separate_named_columns():
    assert patterns(read(table("{};{},0;{},0"), names=COLUMNS)[0]) == PATTERNS


def test_a_file_that_ends_within_a_score_is_refused():
    content = text(["c1 020 07", "c2 009 03", "c3 020 11"])
    positions = {"id": [1, 2], "total": [4, 6], "AB": [8, 9]}
    assert (20, 11) in patterns(read(content[:-1], positions=positions)[0])
    with pytest.raises(DataError, match=r"row 3.*cut short"):
        read(content[:-2], positions=positions)


@pytest.mark.parametrize("line", ["Room two north", ";04105DBCAAB"])
def test_a_note_or_comment_far_from_either_end_is_refused(line):
    records = [f"{at:06}{ANSWERS[at % 8]} {NAMES[at % 4]}" for at in range(60)]
    with pytest.raises(DataError, match=r"row 21.*note"):
        totals(changed(records, 20, line), {"responses": [7, 12]})


def test_a_few_records_that_are_all_shifted_are_refused():
    with pytest.raises(DataError, match="character 13"):
        totals(text(f"{record[:6]} {record[6:]}" for record in RECORDS[5:8]))


def test_spaces_do_not_divide_a_lone_column_of_responses():
    answers = ["AB DAB", "ABC AB", "A CDAA"]
    assert totals(text(answers), {}, names=["responses"]) == [5, 5, 4]


def test_a_key_record_is_refused_though_its_label_is_in_no_field():
    with pytest.raises(DataError, match=r"row 1.*not an examinee"):
        totals(text([f"KEY   {KEY}", *RECORDS]), {"responses": [7, 12]})
