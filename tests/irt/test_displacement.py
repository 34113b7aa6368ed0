"""An item's displacement is the change in its difficulty."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from equichain.equating.irt.displacement import displacement, displacement_derivatives
from equichain.equating.irt.items import normal_grid
from tests.support.irt import random_items

GROUP = normal_grid(0.5, 1.2)


@given(st.sampled_from(["rasch", "2pl", "3pl"]), st.sampled_from([-30, -3, 0, 3]), st.integers(0, 1000))
def test_it_is_the_change_in_difficulty_when_nothing_else_changes(model, difficulty, seed):
    reference = random_items(6, model, seed=seed, most_steps=3, difficulty=difficulty)
    harder = np.array([2, -2, 0, 0.3, 5, -0.01])
    new = replace(reference, intercepts=reference.intercepts - (harder * reference.slopes).repeat(reference.maxima))
    found = displacement_derivatives(new, reference, GROUP)
    assert_allclose(found.values, harder, atol=1e-8)
    # The first item has one step, and its b is −intercept / slope.
    assert_allclose(found.by_new[6, 0], -1 / new.slopes[0], rtol=1e-6)


@given(st.integers(0, 1000), st.sampled_from([-30, 0, 6]))
def test_it_only_changes_sign_when_unlike_items_change_places(seed, difficulty):
    x, y = random_items(6, "3pl", seed=seed, difficulty=difficulty), random_items(6, "3pl", seed=seed + 1)
    found = displacement(x, y, GROUP)
    assert np.isfinite(found).all()
    assert_allclose(found, -displacement(y, x, GROUP), atol=1e-8)
