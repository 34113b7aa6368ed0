"""The examinees' beta distribution, the quadratic Q and what priors teach of the bend, against their definitions."""

import datetime

import numpy as np
import pytest
from scipy import stats

from equichain.equating.scales import ScoreScale
from equichain.equating.shrinkage.lines import learn_shape
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.shrinkage.shape import UNIT, BetaPopulation, prior_shapes

BETA = stats.beta(9, 5)
EXAMINEES = BetaPopulation.of(np.array([BETA.mean()]), np.array([BETA.std()]))
U, SCALE = UNIT.points, ScoreScale(0, 200)
Z = (U - BETA.mean()) / BETA.std()


def test_the_examinees_are_the_beta_distribution_with_their_mean_and_spread():
    np.testing.assert_allclose(EXAMINEES.weights, BETA.pdf(U) / BETA.pdf(U).sum(), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("a", "b"), [(1, 3), (4, 1), (1, 1)])
def test_too_wide_a_spread_is_cut_to_the_widest_with_one_peak(a, b):
    widest = stats.beta(a, b)
    assert BetaPopulation.of(np.array([widest.mean()]), np.array([0.45])).sd == pytest.approx(widest.std())


def test_the_quadratic_is_orthogonal_to_the_line_and_levels_off():
    """z levels off as z / (1 + (z / 3)⁸)^⅛."""
    z = Z / (1 + (Z / 3) ** 8) ** (1 / 8)
    q = EXAMINEES.quadratic(U)
    np.testing.assert_allclose(q, (z**2 - BETA.stats("s") * z - 1) / np.sqrt(2), rtol=0, atol=1e-12)
    assert [np.average(q * f, weights=BETA.pdf(U)) for f in (1, Z)] == pytest.approx([0, 0], abs=0.03)


@pytest.mark.parametrize("rows", [slice(None), slice(100, 190)], ids=["whole", "part"])
def test_a_priors_shape_is_its_weighted_least_squares_fit(rows):
    departure = 0.02 + 0.01 * Z + 0.004 * Z**2
    raw, se = SCALE.points[rows], 0.3 + 0.1 * np.abs(Z)
    prior = Prior("p", datetime.date(2020, 1, 1), SCALE, SCALE, raw, 200 * (U + departure)[rows], se[rows])
    (y,), (v,) = prior_shapes([prior], EXAMINEES)

    weights, q = (BETA.pdf(U) / BETA.pdf(U).sum())[rows], EXAMINEES.quadratic(U)[rows]
    design = np.column_stack([np.ones(len(raw)), (U - BETA.mean())[rows]])
    inverse = np.linalg.inv(design.T * weights @ design)
    shift, tilt = inverse @ (design.T * weights) @ departure[rows]
    bend = (weights * q) @ (departure[rows] - design @ [shift, tilt]) / (weights @ q**2)
    at_peak = (se[BETA.pdf(U).argmax()] / 200) ** 2
    assert y == pytest.approx([shift, np.log(1 + tilt), bend], rel=1e-6)
    assert v == pytest.approx(
        at_peak * np.array([inverse[0, 0], inverse[1, 1] / (1 + tilt) ** 2, 1 / (weights @ q**2)])
    )


@pytest.mark.parametrize("slopes", [(0.01, 0.03, -0.02), (np.nan,) * 3], ids=["with slopes", "with none"])
def test_the_bend_for_a_unit_shift_is_a_regression_on_the_priors_shifts(slopes):
    """With b_i ~ N(β δ_i, τ² + v_i), s = 0.02 σ and β ~ N(0, 0.3²). Outliers, left out here, move β by under 1%."""
    shifts, bends, v = np.array([0.02, -0.01, 0.015]), np.array([-0.004, 0.003, -0.002]), np.array([1, 2, 4]) * 1e-6
    grid = np.linspace(-6, 6, 121)
    covariances = [
        np.diag(v + (0.02 * BETA.std() * np.exp(0.7 * t)) ** 2) + 0.09 * np.outer(shifts, shifts) for t in grid
    ]
    weights = stats.norm.pdf(grid) * [stats.multivariate_normal.pdf(bends, cov=each) for each in covariances]
    beta = np.average([0.09 * shifts @ np.linalg.solve(each, bends) for each in covariances], weights=weights)
    y, variances = np.column_stack([shifts, slopes, bends]), np.column_stack([10 * v, 1e3 * v, v])
    assert learn_shape(EXAMINEES, y, variances, False).bend == pytest.approx(beta, rel=0.01)
    assert learn_shape(EXAMINEES, y, variances, True).bend == 0
