"""The scores and errors of `hierarchical` and `bayes-synthetic`, worked out from docs/small-samples.md.

The links are of random groups, so that each examinee's effect on a shift or a log slope has a closed form.
"""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.equating.shrinkage.shape import BetaPopulation
from tests.shrinkage.model import RAW, chain, collateral, totals, true_values
from tests.support.chains import group, one_link

A, B, C, D = totals(1, 150, 24), totals(2, 30, 21, sd=4.5), totals(3, 20, 24), totals(5, 40, 22)
LONGEST_RUN = [totals(seed, 25, 22 + seed % 2) for seed in range(10, 41)]
KINDS = ["hierarchical", "bayes-synthetic"]


def pooled_sd(groups):
    return np.sqrt(np.average([each.var(ddof=1) for each in groups], weights=[len(each) - 1 for each in groups]))


def per_examinee(effects):
    """Each group's variance with N − 2 degrees of freedom, drawn toward the pooled value, which counts for 50."""
    squares, freedom = np.array([(((each - each.mean()) ** 2).sum(), len(each) - 2) for each in effects]).T
    return (squares + 50 * squares.sum() / freedom.sum()) / (freedom + 50)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("groups", [(A, B), (A, B, C), (A, B, C, D), LONGEST_RUN], ids=lambda groups: len(groups) - 1)
def test_a_run_of_mean_links(groups, kind):
    """Neighbouring links' θ are independent or, with 90% of their variance from the forms, correlated −0.45."""
    forms, count = [f"F{k}" for k in range(len(groups))], len(groups) - 1
    sides = [*groups[:-1], *groups[1:]]
    of_reference, of_new = (per_examinee(sides) / [len(each) for each in sides]).reshape(2, count)
    v = np.diag(of_reference + of_new) - np.diag(of_new[:-1], 1) - np.diag(of_new[:-1], -1)
    neighbours = np.eye(count, k=1) + np.eye(count, k=-1)
    mean, covariance = true_values(
        -np.diff([each.mean() for each in groups]),
        v,
        0.15 * pooled_sd(sides),
        links=count,
        mu=kind == "hierarchical",
        correlations=[np.eye(count), np.eye(count) - 0.45 * neighbours],
    )
    results = equichain.evaluate(*chain(dict(zip(forms, groups, strict=True)), "mean", shrink=kind))
    table = results.table(forms[-1])
    np.testing.assert_allclose(table.equated, RAW + mean.sum(), rtol=0, atol=2e-4)
    np.testing.assert_allclose(table.se**2, covariance.sum(), rtol=1e-3)
    np.testing.assert_allclose(table.se_delta**2, sum(each.var() / len(each) for each in (groups[0], groups[-1])))


def shrunk_line(new, old, kind, shifts=(), log_slopes=(), prior_se=0.0):
    """The means and variances of a linear link's δ and g, given priors' δ and g at the new group's mean."""
    sd, sizes, taught = pooled_sd([new, old]), np.array([len(new), len(old)]), kind == "hierarchical"
    slope = old.std(ddof=1) / new.std(ddof=1)
    v = (per_examinee([slope * new, old]) / sizes).sum()
    v = np.diag([prior_se**2] * len(shifts) + [v])
    shift, shift_variance = true_values([*shifts, old.mean() - new.mean()], v, 0.15 * sd, mu=taught)
    v = (per_examinee([(each - each.mean()) ** 2 / each.var() / 2 for each in (new, old)]) / (sizes - 2)).sum()
    v = np.diag([*(prior_se / sd / np.exp(log_slopes)) ** 2, v])
    tilt = {"z": [*shifts, *shift], "beta_sd": taught * 0.1 / sd}
    g, g_variance = true_values([*log_slopes, np.log(slope)], v, 0.03, outlier=0.02, mu=taught, **tilt)
    return shift.item(), shift_variance.item(), g.item(), g_variance.item()


