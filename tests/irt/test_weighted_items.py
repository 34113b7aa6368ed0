"""Items that are weighted in the raw score, such as a right-or-wrong item scored 0 or 2."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit

import equichain
from equichain.equating.irt.observed_scores import score_distribution
from equichain.errors import DataError, EquatingError
from tests.support.irt import random_items

DIFFICULTIES = pd.Series(np.random.default_rng(0).normal(size=24), [f"q{number}" for number in range(24)])
FORMS = {"A": DIFFICULTIES.index[:16], "B": DIFFICULTIES.index[8:]}
SEVERAL = {"q2": 2, "q9": 2, "q12": 3, "q20": 2, "q21": 4}


def weight_of(weights):
    return pd.Series(weights, DIFFICULTIES.index).fillna(1).astype(int)


def answers(examinees, guessing=0.0):
    """Each form's right and wrong answers, to items whose slopes are 1."""
    random = np.random.default_rng(1)
    abilities = {form: random.normal(size=(examinees, 1)) for form in FORMS}
    chances = {form: expit(abilities[form] - DIFFICULTIES[items].to_numpy()) for form, items in FORMS.items()}
    return {
        form: pd.DataFrame(random.random(each.shape) < guessing + (1 - guessing) * each, columns=FORMS[form]) * 1
        for form, each in chances.items()
    }


def linked(data, tops, **link):
    """`tops` are the items' highest scores."""
    forms = {form: {"items": list(items), "item_max": tops[items].to_dict()} for form, items in FORMS.items()}
    plan = {
        "base": "A",
        "forms": forms,
        "anchors": {"V": {"max": int(tops.iloc[8:16].sum()), "internal": True}},
        "administrations": {"A": {"form": "A", "date": "2025-01-01"}, "B": {"form": "B", "date": "2025-02-01"}},
        "links": [{"new": "B", "reference": "A", "anchor": "V", "method": "irt-true-score"} | link],
    }
    return equichain.evaluate(plan, data)


def weighted(data, weights, **link):
    weight = weight_of(weights)
    return linked({form: frame * weight[frame.columns] for form, frame in data.items()}, weight, **link)


def true_table(weights, new, reference):
    """For each raw score on B but the highest, from each form's `a`, `b` and `c` by item, on one scale."""

    def true_score(ability, items, less=0):
        chances = items.c + (1 - items.c) * expit(items.a * (ability - items.b))
        return weight_of(weights)[items.index] @ chances - less

    chance = [true_score(-np.inf, items) for items in (new, reference)]
    return [
        true_score(brentq(true_score, -300, 300, (new, raw), 1e-13), reference)
        if raw > chance[0]
        else raw and raw * chance[1] / chance[0]
        for raw in range(weight_of(weights)[new.index].sum())
    ]


def true_items(form, guessing=0.0):
    return pd.DataFrame({"a": 1.0, "b": DIFFICULTIES[FORMS[form]], "c": guessing})


@pytest.mark.parametrize(
    ("weights", "link"),
    [
        ({"q20": 2}, {"model": "rasch"}),
        (SEVERAL, {"model": "rasch", "linking": "fixed-anchor"}),
        (SEVERAL, {"model": "2pl", "linking": "mean-mean"}),
    ],
)
def test_the_table_is_that_of_the_weighted_true_scores(weights, link):
    found = weighted(answers(20_000), weights, **link).table("B")[1:-1]
    truth = true_table(weights, true_items("B"), true_items("A"))[1:]
    assert (np.abs(found["equated"] - truth) < 3.5 * found["se_delta"]).all()


