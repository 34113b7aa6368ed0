"""Right-or-wrong items that are worth more than one step of their form's scale."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit

import equichain
from equichain.errors import EquatingError

DIFFICULTIES = pd.Series(np.random.default_rng(0).normal(size=24), [f"q{number}" for number in range(24)])
FORMS = {"A": DIFFICULTIES.index[:16], "B": DIFFICULTIES.index[8:]}


def points(doubled):
    return pd.Series(1 + DIFFICULTIES.index.isin(doubled), DIFFICULTIES.index)


def table(doubled, model, examinees):
    """B's table from Rasch data, with the `doubled` items scored 0 or 2."""
    worth, random, forms, data = points(doubled), np.random.default_rng(1), {}, {}
    for form, items in FORMS.items():
        chances = expit(random.normal(size=(examinees, 1)) - DIFFICULTIES[items].to_numpy())
        data[form] = pd.DataFrame(random.random(chances.shape) < chances, columns=items) * worth[items]
        forms[form] = {"items": list(items), "item_max": {item: int(worth[item]) for item in items}}
    plan = {
        "name": "Weighted",
        "base": "A",
        "forms": forms,
        "anchors": {"V": {"max": int(worth.iloc[8:16].sum()), "internal": True}},
        "administrations": {"A": {"form": "A", "date": "2025-01-01"}, "B": {"form": "B", "date": "2025-02-01"}},
        "links": [{"new": "B", "reference": "A", "anchor": "V", "method": "irt-true-score", "model": model}],
    }
    return equichain.evaluate(plan, data).table("B")


@pytest.mark.parametrize(("doubled", "model"), [(DIFFICULTIES.index[14:], "2pl"), (DIFFICULTIES.index, "rasch")])
def test_the_table_is_that_of_the_weighted_true_scores(doubled, model):
    def true_score(ability, form, less=0):
        return (points(doubled) * expit(ability - DIFFICULTIES))[FORMS[form]].sum() - less

    found = table(doubled, model, 3000)[1:-1]
    truth = [true_score(brentq(true_score, -20, 20, ("B", raw)), "A") for raw in found["raw"]]
    assert (np.abs(found["equated"] - truth) < 3.5 * found["se_delta"]).all()


@pytest.mark.parametrize("model", ["rasch", "3pl"])
def test_a_model_that_would_misread_them_is_refused(model):
    with pytest.raises(EquatingError, match=r"in B, items 'q20', 'q21' are right or wrong.*\"2pl\""):
        table(["q20", "q21"], model, 500)


@pytest.mark.parametrize("model", ["rasch", "3pl"])
def test_one_item_with_an_unused_middle_score_is_ordinary(model):
    assert np.isfinite(table(["q20"], model, 500)["se"]).all()
