"""Rare paths that still decide a score, an error or a flag."""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.equating.chain.reporting import Reporting
from tests.support.chains import groups, link, one_link, plan_of


@pytest.mark.parametrize(("beyond", "off"), [(50, False), (51, True)])
def test_a_limit_extends_the_scale_by_at_most_a_quarter_of_its_range(beyond, off):
    reporting = Reporting(np.array([0, 40]), np.array([100, 300]), lowest=100 - beyond, highest=300 + beyond)
    assert list(reporting.off_scale(np.array([99, 100, 300, 301]))) == [off, False, False, off]


def test_more_anchors_than_one_number_can_index():
    """Twenty anchors of 0 to 10 have more patterns than a 64-bit integer can count."""
    random, names = np.random.default_rng(1), [f"V{k}" for k in range(20)]
    data = {}
    for form in "AB":
        p = random.beta(4, 3, 200)
        frame = pd.DataFrame({"total": random.binomial(40, p)} | {name: random.binomial(10, p) for name in names})
        data[form] = pd.concat([frame, frame[:50]], ignore_index=True)
    plan = plan_of("AB", [link("B", "A", "chained-mean", anchor=name, name=name) for name in names])
    plan["anchors"] = {name: {"max": 10, "internal": False} for name in names}
    table = equichain.evaluate(plan, data).table("B")
    old, new = (frame.total - frame[names].mean(axis=1) for frame in data.values())
    np.testing.assert_allclose(table.equated, table.raw + old.mean() - new.mean())
    np.testing.assert_allclose(table.se**2, (old.var(ddof=0) + new.var(ddof=0)) / 250)


@pytest.mark.parametrize("lowest", [0, 1])
def test_examinees_with_a_blank_anchor_leave_the_link_and_no_others_do(lowest):
    data = groups("AB")
    blank = data["B"].assign(V=data["B"].V.where(data["B"].index % 5 > 0))
    expected = one_link(blank.dropna(), data["A"]).table("B")
    plan = plan_of("AB", [link("B", "A", exclude=[{"reason": "no anchor", "column": "V", "blank": True}])])
    plan["anchors"] = {"V": {"min": lowest, "max": 10 + lowest, "internal": False}}
    shifted = {form: frame.assign(V=frame.V + lowest) for form, frame in (("A", data["A"]), ("B", blank))}
    table = equichain.evaluate(plan, shifted).table("B")
    np.testing.assert_allclose(table[["equated", "se", "upper"]], expected[["equated", "se", "upper"]], atol=1e-9)


def test_the_delta_method_stands_in_where_the_jackknife_is_undefined():
    """Without the one examinee who scored 9, the new group has no variance."""
    new, old, raw = np.array([5, 5, 5, 5, 5, 9]), np.tile([2, 4, 6, 8], 50), np.arange(11)

    def link_at(weights):
        mean = np.average(new, weights=weights)
        variance = np.average((new - mean) ** 2, weights=weights) * weights.sum() / (weights.sum() - 1)
        return old.mean() + old.std(ddof=1) * (raw - mean) / np.sqrt(variance)

    everyone, each = np.ones(6), np.eye(6)
    toward = 1e-6 * (each[-1] - 1 / 6)
    stand_in = (link_at(everyone + toward) - link_at(everyone - toward)) / 2e-6 * 6 / 5
    moves = [link_at(everyone) - link_at(everyone - one) for one in each[:-1]] + [stand_in]
    z, own = (raw - new.mean()) / new.std(ddof=1), (old - old.mean())[:, None]
    of_old = np.var(own + z * old.std(ddof=1) * own**2 / (2 * old.var()), axis=0) / 200
    table = equichain.equate(new, old, "linear", scale=10).table()
    np.testing.assert_allclose(table.se**2, 5 * np.var(moves, axis=0) + of_old, rtol=1e-6)


def test_an_arcs_ends_pass_through_a_ragged_table_with_its_error():
    """The arc has no error at its ends, so there the secant of the reference table is taken over no distance."""
    random = np.random.default_rng(1)
    data = {form: pd.DataFrame({"total": random.integers(0, 41, 1000)}) for form in "ABC"}
    links = [
        link("B", "A", "equipercentile", design="random-groups"),
        link("C", "B", "circle-arc", design="random-groups"),
    ]
    plan = plan_of("ABC", links)
    del plan["anchors"]
    results = equichain.evaluate(plan, data)
    np.testing.assert_allclose(results.table("C").se[[0, 40]], results.table("B").se[[0, 40]], equal_nan=False)


def test_a_kernel_keeps_its_precision_where_nobody_scored():
    """Equal distributions give the identity, even where the tail's probability is lost beside 1."""
    scores = np.repeat(np.arange(17, 24), [1, 6, 15, 20, 15, 6, 1])
    table = equichain.equate(scores, np.tile(scores, 3), "kernel", scale=40, bandwidth=0.6).table()
    np.testing.assert_allclose(table.equated, table.raw, rtol=0, atol=1e-7)
