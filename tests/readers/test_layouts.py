"""Layouts that vendors export: mixed items, numeric codes, booklets in one file, parts of strings, shapes of keys."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import equichain
from equichain import DataError, PlanError
from equichain.equating.scales import ScoreScale
from equichain.readers.administration import read_sample
from equichain.readers.examinees import read_examinees
from equichain.readers.item_lists import key_table, listed
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from equichain.schemas.forms import ItemFile
from equichain.schemas.rules import unrounded
from tests.support.data_files import plan_for, read, workbook
from tests.support.projects import Office

PROGRAMS = Path(__file__).parent / "layouts"
LETTERS = "item,key,max\nI1,A,1\nI2,B,1\nI3,D,1\nE1,,4\n"
DIGITS = "item,key,max\nI1,1,1\nI2,2,1\nI3,4,1\nE1,,4\n"
HEADER = "I1,I2,I3,E1\n"


def plan_of(form, **reading):
    plan = plan_for({"items": "key.csv"} | form, **reading) | {"anchors": {}}
    return plan | {"links": [{"new": "new", "reference": "old", "method": "mean", "design": "random-groups"}]}


def totals(data, key, top, form=None, plan=None, administration=None, **reading):
    """The totals of a run, which must be those of scoring too."""
    plan = parse_plan(plan or plan_of({"max": top} | (form or {}), **reading))
    files = {"old.csv": data.encode(), "key.csv": key.encode() if isinstance(key, str) else key}
    run = read_sample(source_spec(plan, "old"), files)[1].examinees.columns["total"].tolist()
    assert read_examinees(plan, "A", "old.csv", files["old.csv"], Path(), administration, files).totals.tolist() == run
    return run


@pytest.mark.parametrize("folder", sorted(PROGRAMS.iterdir()), ids=lambda folder: folder.name)
def test_programs_give_the_right_conversion(folder):
    table = equichain.evaluate(folder / "equating.toml").table("B")
    np.testing.assert_allclose(table.equated, pd.read_csv(folder / "expected.csv").equated, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("data", "key", "reading"),
    [
        (HEADER + "A,B,D,4\nA,C,C,0\nB,B,D,2\n", LETTERS, {}),
        (HEADER + "A,B,D,4\nA,C,C,0\nB,B,D,2\n", LETTERS.replace("E1,,", "E1,CR,"), {}),
        ("responses\nABD4\nACC.\nBBD2\n", LETTERS, {"blank": "zero"}),
        (HEADER + "1,2,4,4\n1,3,3,0\n2,2,4,2\n", DIGITS, {"layout": "responses"}),
        (HEADER + "1.0,2.0,4.0,4.0\n1.0,3.0,3.0,0.0\n2.00,2.00,4.00,2.00\n", DIGITS, {"layout": "responses"}),
        (HEADER + "1.0,2,4,4\n1,3,3,0\n2,2,4,2\n", LETTERS, {"layout": "responses"}),
        ("responses\n1244\n1M30\n2242\n", LETTERS, {}),
        ("responses\n1244\n1330\n2242\n", LETTERS, {}),
    ],
)
def test_keyed_items_are_marked_and_the_others_are_scores(data, key, reading):
    assert totals(data, key, 7, **reading) == [7, 1, 4]


def test_an_item_that_lost_its_key_is_not_summed():
    with pytest.raises(PlanError, match="'E1' has no key"):
        totals(HEADER + "A,B,D,C\n", LETTERS, 7)
    coded = HEADER + "1,2,4,4\n1,3,3,1\n2,2,4,2\n" * 10
    for key in (DIGITS, LETTERS):
        with pytest.raises(PlanError, match=r"'E1' has no key.*write 'points'"):
            totals(coded, key, 7, layout="responses")
        assert totals(coded, key.replace("E1,,", "E1,points,"), 7, layout="responses") == [7, 2, 4] * 10
    with pytest.raises(DataError, match=r"'E1'.*not a score from 0 to 1.*give it a key"):
        totals(HEADER + "1,2,4,3\n", DIGITS.replace(",,4", ",,1"), 4, layout="responses")


def test_numbered_options_with_a_zero_need_the_plan_to_say_what_it_is():
    data, key = "responses\n124\n103\n", "item,key\nI1,A\nI2,B\nI3,D\n"
    with pytest.raises(DataError, match=r"missing = \[0\]"):
        totals(data, key, 3)
    assert totals(data, key, 3, missing=[0], blank="zero") == [3, 1]


def test_true_and_false_are_not_scores_where_they_may_be_answers():
    with pytest.raises(DataError, match="could be item scores or answers"):
        totals("I1,I2\nTRUE,FALSE\n", "item,key\nI1,T\nI2,F\n", 2)
    assert totals("I1,I2\nTRUE,FALSE\n", "item,key\nI1,TRUE\nI2,FALSE\n", 2, layout="responses") == [2]


@pytest.mark.parametrize(
    "key",
    [
        "Q1,Q2,Q3,Q4\nA,B,D,C\n",
        "Answer key\r\n\r\nForm;Q1;Q2;Q3;Q4;\r\nA;A;B;D;C;\r\n",
        "Item,Q1,Q2,Q3,Q4\nKey,A,B,D,C\nPoints,1,1,1,1\n",
        "Q1,Q2,Q3,Q4,Form,Remarks\nA,B,D,C,A,checked\n",
        "# exported: 2026-09-10\nQ1,A\nQ2,B\nQ3,D\nQ4,C\n",
        "1,2,3,4\nA,B,D,C\n",
        "Q1,A\nQ2,B\nQ3,D\nQ4,C\n",
        "1. A\n2. B\n3. D\n4. C\n",
        "ABDC",
        "key\nABDC\n",
        "KEY1=ABDC\n",
        "A,B,D,C\n",
        "A\nB\nD\nC\n",
        "A\tB\tD\tC\n".encode("utf-16"),
        pytest.param(workbook(key=[["Q1", "Q2", "Q3", "Q4"], list("ABDC")]), id="workbook"),
    ],
)
def test_keys_of_every_shape_score_alike(key):
    assert totals("id,Q1,Q2,Q3,Q4\n1,A,B,D,C\n2,A,B,C,D\n", key, 4) == [4, 2]
    assert totals("responses\nABDC\nABCD\n", key, 4) == [4, 2]


def test_several_rows_of_keys_are_chosen_among_by_where():
    key, data = "Form,Q1,Q2,Q3\nX,A,B,C\nY,C,B,A\n", "responses\nCBA\n"
    with pytest.raises(DataError, match=r'2 rows of keys.*where = \{ "Form"'):
        totals(data, key, 3)
    assert totals(data, key, 3, {"items": {"file": "key.csv", "where": {"Form": "Y"}}}) == [3]


def test_an_empty_row_among_unnamed_keys_is_refused():
    with pytest.raises(DataError, match="empty row among its keys"):
        totals("responses\nA1B\n", "A\n\nB\n", 3)
    assert totals("responses\nA1B\n", "A\n.\nB\n", 3) == [3]


def test_unnamed_keys_are_not_matched_with_one_of_two_runs_of_columns():
    with pytest.raises(DataError, match="could be column 'Stu1' or 'Key1'"):
        totals("Stu1,Key1,Stu2,Key2\nA,A,C,B\n", "AB", 2)


SECTIONS = "item,key,section\nR1,A,r\nR2,B,r\nM1,C,m\nM2,D,m\nW1,A,w\n"
MATHS = {"file": "key.csv", "where": {"section": "m"}}


def test_a_part_of_a_string_is_its_own_scale():
    data = "responses\nABCDA\nCDCAA\nCDABB\n"
    assert totals(data, SECTIONS, 2, {"items": MATHS}) == [2, 1, 0]
    assert totals(data, "item,key,position\nM2,D,4\nM1,C,3\n", 2) == [2, 1, 0]
    assert totals("responses\nCD\nCA\n", SECTIONS, 2, {"items": MATHS}) == [2, 1]
    kept = key_table(listed(ItemFile(**MATHS), {"key.csv": SECTIONS.encode()}).values())
    assert totals(data, pd.DataFrame(kept).to_csv(index=False), 2) == [2, 1, 0]


def test_a_published_part_of_a_string_is_scored_again_without_its_item_list(tmp_path):
    right = np.random.default_rng(2).random((300, 12)) < np.linspace(0.2, 0.9, 300)[:, None]
    strings = pd.DataFrame({"id": range(300), "responses": ["".join(row) for row in np.where(right, "A", "B")]})
    strings[::2].to_csv(tmp_path / "old.csv", index=False)
    strings[1::2].to_csv(tmp_path / "new.csv", index=False)
    key = pd.DataFrame({"item": [f"I{n}" for n in range(12)], "key": "A", "section": [*"rrmmmmmmmmww"]})
    key.to_csv(tmp_path / "key.csv", index=False)
    office = Office(tmp_path, plan_of({"items": MATHS}))
    office.run()
    office.publish("B", "A test of reading.")
    key.assign(key="B").to_csv(tmp_path / "key.csv", index=False)
    options = "--form", "B", "--version", "1", "--out", tmp_path / "scores.csv"
    assert office.command("score", tmp_path / "new.csv", *options).exit_code == 0
    assert pd.read_csv(tmp_path / "scores.csv").raw.tolist() == right[1::2, 2:10].sum(axis=1).tolist()
    assert office.command("regenerate", tmp_path / "new.csv", "--out", tmp_path / "again.csv").exit_code == 0
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "scores.csv").read_bytes()


def test_a_longer_string_is_refused_unless_the_list_shows_where_the_items_are():
    first = "item,key,position\nR1,A,1\nR2,B,2\n"
    for key, form in ((first, {}), (SECTIONS, {"items": MATHS})):
        with pytest.raises(DataError, match="one plain character for each"):
            totals("responses\nABCDAB\n", key, 2, form)
    assert totals("responses\nABCDAB\n", "item,key,position,string length\nR1,A,1,6\nR2,B,2,6\n", 2) == [2]


BANK = "item,key,cluster\nI1,A,1\nI2,B,2\nI3,C,3\n"
WIDE = "id,Booklet,I1,I2,I3\n1,A,A,B,\n2,B,,B,C\n3,A,C,B,\n4,Booklet B,,A,A\n"


def booklets():
    plan = plan_of({}, columns={"form": "Booklet"})
    clusters = {"A": [1, 2], "B": [2, 3]}
    plan["forms"] = {
        form: {"max": 2, "items": {"file": "key.csv", "where": {"cluster": clusters[form]}}} for form in "AB"
    }
    plan["administrations"]["new"]["file"] = "old.csv"
    return plan


def test_forms_that_share_a_file_each_take_their_own_rows():
    assert totals(WIDE, BANK, 2, plan=booklets(), administration="old") == [2, 1]
    files = {"old.csv": WIDE.encode(), "key.csv": BANK.encode()}
    examinees = read_sample(source_spec(parse_plan(booklets()), "new"), files)[1].examinees
    assert (examinees.rows.tolist(), examinees.columns["total"].tolist()) == ([3, 5], [2, 0])
    with pytest.raises(DataError, match="Add --administration old"):
        totals(WIDE, BANK, 2, plan=booklets())


def test_a_row_of_no_listed_booklet_is_refused_until_it_is_excluded():
    files, plan = {"old.csv": (WIDE + "5,UH,A,B,\n").encode(), "key.csv": BANK.encode()}, booklets()
    with pytest.raises(DataError, match="row 6, column 'Booklet': is not 'A'"):
        read_sample(source_spec(parse_plan(plan), "old"), files)
    plan["data"]["exclude"] = [{"reason": "short booklet", "column": "form", "equals": "UH"}]
    summary = read_sample(source_spec(parse_plan(plan), "old"), files)[1].summary
    assert (summary["examinees"], summary["excluded"]) == (2, {"short booklet": 1})


def test_booklets_of_mixed_items_are_run_published_and_scored(tmp_path):
    random = np.random.default_rng(5)
    key = pd.DataFrame({"item": [f"I{n}" for n in range(15)], "key": [*"ABCD", ""] * 3, "max": [1, 1, 1, 1, 3] * 3})
    key["cluster"], booklet = np.repeat([1, 2, 3], 5), np.tile([1, 2], 200)
    points = random.binomial(key["max"], random.uniform(0.2, 0.9, (400, 1)))
    answers = np.where(key.key == "", points.astype(str), np.where(points, key.key, "E"))
    taken = np.isin(key.cluster.to_numpy() - booklet[:, None], [0, 1])
    wide = pd.DataFrame(np.where(taken, answers, ""), columns=key.item).assign(id=range(400), Booklet=booklet)
    wide.to_csv(tmp_path / "all.csv", index=False)
    key.to_csv(tmp_path / "bank.csv", index=False)
    plan = {
        "base": "1",
        "data": {"columns": {"form": "Booklet"}},
        "forms": {str(n): {"items": {"file": "bank.csv", "where": {"cluster": [n, n + 1]}}} for n in (1, 2)},
        "administrations": {f"b{n}": {"form": str(n), "date": "2026-04-01", "file": "all.csv"} for n in (1, 2)},
        "links": [{"new": "b2", "reference": "b1", "method": "mean", "design": "random-groups"}],
    }
    office, raw = Office(tmp_path, plan), (points * taken).sum(axis=1)
    office.run()
    office.publish("2", "A test of reading.")
    options = "--form", "2", "--administration", "b2", "--out", tmp_path / "scores.csv"
    assert office.command("score", tmp_path / "all.csv", *options).exit_code == 0
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores.id.tolist() == list(range(1, 400, 2))
    np.testing.assert_allclose(scores.equated, raw[1::2] - raw[1::2].mean() + raw[::2].mean(), atol=1e-6)


@settings(max_examples=50, derandomize=True)
@given(st.integers(2, 49), st.integers(2, 4), st.sampled_from([np.float32, np.float64]))
def test_printed_scores_go_back_to_their_points(items, decimals, precision):
    scale = ScoreScale(0, 10, 10 / items)
    assert unrounded(scale.points.round(decimals).astype(precision).astype(float), scale).tolist() == list(scale.points)


@pytest.mark.parametrize(
    ("values", "step", "left"),
    [
        ([6.5, 7.01], 1, [6.5, 7.01]),
        ([3.33, 5.8, 3.34], 10 / 12, [5.8, 3.34]),
        ([0.1, 0.4], 0.125, [0.1, 0.4]),
        ([3.0], 2.5, [3]),
    ],
)
def test_a_score_that_rounding_does_not_clearly_explain_stays(values, step, left):
    assert unrounded(np.array(values), ScoreScale(0, 10, step))[-len(left) :].tolist() == left


def test_excluding_blanks_covers_an_external_anchor():
    summary = read("total,AB\n20,5\n21,\n,6\n", anchor={"internal": False}, blank="exclude")[1].summary
    assert summary["excluded"] == {"blank total": 1, "blank AB": 1}


def test_a_word_with_a_period_is_that_word():
    assert totals("I1,I2\nRome.,Oslo\nRome,Bern.\n", "item,key\nI1,Rome\nI2,Oslo.\n", 2) == [2, 1]


@pytest.mark.parametrize("row", ["KEY1,36,12", "Pass mark,20,7"])
def test_numbered_keys_and_pass_marks_are_not_examinees(row):
    with pytest.raises(DataError, match="row 2, column 'id': looks like a row of"):
        read(f"id,total,AB\n{row}\n" + "".join(f"10{n},{15 + n},6\n" for n in range(6)))


def test_a_login_may_be_key1():
    assert read("id,total,AB\nkey1,20,6\nroe2,21,6\nlund1,22,7\n")[1].summary["examinees"] == 3
