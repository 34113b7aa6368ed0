"""Equipercentile links' errors, flags and models, worked out from docs/statistics.md."""

import numpy as np
import pytest

import equichain
from equichain.equating.flags import Flag
from tests.equating.definitions import as_frame, counts_of, fitted, quantile, rank, variance

RAW = np.arange(13)


def secant_over_slope(counts, p, noise):
    """A quantile function's secant over p ± 1.96 standard errors, divided by its slope at p.

    The secant stops where a quarter of the nearer tail is left.
    """
    reach = 1.96 * np.sqrt(p * (1 - p) * noise)
    low, high = np.maximum(p - reach, p / 4), np.minimum(p + reach, 1 - (1 - p) / 4)
    slope = (quantile(counts, p + 1e-9) - quantile(counts, p - 1e-9)) / 2e-9
    return (quantile(counts, high) - quantile(counts, low)) / (high - low) / slope


def joint(seed, n, ability):
    """Counts of totals 0 to 12 by external anchor scores 0 to 6, with some examinees at every score."""
    random = np.random.default_rng(seed)
    p = random.beta(2 + ability, 2, n)
    return np.histogram2d(random.binomial(12, p), random.binomial(6, p), (range(14), range(8)))[0]


def anchored(new, old, method, **options):
    scales = {"scale": 12, "anchor_scale": 6, "internal": False}
    return equichain.equate(as_frame(new), as_frame(old), method, **scales, **options)


@pytest.mark.parametrize("sizes", [(70, 110), (150, 410), (700, 333)], ids=str)
def test_an_unsmoothed_error_takes_the_secant_at_any_size(sizes):
    new, old = counts_of(1, sizes[0], 2, 2), counts_of(2, sizes[1], 3, 2)
    table = equichain.equate(as_frame(new[:, None]), as_frame(old[:, None]), "equipercentile", scale=12).table()
    p, noise = rank(new, RAW), 1 / new.sum() + 1 / old.sum()
    delta = variance(lambda x: quantile(old, rank(x, RAW)), new) + variance(lambda y: quantile(y, p), old)
    rows = table.flag == ""
    assert rows.sum() >= 8
    np.testing.assert_allclose(table.equated, quantile(old, p))
    np.testing.assert_allclose(table.se_delta[rows] ** 2, delta[rows], rtol=1e-5)
    np.testing.assert_allclose(table.se[rows], (np.sqrt(delta) * secant_over_slope(old, p, noise))[rows], rtol=1e-5)


def test_a_chained_error_takes_the_secant_of_each_distribution_that_it_passes():
    new, old = joint(1, 500, 0), joint(2, 411, 1)

    def link(new, old):
        return quantile(old.sum(axis=1), rank(old.sum(axis=0), quantile(new.sum(axis=0), rank(new.sum(axis=1), RAW))))

    noise, p = 1 / 500 + 1 / 411, rank(new.sum(axis=1), RAW)
    q = rank(old.sum(axis=0), quantile(new.sum(axis=0), p))
    last = secant_over_slope(old.sum(axis=1), q, noise)
    through = secant_over_slope(new.sum(axis=0), p, noise) / secant_over_slope(old.sum(axis=0), q, noise) * last
    expected = through**2 * variance(lambda x: link(x, old), new) + last**2 * variance(lambda y: link(new, y), old)
    rows = (np.minimum(p, q) > 0.04) & (np.maximum(p, q) < 0.96)
    assert rows.sum() >= 8
    table = anchored(new, old, "chained-equipercentile").table()
    np.testing.assert_allclose(table.se[rows] ** 2, expected[rows], rtol=1e-5)


def test_a_small_smoothed_sample_gives_its_jackknife_variance():
    new, old = counts_of(1, 60, 2, 2)[:, None], counts_of(2, 400, 3, 2)[:, None]

    def link(new, old):
        return quantile(fitted(old, 3)[:, 0], rank(fitted(new, 3)[:, 0], RAW))

    left_out = np.repeat([link(new - one[:, None], old) for one in np.eye(13)], new[:, 0], axis=0)
    expected = (new.sum() - 1) * left_out.var(axis=0) + variance(lambda y: link(new, y), old)
    table = equichain.equate(as_frame(new), as_frame(old), "equipercentile", scale=12, presmooth={"degree": 3}).table()
    np.testing.assert_allclose(table.equated, link(new, old), rtol=0, atol=1e-7)
    np.testing.assert_allclose(table.se**2, expected, rtol=1e-5)


@pytest.mark.parametrize("presmooth", [{}, {"presmooth": {"degree": 2}}], ids=["unsmoothed", "smoothed"])
@pytest.mark.parametrize("thin", ["new", "reference"])
def test_a_tail_is_sparse_under_five_examinees(thin, presmooth):
    """At or beyond scores 0, 1, 2 there are 2, 4 and 5 examinees, and at 10, 11, 12 there are 5, 4 and 1."""
    counts = np.array([2, 2, 1, 10, 20, 30, 40, 30, 20, 10, 1, 3, 1])[:, None]
    new, old = (counts, 10 * counts) if thin == "new" else (10 * counts, counts)
    table = equichain.equate(as_frame(new), as_frame(old), "equipercentile", scale=12, **presmooth).table()
    flag = "sparse tail" if presmooth else "sparse tail; too few examinees for an error"
    assert list(table.flag) == [flag] * 2 + [""] * 9 + [flag] * 2
    assert list(table.raw[table.se.isna()]) == ([] if presmooth else [0, 1, 11, 12])


def test_the_stored_numbers_of_flags():
    """Stores hold these numbers, so a change would alter the meaning of published rows."""
    names = ["SPARSE", "NO_ERROR", "IDENTITY", "GIVEN", "REPAIRED", "BOUNDARY", "OVERRIDE", "OFF_SCALE"]
    assert [Flag[name] for name in names] == [1, 2, 4, 8, 16, 32, 64, 128]


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_aic_chooses_each_groups_degree_and_cross(seed):
    tables = {"new": joint(seed, 400, 0), "reference": joint(seed + 1, 2000, 1)}
    settings = anchored(*tables.values(), "frequency-estimation", presmooth="aic").settings
    for side, counts in tables.items():
        aic = {
            (degree, cross): -2 * (counts * np.log(fitted(counts, degree, cross))).sum()
            + 2 * (degree + min(degree, 6) + cross**2)
            for degree in range(2, 9)
            for cross in (1, 2)
        }
        assert (settings[f"{side} degree"], settings[f"{side} cross"]) == min(aic, key=aic.get)


def test_a_score_that_falls_below_the_scale_takes_the_flag_of_its_lowest_score():
    new, old = np.array([6, 20, 60, 100, 60, 20, 6])[:, None], np.array([150, 100, 50, 20, 8, 2, 1])[:, None]
    table = equichain.equate(as_frame(new), as_frame(old), "kernel", scale=6, bandwidth=1.0).table()
    assert table.equated[0] < -0.5
    assert table.flag[0] == ""


def test_only_the_reference_forms_top_score_is_sparse():
    old = np.array([10, 20, 40, 20, 10, 4])[:, None]
    table = equichain.equate(as_frame(10 * old), as_frame(old), "equipercentile", scale=5).table()
    assert list(table.raw[table.flag != ""]) == [5]
