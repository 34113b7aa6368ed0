"""True-score and observed-score tables, on ordinary and extreme items."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from equichain.equating.irt.items import normal_grid
from equichain.equating.irt.observed_scores import observed_score_derivatives, observed_scores, score_distribution
from equichain.equating.irt.true_scores import true_score_abilities, true_score_derivatives, true_scores
from tests.support.irt import random_items


def forms(most_items):
    models = st.sampled_from(["rasch", "2pl", "3pl"])
    counts, seeds, steps = st.integers(1, most_items), st.integers(0, 1000), st.integers(1, 3)
    return st.builds(random_items, counts, models, seed=seeds, most_steps=steps, difficulty=st.floats(-3, 3))


@given(forms(5))
def test_the_distribution_is_the_sum_over_all_response_patterns(items):
    abilities = np.array([-4, 0.3, 2])
    probabilities, expected = items.probabilities(abilities), np.zeros((3, items.maxima.sum() + 1))
    for pattern in product(*(range(highest + 1) for highest in items.maxima)):
        expected[:, sum(pattern)] += probabilities[:, range(len(pattern)), pattern].prod(axis=1)
    assert_allclose(score_distribution(items, abilities), expected, rtol=1e-12)


@given(forms(30))
def test_identical_forms_give_the_identity(items):
    raw = np.arange(items.maxima.sum() + 1)
    assert_allclose(true_scores(items, items), raw, atol=1e-9)
    assert_allclose(observed_scores(items, items, normal_grid()), raw, atol=1e-9)


@given(forms(30), forms(30))
def test_tables_never_decrease_and_stay_in_range(new, reference):
    true, observed = true_scores(new, reference), observed_scores(new, reference, normal_grid())
    assert (true[0], true[-1]) == (0, reference.maxima.sum())
    assert np.diff(true).min() >= 0
    assert np.diff([-0.5, *observed, true[-1] + 0.5]).min() >= 0


@given(st.lists(st.tuples(st.floats(-3, 1.5), st.sampled_from([-1000, -40, -2, 0, 1, 25, 1000])), min_size=2))
def test_abilities_are_found_for_flat_steep_and_remote_items(drawn):
    log_slopes, difficulties = np.transpose(drawn)
    slopes, usual = 10**log_slopes, random_items(len(drawn), "3pl")
    items = replace(usual, slopes=slopes, intercepts=-slopes * difficulties)
    abilities = true_score_abilities(items)
    raw = np.flatnonzero(np.isfinite(abilities))
    assert raw.tolist() == [score for score in range(len(drawn)) if score > items.guessing.sum()]
    assert_allclose(items.expected_scores(abilities[raw]).sum(axis=1), raw, atol=1e-6)
    assert all(np.isfinite(part).all() for part in true_score_derivatives(items, usual))


def test_a_raw_score_equal_to_the_sum_of_guessing_is_on_kolens_line():
    new, reference = (replace(random_items(10), guessing=np.full(10, c)) for c in (0.3, 0.15))
    assert_allclose(true_scores(new, reference)[:4], [0, 0.5, 1, 1.5])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("difficulty", [0, -4])
def test_tiny_tails_of_a_long_form_have_a_table_and_derivatives(difficulty):
    new, reference = (random_items(125, seed=seed, most_steps=3, difficulty=difficulty) for seed in (1, 2))
    grid = normal_grid(sd=0.3, size=15)
    found = observed_score_derivatives(new, reference, grid)
    assert np.diff(found.values).min() > 0
    direction = np.random.default_rng(0).normal(size=len(new.vector)) * (new.vector != 0)
    up, down = (observed_scores(new.with_vector(new.vector + h * direction), reference, grid) for h in (1e-6, -1e-6))
    assert_allclose(direction @ found.by_new, (up - down) / 2e-6, rtol=1e-5, atol=1e-6)
