"""A spline through the equivalents of small groups can dip. SciPy's natural spline gives the expected values."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import equichain
from equichain.equating.methods.spline import Spline


def splines(values):
    knots = np.arange(float(len(values)))
    theirs = CubicSpline(knots, values, bc_type="natural")
    return Spline(knots, np.array([values]), theirs(knots, 2)[None]), theirs


def test_an_inverse_exists_at_every_score_that_a_dip_does_not_cross():
    ours, theirs = splines([-0.5, 1.5, 2.6, 2.4, 3.2, 4.1, 3.9, 5.5])
    scores = np.arange(6.0)
    roots = [theirs.solve(score, extrapolate=False) for score in scores]
    assert [len(each) for each in roots] == [1, 1, 1, 1, 3, 1]
    expected = [each[0] if len(each) == 1 else np.nan for each in roots]
    np.testing.assert_allclose(ours.inverse(scores[None])[0], expected, atol=1e-10)


def test_an_inverse_is_found_in_a_piece_that_is_nearly_flat_in_part():
    """Newton's method alone leaves such a piece."""
    ours, theirs = splines([-0.5, 0.27, 0.78, 1.38, 6.5])
    (root,) = theirs.solve(1, extrapolate=False)
    assert ours.inverse(np.array([[1.0]]))[0, 0] == pytest.approx(root, abs=1e-10)


def test_a_refusal_names_the_cause_and_a_value_that_works():
    random = np.random.default_rng(1)
    new, reference = (pd.DataFrame({"total": random.binomial(125, random.beta(8, 4, 60))}) for _ in range(2))
    unearned = np.ptp(new.total) + 1 - new.total.nunique()
    with pytest.raises(equichain.EquatingError, match=f"spline falls.*nobody earned {unearned} in new") as refusal:
        equichain.equate(new, reference, "equipercentile", scale=125, postsmooth=0.05)
    larger = float(re.search(r"rises with postsmooth = (.+?)\. ", str(refusal.value))[1])
    table = equichain.equate(new, reference, "equipercentile", scale=125, postsmooth=larger).table()
    assert table.equated.is_monotonic_increasing
