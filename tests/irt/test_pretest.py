"""Pretest items on the bank's scale, against the parameters from which they were simulated."""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.errors import DataError
from equichain.readers.bank import read_bank
from equichain.simulation.item_demos import write_bank_demo
from tests.support.banked_programs import Banked


def b_gaps(office, found):
    """In standard errors."""
    truth = office.items.only(list(found["item"]))
    steps = found.filter(regex=r"^b\d*$").astype(float).mean(axis=1)
    return (steps - np.bincount(truth.item_of_step, truth.difficulties) / truth.maxima) / found["se"]


@pytest.mark.parametrize(
    ("model", "most_steps"), [("rasch", 1), ("2pl", 3), pytest.param("3pl", 1, marks=pytest.mark.long)]
)
def test_the_rows_can_be_appended_to_the_bank(tmp_path, model, most_steps):
    office = Banked(tmp_path, model, length=20, pretest=4, most_steps=most_steps)
    office.sit(4000, dict.fromkeys(["i021", "i022", "i023"], -1.5), mean=0.6)
    before, result = (
        (tmp_path / "bank.csv").read_bytes(),
        office.command("pretest", "june", "--out", tmp_path / "n.csv"),
    )
    assert "i021, i022, i023" in result.stderr and (tmp_path / "bank.csv").read_bytes() == before
    header, rows = (tmp_path / "n.csv").read_bytes().split(b"\n", 1)
    assert before.startswith(header)
    found = read_bank("bank.csv", before + rows, office.plan["bank"].get("D")).items.only(office.pretest)
    truth, abilities = office.items.only(office.pretest), np.linspace(-0.5, 2, 6)
    np.testing.assert_allclose(
        found.expected_scores(abilities) / found.maxima, truth.expected_scores(abilities) / truth.maxima, atol=0.04
    )
    assert office.command("pretest", "june", "--out", tmp_path / "bank.csv").exit_code == 2


def test_a_blank_block_was_not_presented_and_a_blank_within_one_is_wrong(tmp_path):
    office = Banked(tmp_path, "rasch", length=20, pretest=6)
    frame = office.sit(2000).astype("Int64")
    frame.loc[:999, list(office.pretest[:3])] = frame.loc[1000:, list(office.pretest[3:])] = pd.NA
    office.write("june", frame)
    answered = office.results().pretest("june")
    frame.loc[frame.index[frame["i041"].fillna(1) == 0][:80], "i041"] = pd.NA
    office.write("june", frame)
    pd.testing.assert_frame_equal(office.results().pretest("june"), answered)
    assert list(answered["n"]) == [1000] * 6 and (abs(b_gaps(office, answered)) < 3.5).all()


def test_unusable_items_are_left_out_and_named(tmp_path):
    office = Banked(tmp_path, "rasch", length=20, pretest=5)
    frame = office.sit(600).astype("Int64")
    frame.loc[20:, "i042"] = pd.NA
    office.write("june", frame.assign(i041=1 - frame["i041"]).drop(columns="i043"))
    with (tmp_path / "bank.csv").open("a", encoding="utf-8") as bank:
        bank.write("I044,0.5\n")
    with pytest.warns(UserWarning, match="Left out"):
        found = office.results().pretest("june")
    reasons = {"i041": "do worse", "i042": "fewer than 25", "i043": "no answers", "i044": "already in the bank"}
    assert list(found["item"]) == ["i045"] and all(why in found.attrs["left_out"][k] for k, why in reasons.items())


def test_administrations_of_a_form_that_is_not_pre_equated_are_pooled(tmp_path):
    office = Banked(tmp_path, length=20, pretest=3)
    office.plan["forms"] = {"E": office.plan["forms"]["E"] | {"pre_equated": False}}
    office.plan["base"] = "E"
    office.sit(150, mean=-0.3), office.sit(150, mean=0.7, name="july")
    with pytest.raises(DataError, match="fewer than 200"):
        office.results().pretest("june")
    found = office.results().pretest("june", "july")
    assert list(found["n"]) == [300] * 3 and (abs(b_gaps(office, found)) < 3.5).all()


@pytest.mark.long
def test_standard_errors_match_repeated_samples(tmp_path):
    office, gaps = Banked(tmp_path, length=20, pretest=6, most_steps=3), []
    office.plan["checks"] = {"displacement": 5}
    for _ in range(100):
        office.sit(1000)
        gaps.append(b_gaps(office, office.results().pretest("june")))
    assert abs(np.mean(gaps)) < 0.15 and abs(np.std(gaps) - 1) < 0.1


def test_only_the_rows_of_the_scored_items_must_be_sound(tmp_path):
    office = Banked(tmp_path, "rasch", length=20, pretest=2)
    office.plan["forms"] = {"E": office.plan["forms"]["E"] | {"pre_equated": False}}
    office.plan["base"] = "E"
    office.sit(200)
    clean, bank = office.results().pretest("june"), tmp_path / "bank.csv"
    bank.write_bytes(bank.read_bytes() + b"item,b\nretired,-99\nplanned,\n")
    pd.testing.assert_frame_equal(office.results().pretest("june"), clean)
    bank.write_bytes(bank.read_bytes() + b"i021,0.3\n")
    assert "'i021', it is listed more than once" in office.command("pretest", "june").stderr


def test_an_essay_among_answers_needs_the_key_points_and_the_bank_its_steps(tmp_path):
    office = Banked(tmp_path, "rasch", length=20, pretest=2)
    frame = office.sit(200)
    essay = frame.pop("i041") + frame.pop("i042")
    office.write("june", frame.map({0: "B", 1: "A"}.get).assign(essay=essay))
    office.plan["forms"]["E"] |= {"items": "E.csv", "unscored": ["essay"]}
    for key, advice in (("", "write 'points' as its key"), ("points", "The bank has no column b1, b2.")):
        rows = [(item, "A", 1) for item in frame] + [("essay", key, 2)]
        pd.DataFrame(rows, columns=["item", "key", "max"]).to_csv(tmp_path / "E.csv", index=False)
        assert advice in " ".join(office.command("pretest", "june").stderr.split())


@pytest.mark.parametrize("own_table", ["pre_equated = true", 'conversion = "E.csv"'])
def test_under_arrivals_the_item_list_marks_the_pretest_items(tmp_path, own_table):
    plan = write_bank_demo(tmp_path / "bank")
    plan.write_text(plan.read_text(encoding="utf-8").replace("pre_equated = true", own_table), encoding="utf-8")
    pd.DataFrame({"raw": range(61), "equated": range(61)}).to_csv(plan.with_name("E.csv"), index=False)
    form = equichain.evaluate(plan).plan.forms["E"]
    assert (form.max, form.unscored) == (60, tuple(f"IT{number}" for number in range(1120, 1125)))


def test_a_bank_with_one_slope_gives_its_new_items_that_slope(tmp_path):
    office = Banked(tmp_path, "rasch", length=20, pretest=3)
    office.sit(150)
    in_logits, bank = office.results().pretest("june"), pd.read_csv(tmp_path / "bank.csv")
    bank.assign(a=1, b=bank["b"] / 1.7).to_csv(tmp_path / "bank.csv", index=False)
    office.plan["bank"]["D"] = 1.7
    found = office.results().pretest("june")
    assert list(found["a"]) == [1, 1, 1]
    np.testing.assert_allclose(1.7 * found[["b", "se"]], in_logits[["b", "se"]], rtol=1e-6)
