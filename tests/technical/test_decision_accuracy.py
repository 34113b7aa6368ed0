"""Reliability, and decision consistency and accuracy, against exact sums, another program's fit and simulation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import equichain
from equichain.equating.psychometrics.classification import BinomialModel
from tests.support.public_data import case_data


def reliability_table(frame, form, cuts, **options):
    plan = {"name": "One form", "base": "A", "forms": {"A": form}}
    plan["administrations"] = {"a": {"form": "A", "date": "2025-01-01"}}
    if cuts:
        plan["scale"] = {"points": [[form.get("min", 0), 0], [form["max"], 1000]], "cuts": cuts}
    return equichain.evaluate(plan, {"a": frame}).reliability("a", **options)


def test_true_scores_of_act_mathematics_are_those_of_equating_recipes():
    counts = case_data("act-random-groups")["old"]["count"].to_numpy()
    fitted = BinomialModel(counts / counts.sum(), 40).true_scores
    expected = [0.895424257, 1.48247711, 0.172056088, 0.975215084]
    np.testing.assert_allclose([fitted.a, fitted.b, fitted.lower, fitted.upper], expected, atol=1e-6)


def test_two_parameters_are_fitted_where_four_would_pass_the_top_score():
    counts = case_data("act-random-groups")["new"]["count"].to_numpy()
    fitted, scores = BinomialModel(counts / counts.sum(), 40).true_scores, np.repeat(np.arange(41), counts)
    assert fitted.name == "two-parameter beta"
    assert stats.betabinom(40, fitted.a, fitted.b).stats() == pytest.approx((scores.mean(), scores.var()))


@pytest.mark.parametrize(("a", "b", "lower", "upper"), [(5, 3, 0.2, 0.95), (0.8, 1.5, 0.15, 0.9), (9, 2, 0.01, 0.99)])
@pytest.mark.parametrize("cut", [14, 25, 33])
def test_a_beta_binomial_population_gives_what_brute_force_does(a, b, lower, upper, cut):
    edges = np.union1d(np.linspace(lower, upper, 20_001), [(cut - 0.5) / 40])
    mass, true = np.diff(stats.beta(a, b, lower, upper - lower).cdf(edges)), (edges[1:] + edges[:-1]) / 2
    chances = stats.binom.pmf(np.arange(41), 40, true[:, None])
    shares, passes = mass @ chances, chances[:, cut:].sum(axis=1)
    error_variance = mass @ (40 * true * (1 - true))
    model = BinomialModel.of(shares, 1 - error_variance / np.cov(np.arange(41), aweights=shares, ddof=0))
    consistency = mass @ (passes**2 + (1 - passes) ** 2)
    accuracy = mass @ np.where(40 * true > cut - 0.5, passes, 1 - passes)
    assert model.length == pytest.approx(40)
    assert model.consistency_and_accuracy(cut) == pytest.approx((consistency, accuracy), abs=1e-5)


def test_estimates_from_one_form_are_near_what_known_true_scores_and_a_second_form_give():
    random = np.random.default_rng(0)
    slopes, places = random.uniform(0.8, 2, 60), random.normal(-0.3, 0.8, 60)
    chance = 0.2 + 0.8 / (1 + np.exp(-slopes * (random.standard_normal((30_000, 1)) - places)))
    first, second = ((random.random(chance.shape) < chance).astype(int) for _ in range(2))
    frame, true = pd.DataFrame(first).add_prefix("Q"), chance.sum(axis=1)
    table = reliability_table(frame, {"max": 60, "items": list(frame)}, {"low": 450, "middle": 650, "high": 800})
    first, second = first.sum(axis=1), second.sum(axis=1)
    assert list(table["raw_cut"]) == [27, 39, 48]
    for row in table.itertuples():
        passed = first >= row.raw_cut
        assert row.alpha == pytest.approx(np.corrcoef(first, second)[0, 1], abs=0.005)
        assert row.sem == pytest.approx((first - true).std(), rel=0.02)
        assert row.csem == pytest.approx((first - true)[np.abs(true - row.raw_cut) < 1.5].std(), rel=0.06)
        assert row.consistency == pytest.approx((passed == (second >= row.raw_cut)).mean(), abs=0.01)
        assert row.accuracy == pytest.approx((passed == (true >= row.raw_cut - 0.5)).mean(), abs=0.01)


def test_totals_need_a_given_reliability_and_get_keats_conditional_error():
    frame = case_data("act-random-groups")["old"]
    scores = np.repeat(frame["total"], frame["count"])
    with pytest.raises(equichain.DataError, match=r"reliability=0\.9"):
        reliability_table(frame, {"max": 40}, {"pass": 600})
    for wrong in (90, 0, 1, np.nan, "0.9"):
        with pytest.raises(equichain.PlanError, match="above 0 and below 1"):
            reliability_table(frame, {"max": 40}, {}, reliability=wrong)
    (row,) = reliability_table(frame, {"max": 40}, {"pass": 600}, reliability=0.91).itertuples()
    kr21 = 40 / 39 * (1 - scores.mean() * (40 - scores.mean()) / (40 * scores.var(ddof=0)))
    assert np.isnan(row.alpha) and row.sem == pytest.approx(scores.std() * 0.3)
    assert row.csem == pytest.approx(np.sqrt(24 * 16 / 39 * 0.09 / (1 - kr21)))

    halves, form = frame.assign(total=frame["total"] / 2 - 5), {"min": -5, "max": 15, "step": 0.5}
    (other,) = reliability_table(halves, form, {"pass": 600}, reliability=0.91).itertuples()
    assert (other.raw_cut, 2 * other.sem, 2 * other.csem) == pytest.approx((7, row.sem, row.csem))
    assert (other.consistency, other.accuracy) == pytest.approx((row.consistency, row.accuracy))

    (uncut,) = reliability_table(frame, {"max": 40}, {}, reliability=0.91).itertuples()
    assert uncut.sem == row.sem and uncut.cut == "" and np.isnan(uncut.consistency)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 30), min_size=2, max_size=12).filter(any), st.floats(-0.5, 1), st.integers(0, 11))
def test_any_distribution_gives_shares_or_no_model(frequencies, reliability, row):
    if model := BinomialModel.of(np.array(frequencies), reliability):
        row = min(row, len(frequencies) - 1)
        assert all(0 <= share <= 1 + 1e-9 for share in model.consistency_and_accuracy(row))
        assert model.csem(row) >= 0
