"""Item lists, response strings and long exports that would be scored wrongly if they were taken as they stand."""

import pytest

from equichain import DataError, PlanError
from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from tests.support.data_files import patterns, plan_for, read, read_items, sources_for, workbook

ANSWERS = "id,responses\n1,ABCD\n2,BBCA\n"
ANSWERED = {(5, 2): 1, (3, 1): 1}


def item_list(header, cells):
    rows = zip(["I1,A,1", "I2,B,1", "I3,C,2", "I4,D,1"], cells, strict=True)
    return {"key.csv": f"item,key,max,{header}\n" + "".join(f"{row},{cell}\n" for row, cell in rows)}


@pytest.mark.parametrize(
    ("header", "sound", "unsound", "message"),
    [
        ("Points", "1121", "3121", "weighs item"),
        ("weight", "2242", "2240", "weighs item 'I4'"),
        ("Scored", "YYYY", "YYYN", "item 'I4' does not count"),
        ("status", ["operational"] * 4, ["", "", "", "Field Test"], "item 'I4' does not count"),
        ("pretest", "0000", "0001", "item 'I4' does not count"),
        ("Key 2", ["", "B", "", ""], ["", "C", "", ""], "another key"),
        ("position", "1234", "2134", "Sort the rows"),
    ],
)
def test_a_column_that_would_change_scores_is_not_ignored(header, sound, unsound, message):
    assert patterns(read_items(ANSWERS, files=item_list(header, sound))[0]) == ANSWERED
    with pytest.raises((DataError, PlanError), match=message):
        read_items(ANSWERS, files=item_list(header, unsound))


def test_a_pilot_item_that_the_plan_leaves_unscored_is_sound():
    sample, _ = read_items(ANSWERS, {"max": 4, "unscored": ["I4"]}, files=item_list("scored", "1110"))
    assert patterns(sample) == {(4, 2): 1, (3, 1): 1}


def test_items_of_one_name_with_two_keys_are_not_taken_for_common():
    def read_new(**anchor):
        plan = plan_for(form={"max": 3, "items": "key.csv"}, anchor={"max": 2} | anchor)
        plan["forms"]["B"] = {"max": 3, "items": "B.csv"}
        files = {"key.csv": "item,key\nI1,A\nI2,B\nA3,C\n", "B.csv": "item,key\nI1,a.\nI2,D\nB3,C\n"}
        sources = sources_for("", files | {"new.csv": "responses\nADC\nABC\n"})
        return patterns(read_sample(source_spec(parse_plan(plan), "new"), sources)[0])

    with pytest.raises(PlanError, match="item 'I2' has another key"):
        read_new()
    assert read_new(max=1, without=["I2"]) == {(3, 1): 1, (2, 1): 1}
    assert read_new(items=["I1", "I2"]) == {(3, 2): 1, (2, 1): 1}


def test_an_item_rekeyed_under_two_spellings_is_refused():
    with pytest.raises(PlanError, match="twice"):
        read_items(ANSWERS, {"rekey": {"I1": "B", "i1": "C"}})


def test_three_examinees_may_all_omit_an_item_but_thirty_may_not():
    assert patterns(read_items("responses\n" + "ABC.\n" * 3, blank="zero")[0]) == {(4, 2): 3}
    with pytest.raises(DataError, match="nobody has a score on item 'I4'"):
        read_items("responses\n" + "ABC.\n" * 30, blank="zero")


def test_true_or_false_answers_are_not_taken_for_scores():
    keys = {"files": {"key.csv": "item,key\nI1,0\nI2,1\n"}, "form": {"max": 2}}
    with pytest.raises(DataError, match="item scores or answers"):
        read_items("I1,I2\n0,1\n", **keys)
    assert patterns(read_items("I1,I2\n0,1\n", layout="responses", **keys)[0]) == {(2, 2): 1}


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1, ABCD\n2, ABC\n", "row 3.*starts with a space"), ("1,ABCD\n2,NULL\n", "row 3, column 'total': is blank")],
)
def test_a_string_that_only_happens_to_fit_is_refused(rows, message):
    with pytest.raises(DataError, match=message):
        read_items("id,responses\n" + rows, blank="zero")


def test_a_long_string_of_digits_must_be_text():
    digits = "1234" * 5
    keys = {
        "files": {"key.csv": "item,key\n" + "".join(f"I{item},{key}\n" for item, key in enumerate(digits))},
        "form": {"max": 20, "items": "key.csv"},
        "anchor": {"max": 2, "items": ["I1", "I2"]},
    }
    assert patterns(read(f"responses\n{digits}\n", **keys)[0]) == {(20, 2): 1}
    for content in (workbook(Answers=[["responses"], [float(digits)]]), f"responses\n{digits[:15]}00000\n"):
        with pytest.raises(DataError, match="saved as numbers"):
            read(content, **keys)


LONG = [f"{examinee},I{item},1\n" for examinee in range(25) for item in (1, 2, 3, 4)]


def read_long(rows):
    return patterns(read_items("id,item,score\n" + "".join(rows), blank="zero")[0])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["0,I01,1\n", *LONG[1:]], "row 2, column 'item': names an item that the form lacks"),
        (LONG[:-2], "cut short"),
        (sorted(LONG, key=lambda row: row.split(",")[1])[:-5], "cut short"),
    ],
)
def test_rows_that_a_long_export_lost_are_not_scored_as_wrong(rows, message):
    with pytest.raises(DataError, match=message):
        read_long(rows)


def test_a_long_export_may_omit_rows_and_hold_other_items():
    assert read_long([*LONG[1:-1], "0,ProgramState,1\n", "1,ProgramState,1\n"]) == {(3, 1): 1, (4, 2): 23, (3, 2): 1}
