"""A pre-equated form's table, and its place in a plan."""

import datetime

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.arrivals.plan_loading import whole_plan
from equichain.errors import DataError, PlanError
from equichain.simulation.item_programs import item_program
from tests.support.irt import case_table
from tests.support.reference_cases import needs_cases

FLAG = "errors conditional on the bank"
DAY = datetime.date(2027, 1, 1)


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Rasch items: four of difficulty 0 on form A, and on form E four whose odds are a third of theirs."""
    monkeypatch.chdir(tmp_path)
    rows = [f"a{n},0\ne{n},{np.log(3)}" for n in range(4)]
    (tmp_path / "bank.csv").write_text("\n".join(["item,b", *rows]), encoding="utf-8")
    forms = {name: {"items": [f"{name}{n}" for n in range(4)]} for name in "AE"}
    forms["E"]["pre_equated"] = True
    return {"base": "A", "bank": {"file": "bank.csv"}, "forms": forms}


def on_base(items):
    """The share of form A's points for each score on that many of E's items, from p = 3q / (1 + 2q)."""
    share = np.arange(items + 1) / items
    return 3 * share / (1 + 2 * share)


@needs_cases
def test_against_kolens_polyequate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bank = case_table("kb-3pl", "published-items").assign(item=lambda rows: rows.form + rows.item)
    bank.to_csv("bank.csv", index=False)
    x, y = ({"max": 36, "items": bank.item[bank.form == form].tolist()} for form in "XY")
    plan = {"base": "Y", "bank": {"file": "bank.csv", "D": 1.7}, "forms": {"Y": y, "X": x | {"pre_equated": True}}}
    found, expected = equichain.evaluate(plan).table("X").equated, case_table("kb-3pl", "published").true_polyequate
    assert len(found) == 37
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-6)


def test_a_table_before_anyone_sits_the_form(plan):
    results = equichain.evaluate(plan | {"scale": {"points": [[0, 100], [4, 500]], "cuts": {"pass": 350}}})
    table = results.table("E")
    np.testing.assert_allclose(table.equated, 4 * on_base(4))
    assert table.reported.tolist() == [100, 300, 400, 460, 500]
    assert table.se.isna().all() and set(table.flag) == {FLAG}
    assert "pre-equated from the bank" in repr(results)
    assert "The bank's parameters are taken as exact." in " ".join(repr(results).split())


def test_half_points_minima_and_unscored_items(plan, tmp_path):
    (tmp_path / "A.csv").write_text("item,min,max\n" + "".join(f"a{n},1,1.5\n" for n in range(4)), encoding="utf-8")
    plan["forms"]["A"] = {"items": "A.csv", "step": 0.5}
    plan["forms"]["E"] |= {"items": ["e0", "e1", "e2", "new"], "unscored": ["new"]}
    np.testing.assert_allclose(equichain.evaluate(plan).table("E").equated, 4 + 2 * on_base(3))


def test_a_partial_credit_item(plan, tmp_path):
    """Two right-or-wrong items of difficulty 0 add up to one item whose steps are ∓log 2."""
    rows = ["item,b,b1,b2", *(f"a{n},0,," for n in range(4)), f"essay,,{-np.log(2)},{np.log(2)}"]
    (tmp_path / "bank.csv").write_text("\n".join(rows), encoding="utf-8")
    plan["forms"]["E"] |= {"items": ["a0", "essay"], "item_max": {"essay": 2}}
    np.testing.assert_allclose(equichain.evaluate(plan).table("E").equated, np.arange(4) * 4 / 3)
    plan["forms"]["E"]["item_max"]["essay"] = 3
    with pytest.raises(DataError, match="'essay' has 2 steps in the bank, but needs 3 on form E"):
        equichain.evaluate(plan)


def test_an_edition_is_pre_equated_before_it_is_given(plan):
    plan["forms"]["E"]["changes"] = [{"from": DAY, "dropped": ["e3"]}]
    results = equichain.evaluate(plan)
    np.testing.assert_allclose(results.table("E").equated, 4 * on_base(4))
    np.testing.assert_allclose(results.table("E from 2027-01-01").equated, 4 * on_base(3))


def test_restarts(plan):
    plan["forms"]["G"] = {"items": ["e0", "e1"], "pre_equated": True}
    plan["restarts"] = [{"from": DAY, "form": "E", "points": [[0, 0], [4, 100]]}]
    results = equichain.evaluate(plan)
    np.testing.assert_allclose(results.table("E").equated, 4 * on_base(4))
    assert results.table("G").reported.tolist() == [0, 50, 100]

    year = datetime.timedelta(365)
    plan["administrations"] = {"before": {"form": "G", "date": DAY - year}, "after": {"form": "G", "date": DAY + year}}
    results = equichain.evaluate(plan)
    np.testing.assert_allclose(results.table("G").equated, 4 * on_base(2))
    assert results.table("G from 2027-01-01").reported.tolist() == [0, 50, 100]


@pytest.mark.parametrize("method", ["tucker", "irt-true-score"])
def test_a_later_form_links_to_a_pre_equated_one(plan, method):
    program = item_program(3, 300, items=12, anchor_items=5, truth="rasch", method=method)
    pd.DataFrame({"item": program.items.names, "b": program.items.difficulties}).to_csv("bank.csv", index=False)
    linked = program.plan | {"links": program.plan["links"][1:], "bank": plan["bank"]}
    forms = linked["forms"]
    banked = equichain.evaluate(linked | {"forms": forms | {"F2": forms["F2"] | {"pre_equated": True}}}, program.data)
    alone = linked | {"base": "F2", "forms": {name: forms[name] for name in ("F2", "F3")}}
    alone["administrations"] = {name: linked["administrations"][name] for name in ("A2", "A3")}
    to_f2 = equichain.evaluate(alone, {name: program.data[name] for name in ("A2", "A3")}).table("F3").equated[3:-2]
    found = banked.table("F3")[3:-2]
    np.testing.assert_allclose(found.equated, np.interp(to_f2, np.arange(13), banked.table("F2").equated))
    assert (found.se > 0).all() and found.flag.str.contains(FLAG).all()


@pytest.mark.parametrize(
    ("form", "keys", "message"),
    [
        ("A", {"pre_equated": True}, "is the base"),
        ("A", {"items": None, "max": 4}, "forms.A: pre-equating E to A needs the items of both"),
        ("E", {"conversion": "old.csv"}, "also has a given conversion"),
        ("E", {"max": 5}, "4 scored items give 0 to 4, but the plan says 0 to 5"),
        ("E", {"items": ["e0", "e10"]}, "no item 'e10' of form E. Did you mean 'e1'"),
        ("E", {"items": "keys/E.csv", "max": 4}, "no item list at keys/E.csv"),
    ],
)
def test_refusals(plan, form, keys, message):
    plan["forms"][form] |= keys
    with pytest.raises((PlanError, DataError), match=message):
        equichain.evaluate(plan)


def test_it_needs_a_bank(plan):
    del plan["bank"]
    with pytest.raises(PlanError, match="the plan has no bank"):
        equichain.evaluate(plan)


def test_under_arrivals_a_form_may_be_listed_before_its_item_list_has_come(plan, tmp_path):
    plan["forms"]["E"] = {"max": 4, "pre_equated": True}
    plan["arrivals"] = {"files": "exports/{form}_{date}.csv", "items": "keys/{form}.csv"}
    assert list(whole_plan(plan, tmp_path).forms) == ["A"]
