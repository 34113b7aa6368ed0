"""The error from the common items, through `evaluate`."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import t

import equichain
from benchmarks import anchor_error, anchor_halves
from equichain.equating.chain.advice import what_would_help
from equichain.equating.chain.caveats import caveat
from tests.support.chains import SETTINGS, setting_name

COMMON = [f"v{number}" for number in range(12)]
DRIFT = 0.5 * np.resize([1, -1, 0.5, -0.5], len(COMMON))
MIDDLE = slice(12, 21)


def own_items(form):
    return [f"{form}{number}" for number in range(20)]


def answers(form, seed, n=1500, drift=0.0, ability=0.0):
    random, names = np.random.default_rng(seed), COMMON + own_items(form)
    difficulty = np.concatenate([np.linspace(-1, 1, len(COMMON)) + drift, np.linspace(-1, 1, 20)])
    chances = 1 / (1 + np.exp(difficulty - random.normal(ability, 1.2, (n, 1))))
    return pd.DataFrame((random.random(chances.shape) < chances).astype(int), columns=names)


def totals(frame):
    return pd.DataFrame({"total": frame.sum(axis=1), "V": frame[COMMON].sum(axis=1)})


def plan_for(data, links=None, reading=None, **options):
    """An administration's first letter names its form. Each is linked to the one before, unless `links` are given."""
    forms, names = dict.fromkeys(name[0].upper() for name in data), list(data)
    links = links or [{"new": new, "reference": old} for old, new in pairwise(names)]
    return {
        "base": "A",
        "data": reading or {},
        "forms": {form: {"max": 32, "items": COMMON + own_items(form)} for form in forms},
        "anchors": {"V": {"max": 12, "internal": True, "items": COMMON}},
        "administrations": {
            name: {"form": name[0].upper(), "date": f"{1900 + k}-01-01"} for k, name in enumerate(data)
        },
        "links": [{"anchor": "V", "method": "chained-linear"} | options | link for link in links],
    }


def evaluated(data, **keys):
    return equichain.evaluate(plan_for(data, **keys), data)


@pytest.fixture(scope="module")
def pair():
    return {"a": answers("A", 1), "b": answers("B", 2, drift=DRIFT, ability=0.3)}


def by_regression(pair, units):
    """From each unit's analysis of covariance, by statsmodels: the group's effect, less its robust variance."""
    both = pd.concat([pair["a"][COMMON].assign(new=0), pair["b"][COMMON].assign(new=1)], ignore_index=True)
    design = sm.add_constant(pd.DataFrame({"new": both.new, "V": both[COMMON].sum(axis=1)}))
    fits = [sm.OLS(both[unit].sum(axis=1), design).fit(cov_type="HC1") for unit in units]
    variance = sum((fit.params["new"] ** 2 - fit.bse["new"] ** 2) / (1 - fit.params["V"]) for fit in fits)
    return np.sqrt(variance) * totals(pair["a"]).total.std() / totals(pair["a"]).V.std()


def test_one_link_agrees_with_an_analysis_of_covariance(pair):
    found = evaluated(pair).table("B").se_anchor
    np.testing.assert_allclose(found, by_regression(pair, [[item] for item in COMMON]), rtol=1e-3)


def test_the_items_of_a_passage_count_as_one(pair, tmp_path):
    passages = ["Tides", "Bees", "Tides", "Bees", "Tides", "Bees", *["none"] * 3, *[""] * 23]
    pd.DataFrame({"item": COMMON + own_items("B"), "Passage": passages}).to_csv(tmp_path / "b.csv", index=False)
    plan = plan_for(pair)
    plan["forms"]["B"]["items"] = tmp_path / "b.csv"
    results, units = equichain.evaluate(plan, pair), [COMMON[0:6:2], COMMON[1:6:2], *([item] for item in COMMON[6:])]
    np.testing.assert_allclose(results.table("B").se_anchor, by_regression(pair, units), rtol=1e-3)
    assert results.shares("B")["items"].dropna().tolist() == [8]


@pytest.mark.parametrize("shrink", [None, "hierarchical", "pointwise"])
def test_it_is_added_to_se_and_changes_nothing_else(pair, shrink):
    options = {"shrink": shrink} if shrink else {}
    items = evaluated(pair, **options).table("B")
    bare = evaluated({name: totals(frame) for name, frame in pair.items()}, **options).table("B")
    unchanged = ["equated", "se_delta", "se_independent", "flag"]
    pd.testing.assert_frame_equal(items[unchanged], bare[unchanged])
    np.testing.assert_allclose(items.se**2, bare.se**2 + items.se_anchor**2)
    assert bare.se_anchor.isna().all()
    assert (items.se_anchor > 2 * bare.se)[MIDDLE].all()


