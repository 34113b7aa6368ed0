"""Which samples report a jackknife variance, and the interval that follows, worked out from docs/statistics.md."""

import numpy as np
import pytest
from scipy import stats

import equichain

RAW = np.arange(41)


def linear(new, reference):
    return reference.mean() + reference.std(ddof=1) / new.std(ddof=1) * (RAW - new.mean())


def jackknife(link, scores):
    return (len(scores) - 1) * np.var([link(np.delete(scores, k)) for k in range(len(scores))], axis=0)


def delta_method(scores, slope, z):
    """A group moves the line through its mean and standard deviation. `z` is each raw score as a standard score."""
    own = (scores - scores.mean())[:, None]
    return slope**2 * np.var(own + z * scores.std(ddof=1) * own**2 / (2 * scores.var()), axis=0) / len(scores)


@pytest.mark.parametrize("sizes", [(8, 30), (60, 500), (199, 200), (200, 199), (200, 201)], ids=str)
def test_each_sample_under_200_gives_its_jackknife_variance(sizes):
    random = np.random.default_rng(1)
    new, old = (random.binomial(40, random.beta(6, 4, n)) for n in sizes)
    slope, z = old.std(ddof=1) / new.std(ddof=1), (RAW - new.mean()) / new.std(ddof=1)
    deltas = np.array([delta_method(new, slope, z), delta_method(old, 1, z)])
    jackknives = jackknife(lambda rest: linear(rest, old), new), jackknife(lambda rest: linear(new, rest), old)
    sizes = np.array(sizes)[:, None]
    parts = np.where(sizes < 200, jackknives, deltas)
    freedom = parts.sum(axis=0) ** 2 / (parts**2 / (sizes - 1)).sum(axis=0)
    se = np.sqrt(parts.sum(axis=0))
    margin = stats.t.ppf(0.975, freedom) * se

    table = equichain.equate(new, old, "linear", scale=40).table()
    np.testing.assert_allclose(table.se_delta**2, deltas.sum(axis=0), rtol=1e-9)
    np.testing.assert_allclose(table.se, se, rtol=1e-9)
    np.testing.assert_allclose(table.lower, linear(new, old) - margin, rtol=0, atol=1e-8)
    np.testing.assert_allclose(table.upper, linear(new, old) + margin, rtol=0, atol=1e-8)
