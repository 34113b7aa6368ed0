"""The errors of `synthetic` and `pointwise`, worked out from docs/small-samples.md.

The links are mean links of random groups under 200, whose jackknife variance is Σ s² / N at every score.
"""

import numpy as np
import pytest
from scipy import stats

import equichain
from tests.shrinkage.model import RAW, chain, collateral, totals, true_values

A, B, C = totals(1, 150, 24), totals(2, 30, 20), totals(3, 20, 23)


def variance(*groups):
    return sum(scores.var(ddof=1) / len(scores) for scores in groups)


def mean_square_error(new, reference, estimate, priors=(), prior_variance=0.0):
    """At each score, the mean of (θ − estimate)² under the model, for a link that is estimated to shift that far."""
    y = [*priors, reference.mean() - new.mean()]
    v = np.diag([prior_variance] * len(priors) + [variance(new, reference)])
    scales = np.hypot(0.15 * reference.std(ddof=1), 0.03 * (RAW - new.mean()))
    posteriors = [true_values(y, v, s, mu=bool(priors)) for s in scales]
    return np.array([covariance.item() + (mean.item() - estimate) ** 2 for mean, covariance in posteriors])


@pytest.mark.parametrize("weight", [0.1, 0.5, 0.8])
def test_the_synthetic_error_counts_its_bias(weight):
    results = equichain.evaluate(*chain({"A": A, "B": B}, "mean", shrink="synthetic", synthetic_weight=weight))
    table, shift = results.table("B"), weight * (A.mean() - B.mean())
    total = mean_square_error(B, A, shift)
    np.testing.assert_allclose(table.equated, RAW + shift)
    np.testing.assert_allclose(table.se**2, total, rtol=1e-3)
    np.testing.assert_allclose(table.se_delta**2, A.var() / len(A) + B.var() / len(B))

    # The prior term counts as known, so only the samples' parts limit the degrees of freedom.
    freedom = total**2 / sum((weight**2 * variance(scores)) ** 2 / (len(scores) - 1) for scores in (A, B))
    np.testing.assert_allclose(table.upper - table.equated, stats.t.ppf(0.975, freedom) * table.se, rtol=1e-4)


def test_the_error_is_never_less_than_the_sampling_error_that_is_kept():
    same = totals(4, 12, 24)
    results = equichain.evaluate(*chain({"A": A, "B": same}, "mean", shrink="synthetic", synthetic_weight=0.9))
    kept = 0.9**2 * variance(A, same)
    assert (mean_square_error(same, A, 0.9 * (A.mean() - same.mean())) < kept).all()
    np.testing.assert_allclose(results.table("B").se ** 2, kept)


def test_two_links_prior_terms_are_correlated():
    """B's sampling error cancels between the links, and their prior terms have a correlation of 0.2."""
    table = equichain.evaluate(*chain({"A": A, "B": B, "C": C}, "mean", shrink="synthetic")).table("C")
    older, newer = (
        np.sqrt(mean_square_error(new, old, (old.mean() - new.mean()) / 2) - variance(new, old) / 4)
        for new, old in ((B, A), (C, B))
    )
    on_b = RAW + (B.mean() - C.mean()) / 2
    older, inside = np.interp(on_b, RAW, older), (on_b >= 0) & (on_b <= 40)
    expected = variance(A, C) / 4 + older**2 + newer**2 + 2 * 0.2 * older * newer
    assert inside.sum() > 35
    np.testing.assert_allclose(table.se[inside] ** 2, expected[inside], rtol=1e-3)


@pytest.mark.parametrize("priors", [(0.5, 1.0, -0.25), (2.0, 2.25, 2.5)], ids=["far", "near"])
def test_the_pointwise_error_counts_its_bias(priors, tmp_path):
    """Equichain finds outliers among the priors by iteration, which is within 2% of the exact sum."""
    plan, data = chain({"A": A, "B": B}, "mean", shrink="pointwise")
    plan["collateral"] = collateral(tmp_path, [RAW + shift for shift in priors], se=0.3)
    results = equichain.evaluate(plan, data)
    shifts, v = np.array([*priors, A.mean() - B.mean()]), A.var() / len(A) + B.var() / len(B)
    between = max(0, shifts.var(ddof=1) - np.mean([0.09, 0.09, 0.09, v]))
    weight = between / (between + v)
    estimate = shifts.mean() + weight * (shifts[-1] - shifts.mean())
    assert results.links("B").own_weight[0] == pytest.approx(weight)
    np.testing.assert_allclose(results.table("B").equated, RAW + estimate)
    np.testing.assert_allclose(results.table("B").se ** 2, mean_square_error(B, A, estimate, priors, 0.09), rtol=0.02)
