"""Calibration: what it recovers, what it does not depend on, and the data that are ordinary for it."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.equating.irt.calibration import NO_PRIORS, calibrate, posteriors, recalibrate
from equichain.equating.irt.items import normal_grid
from equichain.equating.samples.responses import NOT_PRESENTED, Responses
from tests.support.irt import random_items, simulate_responses

MODELS = ["rasch", "2pl", "3pl"]
each_model = pytest.mark.parametrize("model", MODELS)
any_model, seeds = st.sampled_from(MODELS), st.integers(0, 10_000)


def fit(items, scores, model, weights=None, **options):
    weights = np.ones(len(scores)) if weights is None else weights
    return calibrate(Responses(items.names, items.maxima, scores), weights, model, "May", **options)


@each_model
def test_estimates_lie_within_their_errors_of_the_truth(model):
    items, sd = random_items(12, model, most_steps=3), 1.4 if model == "rasch" else 1
    found = fit(items, simulate_responses(items, 4000, sd=sd, seed=1), model)
    gaps = np.abs(found.parameters.vector - np.append(items.vector, [0, sd]))
    assert (gaps <= 4 * np.sqrt(found.covariance.diagonal())).all()


@pytest.mark.parametrize(("mean", "sd"), [(0.5, 1.2), (3, 0.6), (-2.5, 2.5)])
@pytest.mark.parametrize("fixed_count", [12, 20])
def test_fixed_items_give_the_groups_mean_and_sd(mean, sd, fixed_count):
    items = random_items(20, most_steps=2)
    scores = simulate_responses(items, 1000, mean=mean, sd=sd, seed=1)
    found = fit(items, scores, "2pl", fixed=items.only(items.names[:fixed_count]))
    errors = np.sqrt(found.covariance.diagonal()[-2:])
    assert (np.abs(found.parameters.vector[-2:] - [mean, sd]) < 3 * errors).all()
    assert errors.max() < 0.1


@settings(max_examples=6)
@given(any_model, seeds)
def test_weights_equal_replication_in_any_order_of_patterns_and_items(model, seed):
    random, items = np.random.default_rng(seed), random_items(8, model, seed=seed, most_steps=1 + seed % 3)
    scores, weights = simulate_responses(items, 500, seed=seed + 1), random.integers(0, 4, 500)
    scores[: seed % 2 * 50, 0] = NOT_PRESENTED
    order = random.permutation(8)
    shuffled = items.only([items.names[place] for place in order])
    weighted = fit(items, scores, model, weights)
    repeated = fit(shuffled, random.permutation(scores.repeat(weights, axis=0))[:, order], model)
    places = np.append(shuffled.places(items.names), [-2, -1])
    np.testing.assert_allclose(repeated.parameters.vector[places], weighted.parameters.vector, rtol=0, atol=1e-9)
    np.testing.assert_allclose(repeated.covariance[np.ix_(places, places)], weighted.covariance, atol=1e-8)


@settings(max_examples=6)
@given(st.sampled_from(["2pl", "3pl"]), st.floats(0.2, 20), st.floats(-50, 50))
def test_rescaling_the_fixed_items_rescales_the_result(model, slope, shift):
    items = random_items(8, model, most_steps=2)
    scores, fixed = simulate_responses(items, 500, seed=1), items.only(items.names[:4])
    expected = fit(items, scores, model, fixed=fixed).parameters.rescaled(slope, shift)
    found = fit(items, scores, model, fixed=fixed.rescaled(slope, shift)).parameters
    np.testing.assert_allclose(found.vector, expected.vector, rtol=1e-7, atol=1e-7)


@each_model
def test_the_result_does_not_depend_on_the_start(model):
    items = random_items(10, model, most_steps=2)
    scores = simulate_responses(items, 600, seed=1)
    found = fit(items, scores, model).parameters
    other = replace(found, items=random_items(10, model, most_steps=2, seed=9))
    np.testing.assert_allclose(fit(items, scores, model, start=other).parameters.vector, found.vector, atol=1e-9)


@pytest.mark.parametrize(("model", "examinees"), [("rasch", 25), ("2pl", 200), ("3pl", 500), ("2pl", 5000)])
def test_extreme_items_and_unused_scores_are_ordinary(model, examinees):
    items = random_items(20, model, most_steps=5)
    scores = simulate_responses(items, examinees, seed=1)
    scores[:, 0], scores[:, 5], scores[:, 6], scores[:, 10] = 1, 0, 2, np.arange(examinees) > 0
    scores[:, 1], scores[:, 4] = 2 * (scores[:, 1] > 0), 5 * (scores[:, 4] > 2)
    scores[:, 2], scores[:, 3] = np.maximum(scores[:, 2], 1), np.minimum(scores[:, 3], 2)
    found = fit(items, scores, model)
    abilities = posteriors(Responses(items.names, items.maxima, scores), found.parameters).mean(axis=0)
    implied = np.tensordot(abilities, found.parameters.items.probabilities(found.parameters.grid.points), 1)
    observed = (scores[..., None] == found.parameters.items.weights[:, None] * np.arange(6)).mean(axis=0)
    np.testing.assert_allclose(implied, observed, atol=0.025 if model == "3pl" else 0.1 / examinees)
    assert np.isfinite(found.covariance).all()
    assert np.abs(found.parameters.items.intercepts).max() < 20
    assert found.parameters.items.slopes.min() > 0


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_the_default_priors_barely_move_the_test_characteristic_curve(model):
    items = random_items(40, model)
    scores, abilities = simulate_responses(items, 3000, seed=1), np.linspace(-4, 4, 41)
    fits = [fit(items, scores, model, priors=priors).parameters.items for priors in (None, NO_PRIORS)]
    assert 0 < np.abs(np.diff([each.expected_scores(abilities).sum(axis=1) for each in fits], axis=0)).max() < 0.002


def test_the_grid_is_refined_for_items_that_measure_finely():
    items = random_items(125, "rasch")
    scores = simulate_responses(items, 1000, sd=3, seed=1)
    grids = None, normal_grid(), normal_grid(size=401)
    default, coarse, fine = (fit(items, scores, "rasch", grid=grid).parameters.vector for grid in grids)
    assert np.abs(default - fine).max() < 1e-4 < 1e-2 < np.abs(coarse - fine).max()


def test_an_ordinary_form_keeps_61_points():
    items = random_items(60)
    assert len(fit(items, simulate_responses(items, 500, seed=1), "2pl").grid.points) == 61


@each_model
def test_a_replicate_without_an_estimate_is_none(model):
    items = random_items(8, model)
    responses = Responses(items.names, items.maxima, simulate_responses(items, 500, seed=1))
    found = calibrate(responses, np.ones(500), model, "May")
    assert recalibrate(found, responses, np.zeros(500)) is None
    assert recalibrate(found, responses, 500.0 * (np.arange(500) == 0)) is None


@pytest.mark.long
@each_model
def test_a_large_sample_takes_little_memory(model):
    items = random_items(125, model)
    responses = Responses(items.names, items.maxima, simulate_responses(items, 200_000, seed=1))
    directions = np.eye(len(items.vector) + 2)[:, 125:145]
    tracemalloc.start()
    try:
        found = calibrate(responses, np.ones(200_000), model, "May")
        influences = found.influences(responses, directions)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 300e6
    last = found.influences(replace(responses, scores=responses.scores[-3:]), directions)
    np.testing.assert_allclose(influences[-3:], last, rtol=0, atol=1e-14)
    assert (np.abs(found.parameters.items.vector - items.vector) <= 5 * np.sqrt(found.covariance.diagonal()[:-2])).all()
