"""Items' probabilities and information against the textbook formulas."""

import numpy as np
from numpy.testing import assert_allclose

from equichain.equating.irt.items import Items

ITEMS = Items(("3pl", "gpcm"), np.array([1, 2]), np.array([1.3, 0.8]), np.array([-0.4, 1, -0.5]), np.array([0.2, 0]))
THETA = np.array([-2, 0, 1.5])
RIGHT = 0.2 + 0.8 / (1 + np.exp(0.4 - 1.3 * THETA))
ODDS = np.exp([0 * THETA, 0.8 * THETA + 1, 1.6 * THETA + 0.5])
SHARES = ODDS / ODDS.sum(axis=0)


def test_probabilities_and_expected_scores():
    assert_allclose(ITEMS.probabilities(THETA)[:, 0].T, [1 - RIGHT, RIGHT, 0 * RIGHT])
    assert_allclose(ITEMS.probabilities(THETA)[:, 1].T, SHARES)
    assert_allclose(ITEMS.expected_scores(THETA).T, [RIGHT, [0, 1, 2] @ SHARES])


def test_information_is_birnbaums_and_murakis():
    birnbaum = 1.3**2 * (1 - RIGHT) / RIGHT * ((RIGHT - 0.2) / 0.8) ** 2
    muraki = 0.8**2 * ([0, 1, 4] @ SHARES - ([0, 1, 2] @ SHARES) ** 2)
    assert_allclose(ITEMS.information(THETA).T, [birnbaum, muraki])
    assert not ITEMS.information(np.array([-2000.0, 2000])).any()


def test_rescaling_keeps_the_probabilities_of_chosen_items():
    moved = ITEMS.rescaled(2, -1).only(["gpcm", "3pl"])
    assert_allclose(moved.probabilities(2 * THETA - 1)[:, ::-1], ITEMS.probabilities(THETA))