@pytest.mark.parametrize("kind", KINDS)
def test_a_linear_link_with_no_priors(kind):
    shift, shift_variance, g, g_variance = shrunk_line(B, A, kind)
    table, gap = equichain.evaluate(*chain({"A": A, "B": B}, "linear", shrink=kind)).table("B"), RAW - B.mean()
    np.testing.assert_allclose(table.equated, B.mean() + shift + np.exp(g) * gap, rtol=0, atol=2e-4)
    square, _, constant = np.polyfit(gap, table.se**2, 2)
    assert (constant, square) == pytest.approx((shift_variance, np.exp(2 * g) * g_variance), rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_linear_link_with_straight_priors(kind, tmp_path):
    """Equichain finds outliers among the priors by iteration, which is close to the exact sum and not equal to it."""
    shifts, log_slopes, gap = (1.5, -0.7, 0.9, 2.1), (0.05, -0.02, 0.04, 0.06), RAW - B.mean()
    plan, data = chain({"A": A, "B": B}, "linear", shrink=kind)
    lines = [B.mean() + shift + np.exp(g) * gap for shift, g in zip(shifts, log_slopes, strict=True)]
    plan["collateral"] = collateral(tmp_path, lines, se=0.2)
    table = equichain.evaluate(plan, data).table("B")
    shift, shift_variance, g, _ = shrunk_line(B, A, kind, shifts, log_slopes, prior_se=0.2)
    slope, at_mean = np.polyfit(gap, table.equated, 1)
    assert at_mean == pytest.approx(B.mean() + shift, abs=0.01)
    assert np.log(slope) == pytest.approx(g, abs=5e-4)
    assert np.polyfit(gap, table.se**2, 2)[-1] == pytest.approx(shift_variance, rel=0.01)


def conflicts(results, form):
    findings = results.findings(form)
    return list(findings.value[findings.check == "prior conflict"])


@pytest.mark.parametrize("kind", [*KINDS, "pointwise"])
def test_a_conflict_is_the_links_standard_score_under_its_priors(kind, tmp_path):
    shifts = [-3.0, -2.6, -3.3, -2.9] if kind != "bayes-synthetic" else [0.2, -0.3, 0.1, -0.2]
    new = totals(6, 60, 16, sd=5)
    plan, data = chain({"A": A, "B": new}, "mean", shrink=kind)
    plan["collateral"] = collateral(tmp_path, [RAW + shift for shift in shifts], se=0.2)
    if kind == "pointwise":
        v, sd = A.var(ddof=1) / len(A) + new.var(ddof=1) / len(new), A.std(ddof=1)
    else:
        v, sd = (per_examinee([A, new]) / [len(A), len(new)]).sum(), pooled_sd([A, new])
    unseen = np.diag([0.04] * 4 + [1e9])
    mean, variance = true_values([*shifts, 0], unseen, 0.15 * sd, outlier=0, mu=kind != "bayes-synthetic")
    expected = (A.mean() - new.mean() - mean.item()) / np.sqrt(variance.item() + v)
    assert conflicts(equichain.evaluate(plan, data), "B") == pytest.approx([expected], rel=0.03)


def test_the_weight_on_a_links_own_data():
    """With no priors the link is drawn toward the identity, so the weight is the part of its shift that it keeps."""
    results = equichain.evaluate(*chain({"A": A, "B": B}, "mean", shrink="hierarchical"))
    shift, v = A.mean() - B.mean(), (per_examinee([A, B]) / [len(A), len(B)]).sum()
    kept, _ = true_values([shift], np.array([[v]]), 0.15 * pooled_sd([A, B]))
    assert results.links("B").own_weight[0] == pytest.approx(kept.item() / shift, rel=1e-4)


def test_a_slope_that_follows_the_shift_shares_its_error(tmp_path):
    """Symmetric groups' δ and g have no sampling covariance, so what is left comes from g's regression on δ.

    Equichain takes that regression's slope from the priors alone, which is within 10% of the exact derivative.
    """
    new, old = np.append(B, 42 - B), np.append(C, 48 - C)
    shifts, log_slopes, gap = (3.0, -2.0, 1.0, -3.5), (0.12, -0.07, 0.03, -0.15), RAW - 21
    plan, data = chain({"A": old, "B": new}, "linear", shrink="hierarchical")
    lines = [21 + shift + np.exp(g) * gap for shift, g in zip(shifts, log_slopes, strict=True)]
    plan["collateral"] = collateral(tmp_path, lines, se=0.1)
    shift, shift_variance, g, _ = shrunk_line(new, old, "hierarchical", shifts, log_slopes, prior_se=0.1)
    moved_shift, _, moved_g, _ = shrunk_line(new, old + 0.01, "hierarchical", shifts, log_slopes, prior_se=0.1)
    covariance = (moved_g - g) / (moved_shift - shift) * shift_variance
    table = equichain.evaluate(plan, data).table("B")
    assert np.polyfit(gap, table.se**2, 2)[1] == pytest.approx(2 * np.exp(g) * covariance, rel=0.1)


def test_a_borrowed_bend_follows_the_shift_and_counts_in_full_as_error(tmp_path):
    """A mean link is x + δ + β δ Q, so its variance is Var δ (1 + β Q)² + (β δ Q)²."""
    sd, shifts = pooled_sd([A, B]), np.array([2.0, -1.5, 1.0, 2.5])
    q = BetaPopulation.of(np.array([B.mean() / 40]), np.array([sd / 40])).quadratic(RAW / 40)
    plan, data = chain({"A": A, "B": B}, "mean", shrink="hierarchical")
    plan["collateral"] = collateral(tmp_path, [RAW + shift * (1 - 0.15 * q) for shift in shifts], se=0.05)
    table = equichain.evaluate(plan, data).table("B")
    bend, shift = np.polyfit(q, table.equated - RAW, 1)
    v = np.diag([0.05**2] * 4 + [(per_examinee([A, B]) / [len(A), len(B)]).sum()])
    mean, variance = true_values([*shifts, A.mean() - B.mean()], v, 0.15 * sd)
    assert shift == pytest.approx(mean.item(), abs=0.01)
    assert bend / shift == pytest.approx(-0.15, rel=0.03)
    np.testing.assert_allclose(table.equated, RAW + shift + bend * q, rtol=0, atol=1e-9)
    np.testing.assert_allclose(table.se**2, variance.item() * (1 + bend / shift * q) ** 2 + (bend * q) ** 2, rtol=0.01)


def test_in_a_run_the_weight_and_the_conflict_are_the_newest_links():
    """The earlier link is a prior of the newest. A link of 2,000 keeps nearly all of its own shift."""
    new, old = totals(7, 2000, 12, sd=4), totals(8, 2000, 21)
    results = equichain.evaluate(*chain({"A": totals(9, 8, 21), "B": old, "C": new}, "mean", shrink="hierarchical"))
    assert results.links("B").own_weight[0] < 0.5
    assert results.links("C").own_weight[0] > 0.99

    results = equichain.evaluate(*chain({"A": A, "B": old, "C": new}, "mean", shrink="hierarchical"))
    sides = [old, new, A, old]
    v = np.diag([A.var() / len(A) + old.var() / len(old), 1e9])
    mean, variance = true_values([A.mean() - old.mean(), 0], v, 0.15 * pooled_sd(sides), outlier=0)
    own = per_examinee(sides)[:2].sum() / 2000
    expected = (old.mean() - new.mean() - mean.item()) / np.sqrt(variance.item() + own)
    assert conflicts(results, "C") == pytest.approx([expected], rel=0.03)


def test_a_group_that_shows_no_error_still_has_the_pooled_variance():
    """A chained mean link moves with total less anchor, which here is the same for all of the new group."""
    old, anchor = group(np.random.default_rng(1), 100), np.array([2, 3, 5, 5, 6, 8])
    new = pd.DataFrame({"total": anchor + 12, "V": anchor, "W": anchor})
    table = one_link(new, old, method="chained-mean", shrink="hierarchical").table("B")
    gaps = [(frame.total - frame.V).to_numpy() for frame in (old, new)]
    v, sd = (per_examinee(gaps) / [100, 6]).sum(), pooled_sd([old.total, new.total])
    mean, variance = true_values([gaps[0].mean() - 12], np.array([[v]]), 0.15 * sd)
    np.testing.assert_allclose(table.equated, RAW + mean.item(), rtol=0, atol=2e-4)
    np.testing.assert_allclose(table.se**2, variance.item(), rtol=1e-3)