def test_where_the_term_dominates_the_interval_has_one_degree_of_freedom_fewer_than_items(pair):
    row = evaluated(pair).table("B").loc[16]
    assert (row.upper - row.equated) / row.se == pytest.approx(t.ppf(0.975, len(COMMON) - 1), abs=0.012)


@pytest.mark.parametrize("setting", [each for each in SETTINGS if "anchor" in each], ids=setting_name)
def test_every_method_answers_to_the_anchor_as_its_conversion_does(setting):
    """The new group's external anchor scores are really raised and lowered by a point, on a scale with room."""
    data = {"a": answers("A", 3, 6000), "b": answers("B", 4, 6000, DRIFT)}
    plan = plan_for(data, **setting)
    plan["anchors"]["V"]["internal"] = False
    for form in plan["forms"].values():
        form |= {"max": 20, "unscored": COMMON}
    fit = equichain.evaluate(plan, data).program.fit("b -> a")
    bare = {name: totals(frame).assign(total=lambda x: x.total - x.V) for name, frame in data.items()}
    plan["forms"] = {form: {"max": 20} for form in "AB"}
    if setting["method"] != "nominal-weights":
        plan["anchors"]["V"] |= {"min": -1, "max": 13}
    else:
        bare["b"] = bare["b"].query("0 < V < 12")
    shifted = (equichain.evaluate(plan, bare | {"b": bare["b"].assign(V=bare["b"].V + by)}) for by in (1, -1))
    up, down = (each.table("B").equated for each in shifted)
    moves = np.interp(np.arange(21), fit.curve.knots, fit.anchor_terms[0].moves)
    assert moves[6:15].mean() == pytest.approx((up - down)[6:15].mean() / 2, rel=0.05)


def test_drift_on_one_form_cancels_along_a_lasting_anchor(pair):
    results = evaluated(pair | {"c": answers("C", 5)})
    middle, last = (results.table(form).se_anchor[16] for form in "BC")
    assert last < middle / 8


def test_drift_that_adds_up_along_a_lasting_anchor_gives_the_direct_links_error(pair):
    last = answers("C", 5, drift=2 * DRIFT)
    chained, direct = (
        evaluated(data).table("C").se_anchor[16] for data in (pair | {"c": last}, {"a": pair["a"], "c": last})
    )
    assert chained == pytest.approx(direct, rel=0.05)


def test_two_links_by_one_anchor_have_the_error_of_one(pair):
    links = [{"new": "b", "reference": "a", "name": name} for name in "xy"]
    np.testing.assert_allclose(
        evaluated(pair, links=links).table("B").se_anchor, evaluated(pair).table("B").se_anchor, rtol=1e-3
    )


def test_a_chain_says_how_many_links_lack_item_scores(pair):
    results = evaluated(pair | {"c": totals(answers("C", 5))})
    assert (results.table("C").se_anchor > 0).all()
    assert "not measured" not in caveat([results.conversion("B")])
    assert "not measured for 1 of the links behind C" in caveat([results.conversion("C")])
    assert "common items is not measured" in repr(evaluated({name: totals(frame) for name, frame in pair.items()}))


def test_shares_hold_each_anchor_and_add_up(pair):
    results = evaluated(pair)
    shares, table = results.shares("B"), results.table("B")
    examinees = np.bincount(totals(pair["b"]).total, minlength=33)
    assert shares.source.tolist()[0] == "common items of V"
    assert shares.share[0] == pytest.approx(examinees @ table.se_anchor**2 / (examinees @ table.se**2))
    assert shares.share.sum() == pytest.approx(1)


def test_more_examinees_are_uncertain_at_the_cut(pair):
    def uncertain(data):
        plan = plan_for(data) | {"scale": {"points": [[0, 0], [32, 320]], "cuts": {"pass": 160}}}
        return equichain.evaluate(plan, data).cuts("B").uncertain[0]

    assert uncertain(pair) > uncertain({name: totals(frame) for name, frame in pair.items()})


