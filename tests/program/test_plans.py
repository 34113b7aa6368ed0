"""Chains, braids, pools, single groups and given tables."""

import numpy as np
import pandas as pd
import pytest

import equichain
from tests.support.chains import SMOOTH, group, groups, link, one_link, plan_of

BRAID = [
    link("B", "A", "chained-equipercentile", **SMOOTH),
    link("C", "B", "levine", anchor="W"),
    link("C", "A", "circle-arc"),
    link("D", "C", "frequency-estimation", anchor="W", **SMOOTH),
    link("D", "B", "tucker"),
]


def numerical_se(plan, data, form):
    """The delta method by brute force: move each distinct row's weight a little, and equate afresh."""
    big = 10**4
    counted = {name: frame.value_counts().reset_index() for name, frame in data.items()}
    counted = {name: frame.assign(count=frame["count"] * big) for name, frame in counted.items()}
    start, variance = equichain.evaluate(plan, counted).table(form), 0
    for name, frame in counted.items():
        effects = []
        for row in frame.index:
            moved = {**counted, name: frame.assign(count=frame["count"] + (frame.index == row))}
            effects.append(equichain.evaluate(plan, moved).program.estimate(form).curve.table - start.equated)
        variance += frame["count"].to_numpy() @ np.square(effects)
    return start.se_delta, np.sqrt(variance)


def test_a_braids_errors_are_the_derivatives_of_the_whole_computation():
    links = [
        link("B", "A", "circle-arc"),
        link("C", "B", "levine", anchor="W", weight=0.5),
        link("C", ["A", "A2"], "tucker", weight=0.5),
    ]
    plan = plan_of("ABC", links)
    plan["administrations"]["A2"] = plan["administrations"]["A"]
    data = groups(["A", "B", "C", "A2"], n=14)
    data["A2"] = data["A"].sample(frac=1, random_state=1).assign(W=lambda frame: frame.W.clip(upper=7))
    got, want = numerical_se(plan, data, "C")
    np.testing.assert_allclose(got, want, rtol=1e-3)


def test_a_curved_braids_errors_agree_with_the_bootstrap():
    results = equichain.evaluate(plan_of("ABCD", BRAID), groups("ABCD", 1500))
    table, boot = results.table("D")[8:34], results.bootstrap("D", reps=1500, seed=3)[8:34]
    np.testing.assert_allclose(boot.se, table.se_delta, rtol=0.08)
    np.testing.assert_allclose(boot.lower, table.lower, atol=0.1)


def test_a_conversion_is_its_links_through_the_reference_tables_averaged():
    data = groups("ABCD")
    results = equichain.evaluate(plan_of("ABCD", BRAID), data)
    routes = []
    for each in BRAID[3:]:
        keys = {key: value for key, value in each.items() if key not in ("new", "reference")}
        own = one_link(data["D"], data[each["reference"]], **keys).table("B").equated
        routes.append(np.interp(own, np.arange(41), results.table(each["reference"]).equated)[5:36])
    np.testing.assert_allclose(results.table("D").equated[5:36], np.mean(routes, axis=0))
    np.testing.assert_allclose(results.drift("D").difference[5:36], routes[0] - routes[1], atol=1e-12)


def test_one_anchor_throughout_cancels_the_middle_sample():
    data = groups("ABC")
    chain = equichain.evaluate(
        plan_of("ABC", [link("B", "A", "chained-linear"), link("C", "B", "chained-linear")]), data
    )
    direct = one_link(data["C"], data["A"], method="chained-linear").table("B")
    np.testing.assert_allclose(chain.table("C").se_delta, direct.se_delta)
    assert (chain.table("C").se_independent > 1.3 * direct.se_delta).all()
    assert set(chain.shares("C").source) == {"A", "C"}
    assert chain.shares("C").share.sum() == pytest.approx(1)


def test_adding_a_later_administration_changes_nothing():
    data = groups("ABCD")
    before = equichain.evaluate(plan_of("AB", BRAID[:1]), {name: data[name] for name in "AB"})
    after = equichain.evaluate(plan_of("ABCD", BRAID), data)
    np.testing.assert_array_equal(before.table("B").equated, after.table("B").equated)
    pd.testing.assert_frame_equal(before.table("B"), after.table("B"), rtol=1e-12)


def test_pooled_administrations_equate_as_one_but_vary_as_two():
    data = {"A": group(np.random.default_rng(1), 300, -1.0), "A2": group(np.random.default_rng(2), 600, 1.0)}
    new = groups("B")["B"]
    plan = plan_of("AB", [link("B", ["A", "A2"], "mean", design="random-groups")])
    plan["administrations"]["A2"] = plan["administrations"]["A"]
    table = equichain.evaluate(plan, data | {"B": new}).table("B")
    pool = pd.concat(data.values())
    np.testing.assert_allclose(table.equated, table.raw + pool.total.mean() - new.total.mean())
    within = sum(len(frame) * frame.total.var(ddof=0) for frame in data.values()) / len(pool) ** 2
    np.testing.assert_allclose(table.se, np.sqrt(within + new.total.var(ddof=0) / len(new)))


def test_a_single_group_has_the_error_of_its_difference_scores():
    frame = groups("A")["A"]
    other = frame.total - frame.V + frame.W.clip(upper=frame.V + 1).clip(upper=40 - frame.total + frame.V)
    plan = plan_of("AB", [link("B", "A", "mean", design="single-group")])
    table = equichain.evaluate(plan, {"B": frame.assign(A=other)}).table("B")
    gain = other - frame.total
    np.testing.assert_allclose(table.equated, table.raw + gain.mean())
    np.testing.assert_allclose(table[["se", "se_independent"]], gain.std(ddof=0) / np.sqrt(len(gain)))
    pd.testing.assert_frame_equal(
        equichain.equate(frame.total, other, "mean", scale=40, design="single-group").table(), table
    )


