"""Totals and anchors from items."""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain import DataError, PlanError
from equichain.equating.scales import ScoreScale
from examples.pisa.prepare import dataset, responses
from tests.support.data_files import ITEM_ANCHOR, ITEM_FORM, patterns, read, read_items
from tests.support.public_data import case_plan, expected

SCORED = "id,I1,I2,I3,I4\n1,1,1,2,0\n2,0,1,1,1\n"


def test_pisa_item_files_give_the_chain(tmp_path):
    plan, bank = case_plan("pisa-chain"), dataset("PISAitems")
    bank = bank.rename(columns={"itemid": "item", "clusterid": "cluster"})[["item", "cluster", "max"]]
    bank.to_csv(tmp_path / "items.csv", index=False)
    for name, administration in plan["administrations"].items():
        booklet = responses(int(name.removeprefix("booklet")), "")
        booklet.to_csv(tmp_path / f"{name}.csv")
        clusters = sorted(set(bank.cluster[bank.item.isin(booklet.columns) & bank.cluster.str.startswith("r")]))
        administration["file"] = str(tmp_path / f"{name}.csv")
        items = {"file": str(tmp_path / "items.csv"), "where": {"cluster": clusters}}
        plan["forms"][administration["form"]]["items"] = items
    with pytest.raises(DataError, match='blank = "exclude"'):
        equichain.evaluate(plan)
    results = equichain.evaluate(plan | {"data": {"blank": "exclude"}})
    wanted = expected("pisa-chain")
    assert wanted.form.nunique() == 7
    for form, rows in wanted.groupby("form"):
        np.testing.assert_allclose(results.table(form).equated, rows.equated, rtol=0, atol=1e-8)
        np.testing.assert_allclose(results.table(form).se_delta, rows.se_delta, rtol=0.005)


def test_blank_items_are_refused_until_the_plan_says():
    content = SCORED + "3,1,,2,9\n"
    with pytest.raises(DataError, match=r"(?s)row 4, column 'I2': is blank.*|column 'I4'"):
        read_items(content)
    assert patterns(read_items(content, blank="zero", missing=9)[0]) == {(4, 2): 1, (3, 1): 2}
    sample, ingested = read_items(content, blank="exclude", missing=9)
    assert (sample.n, ingested.summary["excluded"]) == (2, {"blank items": 1})


def test_a_no_show_is_never_scored_as_zero():
    with pytest.raises(DataError, match=r"row 4, column 'total': is blank"):
        read_items(SCORED + "3,,,,\n", blank="zero")
    no_shows = [{"reason": "no-shows", "column": "total", "blank": True}]
    assert read_items(SCORED + "3,,,,\n", blank="zero", exclude=no_shows)[1].summary["excluded"] == {"no-shows": 1}


def test_an_unscored_item_leaves_the_total():
    assert patterns(read_items(SCORED, {"max": 3, "unscored": ["i3"]})[0]) == {(2, 2): 1, (2, 1): 1}


def test_an_item_out_of_the_anchor_stays_in_the_total():
    assert patterns(read_items(SCORED, anchor={"max": 1, "without": ["I2"]})[0]) == {(4, 1): 1, (3, 0): 1}


def test_an_external_anchor_is_summed_apart_and_is_not_zero_when_skipped():
    keys = {"form": {"max": 3, "unscored": ["I1", "I2"]}, "anchor": {"internal": False}, "blank": "zero"}
    assert patterns(read_items(SCORED, **keys)[0]) == {(2, 2): 1, (2, 1): 1}
    with pytest.raises(DataError, match="row 4, column 'AB': is blank"):
        read_items(SCORED + "3,,,1,1\n", **keys)


def test_a_rekeyed_item_is_scored_by_its_new_key():
    content = "id,responses\n1,BBCD\n2,ABCD\n3,CBCD\n"
    assert patterns(read_items(content, {"rekey": {"I1": ["B", "C"]}})[0]) == {(5, 2): 2, (4, 1): 1}