def test_a_links_exclusions_and_unscored_items_leave_the_term_too(pair):
    marked = {name: frame.assign(attempt=1 + (frame.index % 3 == 0)) for name, frame in pair.items()}
    excluding = evaluated(marked, exclude=[{"reason": "repeater", "column": "attempt", "equals": 2}])
    without = evaluated({name: frame[frame.attempt == 1] for name, frame in marked.items()})
    np.testing.assert_allclose(excluding.table("B").se_anchor, without.table("B").se_anchor)
    flawed = {"a": pair["a"], "b": answers("B", 2, drift=2.0 * (np.arange(12) == 5))}
    whole, cut = (evaluated(flawed, **keys).table("B").se_anchor[16] for keys in ({}, {"unscored": ["v5"]}))
    assert cut < whole / 4


@pytest.mark.parametrize("size", [1, 3, 50])
def test_pooled_windows_give_the_error_of_their_examinees(size):
    old, new = answers("A", 1, 400), answers("B", 2, 100, 2 * DRIFT)
    windows = {f"b{start}": new[start : start + size] for start in range(0, len(new), size)}
    pooled = evaluated({"a": old} | windows, links=[{"new": list(windows), "reference": "a"}])
    assert pooled.table("B").se_anchor[16] == pytest.approx(
        evaluated({"a": old, "b": new}).table("B").se_anchor[16], rel=0.01
    )


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1000), st.integers(2, 4), st.floats(0.01, 100))
def test_rescaled_weights_and_clones_within_clusters_change_nothing(seed, copies, factor):
    random = np.random.default_rng(seed)
    data = {"a": answers("A", seed, 300), "b": answers("B", seed + 1, 300, 2 * DRIFT)}
    data = {name: frame.assign(w=random.uniform(1, 3, 300), school=frame.index // 5) for name, frame in data.items()}
    cloned = {name: pd.concat([frame.assign(w=frame.w * factor)] * copies) for name, frame in data.items()}
    reading = {"columns": {"weight": "w", "cluster": "school"}}
    first, second = (evaluated(each, reading=reading).table("B").se_anchor for each in (data, cloned))
    assert first[16] > 0
    np.testing.assert_allclose(first, second, rtol=1e-9)


def test_weights_count_as_copies_in_the_drift(pair):
    weighted = {name: frame.assign(w=1 + 2 * frame.v0) for name, frame in pair.items()}
    copied = {name: frame.loc[frame.index.repeat(frame.w)] for name, frame in weighted.items()}
    terms = [
        each.program.fit("b -> a").anchor_terms[0]
        for each in (evaluated(weighted, reading={"columns": {"weight": "w"}}), evaluated(copied))
    ]
    np.testing.assert_allclose(terms[0].drift, terms[1].drift, atol=2e-3)


@pytest.mark.long
@pytest.mark.parametrize(("links", "n", "drift"), [(1, 2000, 0.2), (4, 2000, 0.1), (1, 50, 0.0)])
def test_the_interval_covers_the_truth(links, n, drift):
    """With 120 programs a coverage of 95% is known to about 1.5%. The benchmark holds it to 92 to 97%."""
    (found,) = anchor_error.coverage({"": anchor_error.METHODS["linear"]}, links, n, drift, "fresh", 120, 7).values()
    assert 0.90 <= found.total <= 0.99
    assert found.sampling < 0.87 if drift else found.growth < 1.1


@pytest.mark.long
@pytest.mark.parametrize("method", ["curved", "shrunk"])
def test_the_interval_covers_the_truth_for_curved_and_shrunk_links(method):
    (found,) = anchor_error.coverage({"": anchor_error.METHODS[method]}, 4, 2000, 0.2, "fresh", 200, 7).values()
    assert found.sampling < 0.75
    assert 0.92 <= found.total <= 0.97


@pytest.mark.long
def test_halves_of_real_anchors_agree_within_the_total_error():
    _, sampling, total, _ = anchor_halves.rates(passages=False, splits=2, pairs=30)
    assert sampling < total
    assert total >= 0.9


def test_a_forecast_expects_the_drift_of_earlier_links(pair):
    plan = plan_for(pair | {"c": None})
    results = equichain.evaluate(plan, pair)
    planned, earlier = equichain.forecast(results, "C", n=[30, 3000], raw=16, se=0.2), results.table("B").se_anchor[16]
    np.testing.assert_allclose(planned.table.se_anchor, np.sqrt(2) * earlier, rtol=0.07)
    assert planned.needed is None
    assert planned.floor > np.sqrt(2) * earlier * 0.95
    assert planned.shares.source.tolist() == ["common items of V"] * 2
    assert "more common items would help more" in planned.advice[3000]
    assert "not measured" not in planned.caveat


@pytest.mark.parametrize("unscored", [[], ["v0"]])
def test_a_forecast_of_a_link_with_item_scores_agrees_with_its_table_along_a_lasting_anchor(pair, unscored):
    links = [{"new": "b", "reference": "a"}, {"new": "c", "reference": "b", "unscored": unscored}]
    results = evaluated(pair | {"c": answers("C", 5, drift=DRIFT / 3)}, links=links)
    planned = equichain.forecast(results, "C", n=1500, raw=16)
    assert planned.table.se[0] == pytest.approx(results.table("C").se[16], rel=0.05)


def test_a_forecast_from_totals_says_what_it_lacks(pair):
    bare = {name: totals(frame) for name, frame in pair.items()}
    planned = equichain.forecast(equichain.evaluate(plan_for(bare | {"c": None}), bare), "C", n=3000)
    assert planned.table.se_anchor.isna().all()
    assert not planned.advice
    assert "common items is not measured" in planned.caveat


def test_the_advice_is_what_twice_the_examinees_do(pair):
    steady = {"a": pair["a"][:400], "b": answers("B", 2, 400, DRIFT / 3)}
    once, twice = (evaluated({name: pd.concat([frame] * k) for name, frame in steady.items()}) for k in (1, 2))
    examinees, table = np.bincount(totals(steady["b"]).total, minlength=33), once.table("B")
    gain = 1 - np.sqrt(examinees @ (twice.table("B").se_delta ** 2 + table.se_anchor**2) / (examinees @ table.se**2))
    assert f"cut the standard error by about {gain:.0%}" in what_would_help(once.conversion("B").shares)


def with_passages(data, folder, **passages):
    """`passages` are those of the common items, by form."""
    plan = plan_for(data)
    for form, labels in passages.items():
        listed = pd.DataFrame({"item": COMMON + own_items(form), "passage": [*labels, *[""] * 20]})
        listed.to_csv(path := folder / f"{form}.csv", index=False)
        plan["forms"][form]["items"] = path
    return equichain.evaluate(plan, data)


def test_passages_that_each_form_numbers_afresh_still_add_up_along_a_lasting_anchor(pair, tmp_path):
    last = answers("C", 5, drift=2 * DRIFT)
    numbers = {"B": "1234" * 3, "C": "2143" * 3}
    chained = with_passages(pair | {"c": last}, tmp_path, **numbers).table("C").se_anchor[16]
    direct = with_passages({"a": pair["a"], "c": last}, tmp_path, C=numbers["C"]).table("C").se_anchor[16]
    assert chained == pytest.approx(direct, rel=0.05)


def test_a_few_examinees_with_only_totals_do_not_take_the_term_away(pair):
    def pooled(with_items):
        data = {"a": pair["a"], "b1": pair["b"][:with_items], "b2": totals(pair["b"][with_items:])}
        return evaluated(data, links=[{"new": ["b1", "b2"], "reference": "a"}]).conversion("B")

    assert pooled(1490).columns["se"][16] == pytest.approx(evaluated(pair).table("B").se[16], rel=0.01)
    assert (pooled(750).unmeasured, pooled(749).unmeasured) == (0, 1)


def test_the_degrees_of_freedom_of_one_long_passage_and_a_few_items_are_their_simulated_ones(pair, tmp_path):
    """Satterthwaite's count is 2 mean² / variance of the sum of squares, with drift in proportion to each part."""
    results = with_passages(pair, tmp_path, B=["long"] * 8 + [""] * 4)
    anchor = pair["a"][COMMON].sum(axis=1)
    units = [COMMON[:8], *([item] for item in COMMON[8:])]
    parts = np.array([pair["a"][unit].sum(axis=1).cov(anchor) / anchor.var() for unit in units])
    drift = np.random.default_rng(0).normal(0, np.sqrt(parts), (100_000, 5))
    squares = ((drift - parts * drift.sum(axis=1, keepdims=True)) ** 2 / (1 - parts)).sum(axis=1)
    freedom = 2 * squares.mean() ** 2 / squares.var()
    assert results.program.fit("b -> a").anchor_terms[0].freedom == pytest.approx(freedom, rel=0.05)


def test_an_anchor_of_whole_points_on_a_form_of_half_points_has_the_same_error(pair):
    plan = plan_for(pair)
    for form in plan["forms"].values():
        form["step"] = 0.5
    found = equichain.evaluate(plan, pair).table("B").se_anchor
    np.testing.assert_allclose(found[::2], by_regression(pair, [[item] for item in COMMON]), rtol=1e-3)