def test_minimum_variance_favours_the_larger_sample():
    random = np.random.default_rng(4)
    data = {"A": group(random, 300), "A2": group(random, 3000), "B": group(random, 1000)}
    plan = plan_of("AB", [link("B", name, "mean", design="random-groups") for name in ("A", "A2")])
    plan["administrations"]["A2"] = plan["administrations"]["A"]
    plan["forms"]["B"]["average"] = "minimum-variance"
    results = equichain.evaluate(plan, data)
    precision = np.array([len(data[name]) / data[name].total.var(ddof=0) for name in ("A", "A2")])
    np.testing.assert_allclose(results.links("B").route_weight, precision / precision.sum(), rtol=1e-6)
    np.testing.assert_allclose(results.table("B").se ** 2, 1 / precision.sum() + data["B"].total.var(ddof=0) / 1000)


def test_errors_through_a_given_table_are_conditional_on_it(tmp_path):
    raw, data = np.arange(41), groups("BC")
    pd.DataFrame({"raw": raw, "equated": 3 + 0.5 * raw}).to_csv(tmp_path / "old.csv", index=False)
    plan = plan_of("ABC", [link("C", "B")])
    plan["forms"]["B"]["conversion"] = str(tmp_path / "old.csv")
    results, alone = equichain.evaluate(plan, data), one_link(data["C"], data["B"]).table("B")
    np.testing.assert_allclose(results.table("C").equated, 3 + 0.5 * alone.equated)
    np.testing.assert_allclose(results.table("C").se, 0.5 * alone.se)
    assert set(results.table("C").flag) == {"errors conditional on a given table"}
    assert results.table("B").se.isna().all()


def test_identity_scales_by_length_and_flags_all_that_rests_on_it():
    plan = plan_of("ABC", [link("B", "A", "identity", design="random-groups"), link("C", "B")])
    plan["forms"]["A"]["max"] = 50
    results = equichain.evaluate(plan, groups("ABC"))
    np.testing.assert_allclose(results.table("B").equated, 1.25 * np.arange(41))
    assert results.table("B").lower.isna().all()
    assert set(results.table("B").flag) == set(results.table("C").flag) == {"rests on an identity link"}


def test_a_form_waits_with_everything_that_rests_on_it():
    data = groups("ABCD")
    del data["C"]
    results = equichain.evaluate(plan_of("ABCD", BRAID), data)
    assert results.forms == ["A", "B"]
    assert results.waiting == {"C": ["C"], "D": ["C"]}
    with pytest.raises(equichain.PlanError, match="Form D is waiting for C"):
        results.table("D")


def test_compare_gives_the_error_of_each_difference():
    new, old = groups("BA").values()
    results = one_link(new, old, method="mean", design="random-groups")
    other = results.compare("B", ["linear", "mean"]).groupby("method")
    linear = one_link(new, old, method="linear", design="random-groups").table("B")
    np.testing.assert_allclose(other.get_group("linear").equated, linear.equated)
    np.testing.assert_allclose(other.get_group("mean")[["difference", "se"]], 0, atol=1e-7)
    random = np.random.default_rng(0)  # linear minus mean is (slope − 1)(x − the new group's mean)
    x, y = (random.choice(frame.total, (4000, len(frame))) for frame in (new, old))
    gaps = (y.std(axis=1) / x.std(axis=1) - 1) * (0 - x.mean(axis=1))
    assert other.get_group("linear").se.iloc[0] == pytest.approx(gaps.std(), rel=0.05)


def test_the_bootstrap_is_seeded_and_counts_its_failures():
    new = pd.DataFrame({"total": [12, 15, 20, 24, 28, 22], "V": [4, 6, 3, 5, 7, 4]})
    results = one_link(new, groups("A")["A"], method="levine-true-score")
    with pytest.warns(UserWarning, match=r"\d+ of 400 bootstrap replicates failed"):
        first, again, other = (results.bootstrap("B", reps=400, seed=seed) for seed in (1, 1, 2))
    assert list(first) == ["raw", "se", "lower", "upper"]
    assert 20 < first.attrs["failed"] < 200
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


def test_routes_that_cannot_differ_show_no_drift():
    links = [link(*pair, "chained-linear") for pair in ("BA", "CB", "CA")]
    drift = equichain.evaluate(plan_of("ABC", links), groups("ABC")).drift("C")
    np.testing.assert_allclose(drift[["difference", "se"]], 0, atol=1e-6)
    assert drift.attrs["p_value"] == 1


def test_a_links_exclusions_change_no_other_forms_interval():
    """B's link leaves 8 of A's examinees in, and C's link uses them all."""
    data = {form: frame.assign(place=range(400)) for form, frame in groups("ABC").items()}
    few = link("B", "A", exclude=[{"reason": "late", "column": "place", "above": 7}])
    both = equichain.evaluate(plan_of("ABC", [few, link("C", "A")]), data)
    alone = equichain.evaluate(plan_of("AC", [link("C", "A")]), {form: data[form] for form in "AC"})
    assert list(both.shares("B").n) == [8, 8]
    assert list(both.shares("C").n) == [400, 400]
    np.testing.assert_allclose(both.table("C").upper, alone.table("C").upper, rtol=0, atol=1e-9)