@pytest.mark.parametrize("model", ["rasch", "3pl"])
def test_weights_change_the_scores_and_not_the_parameters(model):
    data = answers(600, guessing=0.2 * (model == "3pl"))
    results, plain = (weighted(data, each, model=model, linking="haebara") for each in (SEVERAL, {}))
    reference, new = (plain.calibration(form).set_index("item").fillna({"c": 0}) for form in FORMS)
    slope, shift = plain.links("B").loc[0, ["A", "B"]]
    expected = true_table(SEVERAL, new.assign(a=new.a / slope, b=slope * new.b + shift), reference)
    assert_allclose(results.table("B")["equated"][:-1], expected, atol=1e-7)

    found = results.calibration("B").set_index("item")
    assert_allclose(found[["a", "b", "b_se"]], new[["a", "b", "b_se"]], atol=1e-7)
    assert found["weight"].equals(weight_of(SEVERAL)[found.index]) and "weight" not in new
    assert set(found["steps"]) == {1} and not found["flagged"].any()


def test_doubling_every_item_doubles_the_table_and_its_errors():
    data = answers(300)
    doubled, plain = (weighted(data, weight, model="rasch") for weight in (2, 1))
    columns = ["equated", "se", "se_delta"]
    assert_allclose(doubled.table("B")[columns][::2], 2 * plain.table("B")[columns], atol=1e-6)


def test_the_bootstrap_agrees_with_the_errors():
    results = weighted(answers(400), SEVERAL, model="rasch", method="irt-observed-score")
    ratios = results.bootstrap("B", 200)["se"] / results.table("B")["se_delta"]
    assert ratios[4:-4].mean() == pytest.approx(1, abs=0.15)


def test_the_distribution_of_totals_is_that_of_all_patterns():
    items, abilities = random_items(4, "3pl", most_steps=2).weighted(np.array([3, 2, 1, 1])), np.array([-1, 0.5])
    chances, expected = items.probabilities(abilities), np.zeros((2, 11))
    for pattern in product(range(2), range(3), range(2), range(3)):
        expected[:, np.dot(pattern, [3, 2, 1, 1])] += chances[:, range(4), pattern].prod(axis=1)
    assert_allclose(score_distribution(items, abilities), expected, atol=1e-14)


def test_a_weighted_partial_credit_item_keeps_its_steps():
    data, tops = answers(300), weight_of({"q20": 2})
    data["B"]["q20"] += data["A"]["q0"]
    plain = linked(data, tops, model="rasch").calibration("B").set_index("item")
    data["B"]["q20"] *= 3
    found = linked(data, weight_of({"q20": 6}), model="rasch").calibration("B").set_index("item")
    assert found.loc["q20", ["steps", "weight"]].tolist() == [2, 3]
    assert_allclose(found[["b", "b1", "b2"]], plain[["b", "b1", "b2"]], atol=1e-7)


@pytest.mark.parametrize("linking", ["stocking-lord", "fixed-anchor"])
@pytest.mark.parametrize("form", FORMS)
def test_a_middle_score_in_either_group_makes_a_common_item_partial_credit(form, linking):
    data, tops = answers(300), weight_of({"q9": 2})
    data = {name: frame * tops[frame.columns] for name, frame in data.items()}
    data[form].loc[:4, "q9"] = 1
    results = linked(data, tops, model="rasch", linking=linking)
    fit = results.program.fit(results.plan.links[0].label).irt
    assert [side.items.only(["q9"]).maxima[0] for side in (fit.new, fit.reference)] == [2, 2]
    assert np.isfinite(results.table("B")["se"]).all() and results.bootstrap("B", 20).attrs["failed"] == 0
    for name in FORMS:
        assert 2 in results.calibration(name).query("item == 'q9'")["steps"].tolist()


@pytest.mark.parametrize(("examinees", "steps", "words"), [(299, 2, "with an unused score"), (300, 1, "as weighted")])
def test_a_weight_is_inferred_only_from_enough_responses(examinees, steps, words):
    results = weighted(answers(examinees), {"q20": 2}, model="rasch")
    assert results.calibration("B").set_index("item").loc["q20", "steps"] == steps
    assert sum("q20" in text and words in text for text in results.findings("B")["message"]) == 1


