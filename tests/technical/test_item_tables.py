"""Item statistics and differential item functioning, against published figures, pandas, SciPy and statsmodels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import equichain
from equichain.equating.psychometrics.dif import Dif, compare_groups, matched_groups
from equichain.simulation.windows import Windows

# Section 6 of the Law School Admission Test (Bock and Lieberman, 1970): the counts of patterns 00000 to 11111.
LSAT = [3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15]
LSAT += [10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298]
# Berkeley's admissions of 1973, by department: men admitted and rejected, then women.
BERKELEY = [[512, 313, 89, 19], [353, 207, 17, 8], [120, 205, 202, 391]]
BERKELEY += [[138, 279, 131, 244], [53, 138, 94, 299], [22, 351, 24, 317]]
GROUPS = {"subgroups": {"group": ["R", "F"]}}


def evaluated(frame, form, **data):
    plan = {"name": "One form", "base": "A", "forms": {"A": form}, "data": data}
    return equichain.evaluate(plan | {"administrations": {"a": {"form": "A", "date": "2025-01-01"}}}, {"a": frame})


def rasch(n, items=12, seed=0, bias=0.0):
    """The focal group is weaker, and finds the first item `bias` logits harder still."""
    random = np.random.default_rng(seed)
    focal = random.random(n) < 0.4
    logits = (random.standard_normal(n) - 0.6 * focal)[:, None] - np.resize([0, -1, 1, -0.5, 0.5], items)
    logits[:, 0] -= bias * focal
    frame = pd.DataFrame((random.logistic(size=logits.shape) < logits).astype(int)).add_prefix("Q")
    return frame.assign(group=np.where(focal, "F", "R")), {"max": items, "items": list(frame)}


def test_lsat_has_its_published_statistics():
    frame = pd.DataFrame(itertools.product((0, 1), repeat=5)).add_prefix("Q")
    results = evaluated(frame.assign(count=LSAT), {"max": 5, "items": list(frame)})
    items = results.items("a")
    np.testing.assert_allclose(items["mean"], [0.924, 0.709, 0.553, 0.763, 0.870])
    np.testing.assert_allclose(items["correlation"], [0.113, 0.153, 0.173, 0.144, 0.122], atol=5e-4)
    assert list(items["n"]) == [1000] * 5
    assert results.reliability("a")["alpha"].item() == pytest.approx(0.295, abs=5e-4)


def test_options_omissions_and_pretest_items_agree_with_pandas(tmp_path):
    windows = Windows(tmp_path, items=10, pretest=3)
    path, random = windows.add_form("A"), np.random.default_rng(1)
    key, frame = pd.read_csv(path).set_index("item")["key"], windows.answers("A", 600)
    scored, (rotated, keyless, _) = list(key.index[:10]), key.index[10:]
    frame[scored] = frame[scored].mask(random.random((600, 10)) < 0.05)
    frame.loc[::2, rotated] = None
    frame.loc[:20, scored[0]] = "*"
    key[keyless] = ""
    key.to_csv(path)
    form = {"max": 10, "items": str(path), "unscored": list(key.index[10:])}
    exclude = [{"reason": "repeaters", "column": "attempt", "above": 1}]
    table = evaluated(frame, form, blank="zero", exclude=exclude).items("a").set_index("item")

    kept = frame.query("attempt == 1")
    total = (kept[scored] == key[scored].tolist()).sum(axis=1)
    assert list(table.index) == list(key.index) and list(table["key"]) == list(key)
    assert list(table["scored"]) == [True] * 10 + [False] * 3
    for item, row in table.iterrows():
        answers = kept[item] if item in scored else kept[item].dropna()
        right = (answers == key[item]).astype(int)
        rest = total[answers.index] - right * (item in scored)
        expected = {"n": len(answers), "omitted": kept[item].isna().mean(), "mean": np.nan, "correlation": np.nan}
        if item != keyless:
            expected |= {"mean": right.mean(), "correlation": stats.pearsonr(right, rest).statistic}
        for option in "ABCD":
            expected[f"share_{option}"] = (answers == option).mean()
            expected[f"correlation_{option}"] = stats.pointbiserialr(answers == option, rest).statistic
        expected["share_other"] = (answers == "*").mean()
        assert row[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


def test_a_mean_is_in_the_items_points():
    frame = pd.DataFrame({"essay": [0.5, 3, 2.5, 1], "Q1": [0, 1, 1, 0.5], "Q2": 1})
    items = evaluated(frame, {"max": 5, "step": 0.5, "items": list(frame), "item_max": {"essay": 3}}).items("a")
    assert list(items["mean"]) == [1.75, 0.625, 1] and list(items["max"]) == [3, 1, 1]
    assert items["correlation"][0] == pytest.approx(frame["essay"].corr(frame["Q1"]))
    assert np.isnan(items["correlation"][2])


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_counts_and_weights_stand_for_repeated_rows(seed):
    frame, form = rasch(150, 6, seed)
    times = np.random.default_rng(seed).integers(1, 5, len(frame))
    repeated = evaluated(frame.loc[frame.index.repeat(times)], form, **GROUPS)
    counted = evaluated(frame.assign(count=times), form, **GROUPS)
    weighted = evaluated(frame.assign(w=times / 7), form, columns={"weight": "w"}, **GROUPS)
    estimates = {"items": ["mean", "correlation"], "dif": ["odds_ratio", "smd"], "reliability": ["mean", "alpha"]}
    for table, columns in estimates.items():
        expected = getattr(repeated, table)("a")
        pd.testing.assert_frame_equal(getattr(counted, table)("a"), expected)
        pd.testing.assert_frame_equal(getattr(weighted, table)("a")[columns], expected[columns])


def test_the_unit_of_the_weights_does_not_make_a_test_significant():
    frame, form = rasch(400)
    weighted = evaluated(frame.assign(w=250), form, columns={"weight": "w"}, **GROUPS)
    pd.testing.assert_frame_equal(weighted.dif("a"), evaluated(frame, form, **GROUPS).dif("a"))


def test_berkeley_has_the_figures_of_rs_mantelhaen_test():
    counts = np.ravel(BERKELEY).astype(float)
    scores, departments, group = np.tile([1.0, 0], 12), np.repeat(np.arange(6), 4), np.tile([0, 0, 1, 1], 6)
    found = compare_groups(*matched_groups(scores, departments, group, 2, counts, counts), right=1)
    limits = found.odds_ratio * np.exp(np.array([-1, 1]) * 1.959964 * found.delta_se / 2.35)
    expected = [1.4269, 0.2323, 0.9047, 0.7719, 1.0603]
    np.testing.assert_allclose([found.chi_square, found.p_value, found.odds_ratio, *limits], expected, atol=5e-5)


def test_mantel_haenszel_agrees_with_statsmodels_and_finds_the_planted_item():
    frame, form = rasch(4000, bias=1.0)
    frame.loc[:99, "group"] = None
    table = evaluated(frame, form | {"max": 11, "unscored": ["Q11"]}, **GROUPS).dif("a").set_index("item")
    for item, row in table.iterrows():
        matching = frame[list({*form["items"][:11], item})].sum(axis=1)
        cells = [
            [[((own["group"] == group) & (own[item] == score)).sum() for score in (1, 0)] for group in "RF"]
            for _, own in frame.groupby(matching)
        ]
        peer = StratifiedTable([np.array(each) for each in cells if np.sum(each) > 1])
        assert row["odds_ratio"] == pytest.approx(peer.oddsratio_pooled)
        assert row["delta"] == pytest.approx(-2.35 * peer.logodds_pooled)
        assert row["delta_se"] == pytest.approx(2.35 * peer.logodds_pooled_se)
        if row["chi_square"]:  # statsmodels lets the continuity correction pass zero.
            assert row["chi_square"] == pytest.approx(peer.test_null_odds(correction=True).statistic)
    assert list(table["class"]) == ["C"] + ["A"] * 11
    assert table["delta"].iloc[0] == pytest.approx(-2.35, abs=3 * table["delta_se"].iloc[0])


def test_an_item_with_more_points_gets_mantels_test_and_a_standardized_difference():
    frame, form = rasch(1500)
    focal = frame["group"] == "F"
    frame["Q0"] = np.random.default_rng(5).binomial(4, 0.3 + 0.04 * frame[form["items"][1:]].sum(axis=1) - 0.15 * focal)
    row = evaluated(frame, form | {"max": 15, "item_max": {"Q0": 4}}, **GROUPS).dif("a").iloc[0]
    levels = [own for _, own in frame.groupby(frame[form["items"]].sum(axis=1)) if own["group"].nunique() == 2]
    excess = variance = difference = matched = 0
    for own in levels:
        # The focal group's counts of each score are multivariate hypergeometric.
        scores, counts = np.unique(own["Q0"], return_counts=True)
        drawn, others = own["Q0"][own["group"] == "F"], own["Q0"][own["group"] == "R"]
        null = stats.multivariate_hypergeom(counts, len(drawn))
        excess, variance = excess + drawn.sum() - null.mean() @ scores, variance + scores @ null.cov() @ scores
        difference, matched = difference + len(drawn) * (drawn.mean() - others.mean()), matched + len(drawn)
    assert (row["chi_square"], row["smd"]) == pytest.approx((excess**2 / variance, difference / matched))
    assert row["effect_size"] == pytest.approx(row["smd"] / frame["Q0"].std(ddof=0))
    assert np.isnan(row["delta"]) and row["class"] == "C"


@pytest.mark.parametrize(
    ("delta", "se", "p", "expected"),
    [(2, 1.2, 0.1, "A"), (0.9, 0.1, 0, "A"), (-1.4, 0.1, 0, "B"), (1.6, 0.5, 0.01, "B"), (-1.6, 0.3, 0, "C")],
)
def test_ets_classes(delta, se, p, expected):
    assert Dif(delta=delta, delta_se=se, p_value=p).ets_class == expected


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_estimated_is_empty():
    frame, form = rasch(300)
    frame = frame.assign(Q0=1, Q1=frame["Q1"] * (frame["group"] == "R"), Q11=np.nan)
    results = evaluated(frame, form | {"max": 11, "unscored": ["Q11"]}, subgroups={"group": ["R", "F", "X"]})
    table = results.dif("a").set_index(["focal", "item"])
    assert set(table.loc["X", "class"]) == {""} and set(table.loc["X", "focal_n"]) == {0}
    assert list(table.loc["F"].loc[["Q0", "Q1", "Q11"], "class"]) == ["", "C", ""]
    assert results.items("a").iloc[-1][["n", "omitted"]].tolist() == [0, 1]


def test_tables_that_the_data_cannot_give_say_why():
    with pytest.raises(equichain.DataError, match="totals only"):
        evaluated(pd.DataFrame({"total": [1, 2, 3]}), {"max": 5}).items("a")
    results = evaluated(*rasch(50))
    with pytest.raises(equichain.PlanError, match="no subgroups"):
        results.dif("a")
    with pytest.raises(equichain.PlanError, match="no data for administration 'b'"):
        results.items("b")
