"""The error from the common items, in a link that has several anchors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import equichain
from equichain.equating.chain.caveats import caveat
from tests.support.chains import link, plan_of
from tests.support.projects import Office, assert_same_table

ITEMS = {name: [f"{name.lower()}{number}" for number in range(count)] for name, count in (("V", 14), ("W", 9))}
OWN = [f"own{number}" for number in range(20)]


def answers(seed, n, drift):
    """V and W are external anchors, and G is a covariate."""
    random, names = np.random.default_rng(seed), [*ITEMS["V"], *ITEMS["W"], *OWN]
    difficulty = np.resize(np.linspace(-1, 1, 7), len(names)) + drift * np.resize([1, -1, 0.5, -0.5], len(names))
    ability = random.normal(0, 1, (n, 1))
    right = random.random((n, len(names))) < 1 / (1 + np.exp(difficulty - ability))
    return pd.DataFrame(right.astype(int), columns=names).assign(G=(ability[:, 0] + random.normal(0, 2, n) > 0) * 1)


def plan_for(anchors, method="tucker", itemized=True, **options):
    plan = plan_of("AB", [link("B", "A", method, anchor=anchors, **options)], name="Several anchors")
    listed = {"items": [*ITEMS["V"], *ITEMS["W"], *OWN], "unscored": [*ITEMS["V"], *ITEMS["W"]]} if itemized else {}
    plan["forms"] = {form: {"max": 20} | listed for form in "AB"}
    plan["anchors"] = {
        name: {"max": len(items), "items": items} if itemized else {"min": -1, "max": len(items) + 1}
        for name, items in ITEMS.items()
    } | {"G": {"max": 1}}
    for anchor in plan["anchors"].values():
        anchor["internal"] = False
    return plan


@pytest.fixture(scope="module")
def data():
    return {"A": answers(1, 20_000, 0), "B": answers(2, 20_000, 0.4)}


def shift_variance(data, items):
    """From each item's analysis of covariance, by statsmodels: the group's effect, less its robust variance."""
    both = pd.concat([data["A"][items].assign(new=0), data["B"][items].assign(new=1)], ignore_index=True)
    design = sm.add_constant(pd.DataFrame({"new": both.new, "score": both[items].sum(axis=1)}))
    fits = [sm.OLS(both[item], design).fit(cov_type="HC1") for item in items]
    return sum((fit.params["new"] ** 2 - fit.bse["new"] ** 2) / (1 - fit.params["score"]) for fit in fits)


@pytest.mark.parametrize(
    ("method", "options", "tolerance"),
    [("tucker", {}, 2e-3), ("frequency-estimation", {}, 0.05), ("braun-holland", {"presmooth": {"degree": 3}}, 0.05)],
)
@pytest.mark.parametrize("anchors", [["V", "W"], ["G", "W", "V"]], ids=" ".join)
def test_each_anchor_adds_its_shift_times_what_a_real_shift_does(data, anchors, method, options, tolerance):
    results = equichain.evaluate(plan_for(anchors, method, **options), data)
    sums = {"total": OWN, "G": ["G"]} | ITEMS
    scores = {
        form: pd.DataFrame({name: data[form][items].sum(axis=1) for name, items in sums.items()}) for form in "AB"
    }

    def shifted(name, by):
        moved = scores | {"B": scores["B"].assign(**{name: scores["B"][name] + by})}
        return equichain.evaluate(plan_for(anchors, method, itemized=False, **options), moved).table("B").equated

    variance = sum(((shifted(k, 1) - shifted(k, -1)) / 2) ** 2 * shift_variance(data, ITEMS[k]) for k in ITEMS)
    np.testing.assert_allclose(results.table("B").se_anchor[7:14], np.sqrt(variance)[7:14], rtol=tolerance)
    assert sorted(results.shares("B")["items"].dropna()) == [9, 14]
    assert ("not measured for 1 of the links" in caveat([results.conversion("B")])) == ("G" in anchors)


def test_a_run_stores_both_terms_and_sees_a_change_in_the_second_anchors_items(data, tmp_path):
    data, office = {form: frame[:600] for form, frame in data.items()}, Office(tmp_path, plan_for(["V", "W"]))
    (tmp_path / "data").mkdir()
    for name in data:
        office.plan["administrations"][name]["file"] = f"data/{name}.csv"
    errors = []
    for given in (data, data | {"B": data["B"].rename(columns={"w0": "w5", "w5": "w0"})}):  # no score changes
        for name, frame in given.items():
            office.write(name, frame)
        office.run()
        assert_same_table(office.table("B"), equichain.evaluate(plan_for(["V", "W"]), given).table("B"))
        errors.append(office.table("B").se_anchor[10])
    assert errors[1] > 1.05 * errors[0] > 0


def test_a_forecast_at_the_size_that_came_agrees_with_the_table(data):
    results = equichain.evaluate(plan_for(["G", "W", "V"]), {form: frame[:3000] for form, frame in data.items()})
    planned = equichain.forecast(results, "B", n=3000, raw=10)
    assert planned.table.se_anchor[0] == pytest.approx(results.table("B").se_anchor[10], rel=0.05)