def test_several_items_that_may_be_weighted_are_refused_in_a_small_group():
    with pytest.raises(EquatingError, match=r"nobody earned a middle score on items 'q20', 'q21'.*there are 120"):
        weighted(answers(60), {"q20": 2, "q21": 2}, model="rasch")


def test_a_small_group_takes_a_common_items_weight_from_a_large_one():
    data = answers(400)
    results = weighted(data | {"B": data["B"][:60]}, {"q9": 2}, model="rasch")
    fit = results.program.fit(results.plan.links[0].label).irt
    assert [side.items.only(["q9"]).weights[0] for side in (fit.new, fit.reference)] == [2, 2]
    assert results.calibration("B").query("item == 'q9'")["steps"].tolist() == [2, 1]


@pytest.fixture
def banked(tmp_path, monkeypatch):
    """A function from weights to a plan in which B is pre-equated, and has the pretest item q0."""
    monkeypatch.chdir(tmp_path)

    def plan(weights, key="A", guessing=0.0):
        items = pd.DataFrame({"key": key, "max": weight_of(weights)}).rename_axis("item")
        items.loc[FORMS["A"][1:]].to_csv("A.csv")
        items.loc[[*FORMS["B"], "q0"]].to_csv("B.csv")
        pd.DataFrame({"b": DIFFICULTIES[1:], "c": guessing}).rename_axis("item").to_csv("bank.csv")
        return {
            "base": "A",
            "bank": {"file": "bank.csv"},
            "forms": {"A": {"items": "A.csv"}, "B": {"items": "B.csv", "unscored": ["q0"], "pre_equated": True}},
            "administrations": {"june": {"form": "B", "date": "2025-06-01"}},
        }

    return plan


def test_a_keyed_item_is_pre_equated_with_its_weight(banked):
    found = equichain.evaluate(banked(SEVERAL, guessing=0.2)).table("B")["equated"]
    assert_allclose(found[:-1], true_table(SEVERAL, true_items("B", 0.2), true_items("A", 0.2)[1:]), atol=1e-7)


@pytest.mark.parametrize("key", ["", "CR"])
def test_without_a_key_the_bank_may_just_lack_its_steps(banked, key):
    with pytest.raises(DataError, match=r"'q20' has 1 step in the bank, but needs 2 on form B.*give it a key"):
        equichain.evaluate(banked({"q20": 2}, key))


def test_a_row_of_the_bank_serves_one_weight(banked):
    plan = banked({})
    plan["forms"]["B"]["item_max"] = {"q9": 2}
    with pytest.raises(DataError, match=r"'q9' has a weight of \d on form . and \d on form ."):
        equichain.evaluate(plan)


@pytest.mark.filterwarnings("ignore:Displaced in june")
def test_weights_change_no_displacement_and_no_pretest_item(banked):
    random, items = np.random.default_rng(2), [*FORMS["B"], "q0"]
    harder = DIFFICULTIES[items] + 1.0 * (np.array(items) == "q21")
    right = random.random((1000, 17)) < expit(random.normal(size=(1000, 1)) - harder.to_numpy())
    data = {"june": pd.DataFrame(np.where(right, "A", "B"), columns=items)}
    plain = equichain.evaluate(banked({}), data)
    expected = plain.pretest("june")
    results = equichain.evaluate(banked(SEVERAL | {"q0": 2}), data)

    found = results.displacement("june").set_index("item")
    assert found.index[found["displaced"]].tolist() == ["q21"]
    assert_allclose(found[["displacement", "se"]], plain.displacement("june")[["displacement", "se"]], atol=1e-7)
    moved = true_items("B")
    moved.loc["q21", "b"] += found.loc["q21", "displacement"]
    table = results.post_equating("june")["post_equated"]
    assert_allclose(table[:-1], true_table(SEVERAL, moved, true_items("A")[1:]), atol=1e-7)
    with pytest.warns(UserWarning, match="Taken as weighted.*q0"):
        assert_allclose(results.pretest("june")[["b", "se"]], expected[["b", "se"]], atol=1e-7)
