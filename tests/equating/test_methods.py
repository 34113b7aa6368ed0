"""Methods with no figures from R equate, against their definitions written out slowly."""

import numpy as np
import pytest
from scipy import optimize, stats

import equichain
from equichain.equating.samples.groups import GroupColumns
from equichain.equating.samples.moments import sample_moments
from tests.support.chains import groups, one_link
from tests.support.public_data import case_data, dataset


def kernel_cdf(probabilities, bandwidth):
    x = np.arange(len(probabilities))
    mean = probabilities @ x
    variance = probabilities @ (x - mean) ** 2
    a = np.sqrt(variance / (variance + bandwidth**2))
    return lambda at: probabilities @ stats.norm.cdf((at - a * x - (1 - a) * mean) / (a * bandwidth))


def kernel_match(new, reference, scores, bandwidth):
    f, g = kernel_cdf(new, bandwidth), kernel_cdf(reference, bandwidth)
    return np.array([optimize.brentq(lambda y, x=x: g(y) - f(x), -50, 100, xtol=1e-12) for x in scores])


def shares(scores, size):
    return np.bincount(scores, minlength=size) / len(scores)


@pytest.mark.parametrize("bandwidth", [0.3, 0.6, 3.0])
def test_kernel_and_chained_kernel(bandwidth):
    new, old = case_data("kb-anchor").values()
    scores = np.arange(4, 36)
    got = equichain.equate(new.total, old.total, "kernel", scale=36, bandwidth=bandwidth).convert(scores)
    np.testing.assert_allclose(
        got, kernel_match(shares(new.total, 37), shares(old.total, 37), scores, bandwidth), atol=1e-6
    )
    anchor = kernel_match(shares(new.total, 37), shares(new.anchor, 13), scores, bandwidth)
    want = kernel_match(shares(old.anchor, 13), shares(old.total, 37), anchor, bandwidth)
    got = equichain.equate(new, old, "chained-kernel", scale=36, bandwidth=bandwidth).convert(scores)
    np.testing.assert_allclose(got, want, atol=1e-6)


def test_kernel_with_a_huge_bandwidth_is_braun_holland():
    new, old = case_data("kb-anchor").values()
    kernel = equichain.equate(new, old, "kernel", scale=36, bandwidth=1e4).table()
    np.testing.assert_allclose(
        kernel.equated, equichain.equate(new, old, "braun-holland", scale=36).table().equated, atol=1e-5
    )


def test_chosen_bandwidths_are_the_published_ones():
    """Von Davier, Holland and Thayer (2004), chapter 7, fit degree 2 to X and report a bandwidth of 0.622."""
    frequencies = dataset("Math20EG")
    new, old = (np.repeat(np.arange(21), frequencies[column]) for column in ("x.freq", "y.freq"))
    quadratic = equichain.equate(new, old, "kernel", scale=20, presmooth={"degree": 2})
    assert quadratic.settings["new bandwidth"] == pytest.approx(0.622, abs=5e-4)


def test_aic_chooses_as_a_poisson_regression_does():
    act = case_data("act-random-groups")
    x = np.linspace(-1, 1, 41)

    def aic(counts, degree):
        basis = np.polynomial.legendre.legvander(x, degree)
        fit = optimize.minimize(
            lambda b: (np.exp(basis @ b) - counts * (basis @ b)).sum(),
            np.r_[np.log(counts.mean()), np.zeros(degree)],
            jac=lambda b: basis.T @ (np.exp(basis @ b) - counts),
            hess=lambda b: basis.T * np.exp(basis @ b) @ basis,
            method="trust-exact",
        )
        return 2 * fit.fun + 2 * degree

    chosen = equichain.equate(act["new"], act["old"], "equipercentile", scale=40, presmooth="aic").settings
    for role, name in (("new", "new"), ("reference", "old")):
        counts = act[name]["count"].to_numpy()
        assert chosen[f"{role} degree"] == min(range(2, 9), key=lambda degree: aic(counts, degree))


def test_chained_linear_mean_takes_chained_linears_shift_at_the_mean():
    data = groups("AB")
    new, old = data["B"], data["A"]
    shift = old.total.mean() + old.total.std() / old.V.std() * (new.V.mean() - old.V.mean()) - new.total.mean()
    table = one_link(new, old, method="chained-linear-mean").table("B")
    np.testing.assert_allclose(table.equated, table.raw + shift)


def test_anchor_scores_that_one_group_lacks_leave_both_synthetic_distributions():
    data = groups("AB", 2000)
    new, old = data["B"], data["A"][data["A"].V < 9]
    whole = one_link(new, old, method="braun-holland", weight=1.0).table("B")
    common = one_link(new[new.V < 9], old, method="braun-holland", weight=1.0).table("B")
    np.testing.assert_allclose(whole.equated, common.equated)


def test_moments_and_their_sampling_covariance_follow_table_1():
    data = groups("AB")
    frame, n = data["A"], len(data["A"])
    moments = sample_moments(one_link(data["B"], frame).program.samples["A"], [GroupColumns("total", "V", None)])
    assert moments.names == ("mean(total)", "var(total)", "mean(V)", "var(V)", "cov(total, V)")
    want = [frame.total.mean(), frame.total.var(), frame.V.mean(), frame.V.var(), frame.total.cov(frame.V)]
    np.testing.assert_allclose(moments.values, want)
    x, u = frame.total - frame.total.mean(), frame.V - frame.V.mean()
    assert moments.covariance[0, 1] == pytest.approx((x**3).mean() / n)
    assert moments.covariance[1, 4] == pytest.approx(((x**3 * u).mean() - (x**2).mean() * (x * u).mean()) / n)
