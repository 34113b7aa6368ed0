import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain.report.control_limits import control, mean_control, rate_control


def test_steady_rates_get_the_limits_of_a_p_chart():
    found = rate_control(np.array([0.49, 0.51, 0.51, 0.49]), np.full(4, 100), np.zeros(4))
    np.testing.assert_allclose([found.lower, found.centre, found.upper], [[0.35] * 4, [0.5] * 4, [0.65] * 4])


def test_the_centre_weights_examinees_and_a_small_group_has_wider_limits():
    found = mean_control(np.array([50.0, 50, 50, 50.49]), np.full(4, 100.0), np.array([400, 400, 400, 25]))
    np.testing.assert_allclose(found.centre, 50.01)
    np.testing.assert_allclose(found.upper - found.centre, [1.5, 1.5, 1.5, 6])


def test_groups_that_differ_by_more_than_sampling_are_seldom_outside():
    means = np.random.default_rng(1).normal(50, 2, 20_000)
    found = control(means, np.full(len(means), 10_000), 100)
    assert found.upper[0] - found.centre[0] == pytest.approx(6, rel=0.03)
    assert found.outside.mean() == pytest.approx(0.0027, abs=0.0015)


def test_one_wild_value_does_not_hide_itself():
    found = control(np.array([50, 51, 49.5, 50.5, 49, 50, 50.2, 58]), np.full(8, 100), 100)
    assert found.outside.tolist() == [False] * 7 + [True]


def test_a_changed_cut_starts_new_limits():
    found = rate_control(np.array([0.8] * 4 + [0.5]), np.full(5, 1000), np.array([600] * 4 + [650]))
    np.testing.assert_allclose(found.centre, [0.8] * 4 + [0.5])
    assert np.isnan(found.upper[4])
    assert not found.outside.any()


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 10**6)), min_size=1, max_size=30))
def test_limits_of_rates_are_rates_on_either_side_of_the_centre(groups):
    found = rate_control(*np.array(groups, dtype=float).T, np.zeros(len(groups)))
    known = np.isfinite(found.lower)
    assert (np.diff([0 * found.lower, found.lower, found.centre, found.upper], axis=0)[:, known] >= -1e-12).all()
    assert not (found.upper > 1).any()
    assert not found.outside[~known].any()
