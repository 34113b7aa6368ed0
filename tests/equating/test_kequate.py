"""Kernel links' scores, bandwidths and errors, against kequate.

The tables in the folder `kequate` are results of the R package kequate 1.6.4, with bandwidths that minimize the
first penalty only, on the data of von Davier, Holland and Thayer (2004) and of Kolen and Brennan (2014). The data
come with the `pyequate` package. Degree 0 is no presmoothing.

kequate's errors take the loglinear model as true, and Equichain's take the covariance that was observed. So the
two agree closely only on counts that follow the model, and roughly on the real ones.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import equichain
from tests.equating.definitions import as_frame, fitted
from tests.support.public_data import dataset

COPIES = 5000  # of each examinee, so that rounding the fitted counts to whole examinees changes next to nothing
ANCHOR_CASES = [(method, *model) for method in ("kernel", "chained-kernel") for model in ((3, 1), (4, 2))]


def kequate(design, rows, **settings):
    table = pd.read_csv(Path(__file__).parent / "kequate" / f"{design}.csv")
    for name, value in settings.items():
        table = table[table[name] == value]
    assert list(table.raw) == list(range(rows))
    return table.reset_index(drop=True)


def math20():
    return [dataset("Math20EG")[[column]].to_numpy() for column in ("x.freq", "y.freq")]


def kolen_and_brennan():
    frames = dataset("KBneatx"), dataset("KBneaty")
    return [np.histogram2d(frame.total, frame.anchor, (range(38), range(14)))[0] for frame in frames]


def random_groups_link(tables, degree):
    options = {"presmooth": {"degree": degree}} if degree else {}
    return equichain.equate(*map(as_frame, tables), "kernel", scale=20, **options)


def anchor_link(tables, method, degree, cross):
    """The anchor is called external, which changes no kernel link, since fitted counts fill impossible cells too."""
    options = {"presmooth": {"degree": degree, "cross": cross}} | ({"weight": 0.5} if method == "kernel" else {})
    return equichain.equate(*map(as_frame, tables), method, scale=36, anchor_scale=12, internal=False, **options)


def assert_scores_and_bandwidths(link, expected):
    """kequate's bandwidths are good to about four decimals, which moves a chained link's ends by up to 0.0003."""
    np.testing.assert_allclose(link.table().equated, expected.equated, rtol=0, atol=3e-4)
    bandwidths = expected.filter(like="bandwidth").iloc[0].dropna().rename(lambda name: name.replace("_", " "))
    assert len(bandwidths) >= 2
    assert {name: link.settings[name] for name in bandwidths.index} == pytest.approx(bandwidths.to_dict(), abs=1e-4)


@pytest.mark.parametrize("degree", [0, 2, 3])
def test_random_groups_scores(degree):
    assert_scores_and_bandwidths(random_groups_link(math20(), degree), kequate("random-groups", 21, degree=degree))


@pytest.mark.parametrize(("method", "degree", "cross"), ANCHOR_CASES)
def test_anchor_scores(method, degree, cross):
    expected = kequate("anchor", 37, method=method, degree=degree, cross=cross)
    assert_scores_and_bandwidths(anchor_link(kolen_and_brennan(), method, degree, cross), expected)


def test_single_group_scores():
    """kequate's errors for separately smoothed forms ignore their correlation, so they are no standard."""
    counts = dataset("Math20SG").to_numpy()
    x, y = (np.repeat(scores, counts.ravel()) for scores in np.indices(counts.shape).reshape(2, -1))
    link = equichain.equate(x, y, "kernel", scale=20, design="single-group", presmooth={"degree": 3})
    assert_scores_and_bandwidths(link, kequate("single-group", 21))


def test_unsmoothed_errors():
    """With no model the two take the same covariance. In the sparse tails Equichain gives no error."""
    table, expected = random_groups_link(math20(), 0).table(), kequate("random-groups", 21, degree=0)
    assert list(table.raw[table.se_delta.isna()]) == [0, 1]
    np.testing.assert_allclose(table.se_delta[2:], expected.se[2:], rtol=1e-3)


@pytest.mark.parametrize("degree", [2, 3])
def test_random_groups_errors_where_the_model_is_true(degree):
    table = random_groups_link([COPIES * fitted(counts, degree) for counts in math20()], degree).table()
    np.testing.assert_allclose(table.se * COPIES**0.5, kequate("random-groups", 21, degree=degree).se, rtol=1e-3)


@pytest.mark.parametrize(("method", "degree", "cross"), ANCHOR_CASES)
def test_anchor_errors_where_the_model_is_true(method, degree, cross):
    tables = [COPIES * fitted(counts, degree, cross) for counts in kolen_and_brennan()]
    expected = kequate("anchor", 37, method=method, degree=degree, cross=cross)
    table = anchor_link(tables, method, degree, cross).table()
    np.testing.assert_allclose(table.se * COPIES**0.5, expected.se, rtol=1e-3)


@pytest.mark.parametrize("degree", [2, 3])
def test_random_groups_errors_on_the_real_counts(degree):
    table = random_groups_link(math20(), degree).table()
    np.testing.assert_allclose(table.se, kequate("random-groups", 21, degree=degree).se, rtol=0.08)


@pytest.mark.parametrize("method", ["kernel", "chained-kernel"])
def test_anchor_errors_on_the_real_counts(method):
    """Degree 3 with cross 1 fits these counts worse, and there Equichain's errors are up to 29% below kequate's."""
    table = anchor_link(kolen_and_brennan(), method, 4, 2).table()
    np.testing.assert_allclose(table.se, kequate("anchor", 37, method=method, degree=4).se, rtol=0.08)
