"""What a prior that is known only as a table tells of shift, slope and bend."""

import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain.equating.scales import ScoreScale
from equichain.equating.shrinkage.lines import learn_shape
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.shrinkage.shape import UNIT, BetaPopulation, prior_shapes

SCALE, EXAMINEES = ScoreScale(0, 100), BetaPopulation.of(np.array([0.6]), np.array([0.12]))
RAW = SCALE.points
LINE = 60 + 3.3 + 1.08 * (RAW - 60)


def shape(equated, rows=slice(None)):
    prior = Prior("p", datetime.date(2020, 1, 1), SCALE, SCALE, RAW[rows], equated[rows], np.full(101, 0.3)[rows])
    return [each[0] for each in prior_shapes([prior], EXAMINEES)]


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 10), slice(55, 80), slice(62, 101)])
def test_a_line_is_recovered_from_any_stretch_and_has_no_bend(rows):
    y, _ = shape(LINE, rows)
    assert y[:2] == pytest.approx([0.033, np.log(1.08)], abs=1e-6)
    assert np.isnan(y[2])


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_rounding_is_not_taken_for_a_bend(decimals):
    y, v = shape(LINE.round(decimals))
    assert y[:2] == pytest.approx([0.033, np.log(1.08)], abs=0.004)
    assert np.isnan(y[2])
    assert v[0] == pytest.approx((0.3**2 + 0.01**decimals / 12) / 100**2, rel=0.01)


def test_a_mean_link_has_no_slope_and_a_short_table_counts_for_less():
    assert np.isnan(shape(RAW + 2.34)[0][1])
    assert (shape(LINE, slice(62, 75))[1][:2] > 10 * shape(LINE)[1][:2]).all()


@pytest.mark.parametrize("rows", [slice(0, 25), slice(60, 61)])
def test_a_table_that_misses_the_examinees_says_nothing(rows):
    assert np.isnan(shape(LINE, rows)[0]).all()


def test_a_parabola_is_recovered_within_two_standard_deviations():
    parabola = RAW - 0.004 * (RAW - 60) ** 2  # 2.3 points from straight at the ends of that range
    recovered = 100 * EXAMINEES.equating(np.nan_to_num(shape(parabola)[0]), RAW / 100)
    assert recovered[36:85] == pytest.approx(parabola[36:85], abs=0.1)


@given(st.floats(0, 1), st.floats(0, 0.6), st.floats(-0.5, 0.5), st.floats(-1, 1), st.floats(-0.2, 0.2))
def test_a_bent_link_always_increases(centre, sd, shift, slope, prior_bend):
    examinees = BetaPopulation.of(np.array([centre]), np.array([sd]))
    learned = learn_shape(examinees, np.array([[0.02, 0.01, prior_bend]] * 6), np.full((6, 3), 1e-7), False)
    table = examinees.equating(learned.shapes(np.array([shift]), np.array([slope]))[0], UNIT.points)
    assert (np.diff(table) > 0).all()