def test_answers_can_stand_in_a_column_each():
    content = "id,I4,I3,I2,I1\n1,D,C,c,A\n2,AD,C,,B\n"
    assert patterns(read_items(content, layout="responses", blank="zero")[0]) == {(5, 2): 1, (2, 0): 1}


def test_a_link_scores_its_own_items():
    sample, _ = read_items(SCORED, link={"name": "L", "unscored": ["I1", "I3"]})
    assert patterns(sample, ["total", "total for L", "AB for L"]) == {(4, 1, 1): 1, (3, 2, 1): 1}
    assert (sample.scales["total for L"], sample.scales["AB for L"]) == (ScoreScale(0, 2), ScoreScale(0, 1))


def test_a_second_attempt_in_a_long_export_can_be_excluded():
    rows = [f"7,I{item},{score},{attempt}\n" for attempt, score in ((2, 0), (1, 1)) for item in (1, 2, 3, 4)]
    content = "id,item,score,attempt\n" + "".join(rows)
    with pytest.raises(DataError, match=r"row 6, column 'item': repeats an examinee's score on 'I1'"):
        read_items(content)
    sample, ingested = read_items(content, exclude=[{"reason": "repeaters", "column": "attempt", "above": 1}])
    assert (patterns(sample), ingested.summary["excluded"]) == ({(4, 2): 1}, {"repeaters": 1})


def test_one_sitting_voided_in_only_some_rows_is_refused():
    content = "id,item,score,void\n7,I1,1,y\n7,I2,1,n\n7,I3,1,n\n7,I4,1,n\n"
    with pytest.raises(DataError, match="rows differ"):
        read_items(content, blank="zero", exclude=[{"reason": "void", "column": "void", "equals": "y"}])


@pytest.mark.parametrize(
    ("content", "keys", "error", "message"),
    [
        ("id,I1,I2,I3,I4\n1,2,1,2,0\n", {}, DataError, "row 2, column 'I1': is not a score from 0 to 1"),
        ("id,I1,I2,I3\n1,1,1,2\n", {}, DataError, "no column 'I4'.*form A's file"),
        ("id,responses\n1,ABCD\n2,BCD\n", {}, DataError, "row 3.*each of the 4 items"),
        (SCORED, {"form": {"max": 6}}, PlanError, "forms.A: its 4 scored items give 0 to 5"),
        (SCORED, {"form": {"unscored": ["I44"]}}, PlanError, "no item 'I44'. Did you mean 'I4'"),
        (SCORED, {"form": {"rekey": {"I1": "B"}}}, PlanError, "holds scores, not answers"),
        (SCORED, {"form": {"max": 4, "unscored": ["I1"]}}, PlanError, "'I1' is not in the total"),
        (SCORED, {"link": {"unscored": ["I9"]}}, PlanError, "no item 'I9'"),
        ("total,AB\n4,2\n", {"link": {"unscored": ["I1"]}}, PlanError, "needs item-level data"),
        (SCORED, {"files": {"key.csv": "item\nI1\nI2\ni1\n"}}, DataError, "key.csv: row 4.*repeats an item"),
    ],
)
def test_items_that_do_not_fit_the_plan_are_refused(content, keys, error, message):
    with pytest.raises(error, match=message):
        read_items(content, **keys)


def test_item_statistics_are_the_textbook_ones():
    random = np.random.default_rng(1)
    items = pd.DataFrame(random.binomial([1, 1, 2, 1], random.random((200, 1))), columns=["I1", "I2", "I3", "I4"])
    _, ingested = read(items.to_csv(index=False), form=ITEM_FORM, anchor=ITEM_ANCHOR)
    total = items.sum(axis=1)
    assert ingested.summary["reliability"] == pytest.approx(4 / 3 * (1 - items.var().sum() / total.var()))
    np.testing.assert_allclose(ingested.items["mean"], items.mean() / [1, 1, 2, 1])
    np.testing.assert_allclose(ingested.items["correlation"], [items[one].corr(total - items[one]) for one in items])
