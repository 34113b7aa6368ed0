"""Every row of the reference results."""

import tomllib

import numpy as np
import pytest

import equichain
from tests.support.public_data import case_data, case_plan, expected


@pytest.mark.parametrize(
    ("case", "settings", "rows", "errors"),
    [("kb-anchor", 16, 592, 185), ("kb-external-anchor", 3, 75, 50), ("act-random-groups", 5, 205, 41)],
)
def test_one_link_agrees_with_r_equate(case, settings, rows, errors):
    data, checked, errors_checked = case_data(case), [], 0
    for (method, options), want in (
        expected(case).astype({"options": "string"}).fillna({"options": ""}).groupby(["method", "options"])
    ):
        plan = case_plan(case)
        plan["links"][0] |= {"method": method} | tomllib.loads(options.replace("; ", "\n"))
        got = equichain.evaluate(plan, data).table("X")
        curved = "equipercentile" in method or method == "frequency-estimation"
        np.testing.assert_array_equal(got.raw, want.raw)
        np.testing.assert_allclose(got.equated, want.equated, atol=1e-5 if curved else 1e-8, rtol=0, err_msg=method)
        known = want.se_delta.notna().to_numpy()
        np.testing.assert_allclose(got.se_delta[known], want.se_delta[known], rtol=0.005, err_msg=method)
        checked.append(len(want))
        errors_checked += known.sum()
    assert (len(checked), sum(checked), errors_checked) == (settings, rows, errors)


@pytest.mark.parametrize(("case", "rows"), [("pisa-chain", 301), ("pisa-double-link", 52)])
def test_chains_agree_with_a_separate_implementation(case, rows):
    results, checked = equichain.evaluate(case_plan(case), case_data(case)), 0
    for form, want in expected(case).groupby("form"):
        got = results.table(form)
        np.testing.assert_allclose(got.equated, want.equated, atol=1e-8, rtol=0)
        np.testing.assert_allclose(got.se_delta, want.se_delta, rtol=0.005)
        np.testing.assert_allclose(got.se_independent, want.se_independent, rtol=0.005)
        np.testing.assert_array_equal(got.se, got.se_delta)  # every sample has over 200 examinees
        checked += len(want)
    assert checked == rows


def test_drift_between_two_routes():
    got = equichain.evaluate(case_plan("pisa-double-link"), case_data("pisa-double-link")).drift("B5")
    want = expected("pisa-double-link", "expected-drift")
    assert list(got) == ["raw", "difference", "se"]
    assert len(got) == len(want) == 28
    np.testing.assert_allclose(got.difference, want.difference, atol=1e-8, rtol=0)
    np.testing.assert_allclose(got.se, want.se, rtol=0.005)
    assert got.attrs["df"] == 2
    assert got.attrs["p_value"] < 1e-6  # the difference at raw score 0 alone is 6.6 standard errors
