"""The two models, against figures worked outside Equichain."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from equichain.equating.shrinkage.pointwise import empirical_bayes, levelled
from equichain.equating.shrinkage.posterior import Hyperprior, learn, posterior

NORMAL = {"prior_outliers": 0, "link_outliers": 0}


@pytest.mark.parametrize(("y", "v", "expected"), [(54, 4, 52.575898), (51, 9, 50.5)])
def test_pointwise_empirical_bayes(y, v, expected):
    priors = np.array([49.0, 50, 52]), np.array([0.25, 0.36, 0.16])
    assert empirical_bayes(np.array([y]), np.array([v]), *priors)[0] == pytest.approx(expected, abs=1e-6)


def test_hierarchical_model_without_outliers():
    learned = learn(Hyperprior(1.62, **NORMAL), np.array([-1, 0.5, 2]), np.array([0.1, 0.1, 0.2]))
    result = posterior(learned, np.array([4.0]), np.array([[3.0]]))
    assert (result.mean[0], result.covariance[0, 0]) == pytest.approx((2.022424, 1.912579), abs=1e-6)


def test_a_prior_can_be_given_as_a_link():
    nothing = learn(Hyperprior(1.62, **NORMAL), np.zeros(0), np.zeros(0))
    result = posterior(nothing, np.array([-1, 0.5, 2, 4]), np.diag([0.1, 0.1, 0.2, 3]))
    assert (result.mean[-1], result.covariance[-1, -1]) == pytest.approx((2.022424, 1.912579), abs=1e-6)


@pytest.mark.parametrize("priors", [(-1, 0.5, 0.2, -0.3, 0.8, 0), (-1, 0.5, 0.2, -0.3, 0.8, 6), (2, 2.5, 1.5, 2.2, 3)])
def test_outlier_model_against_brute_force_integration(priors):
    """The outlier weights of priors are found by iteration, which is close to the exact sum and not equal to it."""
    model, y, v, prior_v = Hyperprior(1.0), 3.0, 2.0, 0.1
    tau, mu, theta = np.ix_(np.exp(np.linspace(-3, 3, 61)), np.linspace(-5, 5, 201), np.linspace(-10, 14, 121))

    def mixture(x, extra, share):
        usual, wide = (stats.norm.pdf(x, mu, np.sqrt((k * tau) ** 2 + extra)) for k in (1, 3))
        return (1 - share) * usual + share * wide

    weights = stats.norm.pdf(np.log(tau), 0, 0.7) * stats.norm.pdf(mu, 0, tau / 2)
    weights = weights * np.prod([mixture(each, prior_v, model.prior_outliers) for each in priors], axis=0)
    density = (weights * mixture(theta, 0, model.link_outliers) * stats.norm.pdf(y, theta, v**0.5)).sum(axis=(0, 1))
    mean = np.average(theta.ravel(), weights=density)
    learned = learn(model, np.array(priors, dtype=float), np.full(len(priors), prior_v))
    result = posterior(learned, np.array([y]), np.array([[v]]))
    assert result.mean[0] == pytest.approx(mean, abs=0.02)
    assert result.covariance[0, 0] == pytest.approx(np.average((theta.ravel() - mean) ** 2, weights=density), rel=0.02)


@settings(max_examples=12)
@given(st.integers(1, 8), st.integers(0, 99), st.floats(-6, 2))
def test_a_run_against_the_normal_model_at_each_tau(n, seed, log_variance):
    random = np.random.default_rng(seed)
    y, z, root = random.normal(size=n), random.normal(size=n), random.normal(size=(n, n))
    v, design = 10**log_variance * root @ root.T, np.column_stack([np.ones(n), z])
    shapes = np.array([np.eye(n), (np.eye(n) + 1) / 2])
    learned = learn(Hyperprior(1.0, beta_sd=0.5, link_outliers=0), *random.uniform(size=(3, 4)))
    weights, gains, means = [], [], []
    for shape in shapes:
        for t, tau2 in enumerate(learned.tau2):
            expected = design @ learned.coefficients[t]
            between = tau2 * shape + design @ learned.covariance[t] @ design.T
            weights.append(np.exp(learned.log_weights[t]) * stats.multivariate_normal.pdf(y, expected, between + v))
            gains.append(between @ np.linalg.inv(between + v))
            means.append(expected + gains[-1] @ (y - expected))
    result, gain = posterior(learned, y, v, z, shapes), np.average(gains, 0, weights)
    assert result.mean == pytest.approx(np.average(means, 0, weights), abs=1e-9)
    assert result.gain == pytest.approx(gain, abs=1e-9)
    assert result.covariance == pytest.approx(gain @ v + np.cov(means, None, False, True, aweights=weights), abs=1e-9)


numbers = st.floats(-50, 50)


@given(st.lists(numbers, max_size=8), numbers, st.floats(1e-6, 100), st.floats(0, 10))
def test_the_posterior_is_proper_and_symmetric(priors, y, v, prior_v):
    results = [
        posterior(
            learn(Hyperprior(1.0), sign * np.array(priors), np.full(len(priors), prior_v)),
            np.array([sign * y]),
            np.array([[v]]),
        )
        for sign in (1, -1)
    ]
    assert min(0, y, *priors) - 1e-9 <= results[0].mean[0] <= max(0, y, *priors) + 1e-9
    assert results[0].mean == pytest.approx(-results[1].mean, abs=1e-9)
    assert results[0].covariance[0, 0] > 0
    assert 0 < results[0].gain[0, 0] < 1


@given(st.lists(numbers, min_size=2, max_size=20))
def test_levelling_never_decreases_and_keeps_the_mean(values):
    table = levelled(np.array(values))
    assert (np.diff(table) >= -1e-9).all()
    assert table.mean() == pytest.approx(np.mean(values), abs=1e-9)
