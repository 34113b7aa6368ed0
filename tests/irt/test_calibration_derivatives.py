"""A calibration's derivatives, against finite differences of a plain likelihood and against actual refits."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from equichain.equating.irt.calibration import NO_PRIORS, calibrate, posteriors, recalibrate
from equichain.equating.irt.free_parameters import FreeParameters
from equichain.equating.irt.indicators import indicators
from equichain.equating.irt.item_priors import default_priors
from equichain.equating.irt.items import Parameters, normal_grid
from equichain.equating.irt.log_posterior import LogPosterior
from equichain.equating.samples.responses import NOT_PRESENTED, Responses
from tests.support.irt import random_items, simulate_responses

# The model, the model of the fixed items, how many are fixed, and whether some items were not presented.
DESIGNS = [
    ("rasch", "rasch", 0, False),
    ("rasch", "rasch", 3, False),
    ("rasch", "rasch", 3, True),
    ("rasch", "3pl", 4, False),
    ("2pl", "2pl", 0, False),
    ("2pl", "2pl", 3, True),
    ("2pl", "2pl", 7, False),
    ("3pl", "3pl", 0, False),
    ("3pl", "3pl", 4, True),
]
each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)


@cache
def sample(design):
    model, truth, fixed_count, partial = design
    items = random_items(7, truth, most_steps=3, seed=3)
    scores = simulate_responses(items, 900, mean=0.4, sd=1.2, seed=4)
    if partial:
        scores[::3, 1], scores[::4, 5:] = NOT_PRESENTED, NOT_PRESENTED
    weights = np.random.default_rng(5).choice([0, 0.5, 1, 2.5], len(scores))
    weights[:2] = 1
    fixed = items.only(items.names[:fixed_count][::-1]) if fixed_count else None
    responses = Responses(items.names, items.maxima, scores)
    return responses, weights, fixed, calibrate(responses, weights, model, "s", fixed=fixed)


def plain_joint(responses, parameters):
    """By pattern and grid point, the product of the items' probabilities and the point's weight."""
    grid = parameters.grid
    chosen = parameters.items.probabilities(grid.points)[:, np.arange(len(responses.names)), responses.scores]
    return np.where(responses.scores == NOT_PRESENTED, 1, chosen).prod(axis=2).T * grid.weights


def slope(function, step=1e-5):
    return (function(step) - function(-step)) / (2 * step)


@each_design
def test_the_likelihood_and_posteriors_are_those_of_the_items_probabilities(design):
    responses, weights, _, found = sample(design)
    joint = plain_joint(responses, found.parameters)
    assert found.log_likelihood == pytest.approx(weights @ np.log(joint.sum(axis=1)), abs=1e-6)
    np.testing.assert_allclose(posteriors(responses, found.parameters), joint / joint.sum(axis=1)[:, None], atol=1e-12)


def test_posteriors_rest_on_the_parameters_items_alone():
    responses, _, _, found = sample(DESIGNS[-1])
    parameters = Parameters(found.parameters.items.only(["i4", "i1"]), 0.3, 2.0)
    joint = plain_joint(Responses(("i4", "i1"), parameters.items.maxima, responses.scores[:, [4, 1]]), parameters)
    np.testing.assert_allclose(posteriors(responses, parameters), joint / joint.sum(axis=1)[:, None], atol=1e-12)


@each_design
@pytest.mark.parametrize("with_priors", [False, True])
def test_the_gradient_and_information_away_from_the_mode(design, with_priors):
    responses, weights, fixed, found = sample(design)
    free = FreeParameters(responses.names, responses.maxima, design[0], fixed)
    priors = default_priors(design[0]) if with_priors else NO_PRIORS
    posterior = LogPosterior(indicators(responses, weights), free, priors, normal_grid())
    random = np.random.default_rng(0)
    point = free.of(found.parameters) * random.uniform(0.8, 1.2, free.size)
    exact = posterior(point, True)
    for direction in random.normal(size=(2, free.size)):
        value = slope(lambda step, direction=direction: posterior(point + step * direction, False).value)
        gradient = slope(lambda step, direction=direction: posterior(point + step * direction, False).gradient)
        assert exact.gradient @ direction == pytest.approx(value, abs=1e-5)
        np.testing.assert_allclose(exact.information @ direction, -gradient, atol=1e-5)


@pytest.mark.parametrize("design", [design for design in DESIGNS if design[0] != "3pl"], ids=str)
def test_the_covariance_inverts_the_plain_likelihoods_curvature(design):
    responses, weights, fixed, _ = sample(design)
    found = calibrate(responses, weights, design[0], "s", fixed=fixed, priors=NO_PRIORS)
    contrast = np.random.default_rng(1).normal(size=len(found.covariance))
    direction = found.covariance @ contrast
    values = [
        weights @ np.log(plain_joint(responses, found.parameters.with_vector(vector)).sum(axis=1))
        for vector in found.parameters.vector + np.outer([-0.01, 0, 0.01], direction)
    ]
    assert -np.diff(values, 2)[0] / 0.01**2 == pytest.approx(contrast @ direction, rel=1e-4)


@each_design
def test_an_influence_is_how_far_a_refit_moves_with_a_patterns_weight(design):
    responses, weights, fixed, found = sample(design)
    influences = found.influences(responses, np.eye(len(found.parameters.vector)))
    change = weights * np.random.default_rng(2).normal(size=len(weights))

    def refit(step):
        changed = weights + step * change
        return calibrate(responses, changed, design[0], "s", fixed=fixed, start=found.parameters).parameters.vector

    np.testing.assert_allclose(change @ influences, slope(refit, 1e-3), atol=2e-6)


@pytest.mark.parametrize("design", [design for design in DESIGNS if design[2]], ids=str)
def test_by_fixed_is_how_far_a_refit_moves_with_the_fixed_items(design):
    responses, weights, fixed, found = sample(design)
    change = np.random.default_rng(3).normal(size=len(fixed.vector)) * (fixed.vector != 0)

    def refit(step):
        moved = fixed.with_vector(fixed.vector + step * change)
        return calibrate(responses, weights, design[0], "s", fixed=moved, start=found.parameters).parameters.vector

    np.testing.assert_allclose(found.by_fixed @ change, slope(refit, 1e-4), atol=2e-5)
    np.testing.assert_array_equal(found.parameters.items.only(fixed.names).vector, fixed.vector)
    assert not found.covariance[found.parameters.items.places(fixed.names)].any()


@each_design
def test_a_replicate_is_the_calibration_for_its_weights(design):
    responses, weights, fixed, found = sample(design)
    weights = weights * np.random.default_rng(4).poisson(1, len(weights))
    fixed = fixed and replace(fixed, intercepts=fixed.intercepts + 0.1)
    expected = calibrate(responses, weights, design[0], "s", fixed=fixed).parameters
    np.testing.assert_allclose(recalibrate(found, responses, weights, fixed).vector, expected.vector, atol=1e-3)


@pytest.mark.parametrize("design", [*(each for each in DESIGNS if each[2]), ("2pl", "3pl", 7, False)], ids=str)
def test_taking_the_fixed_items_as_known_changes_no_estimate_or_covariance(design):
    responses, weights, fixed, whole = sample(design)
    found = calibrate(responses, weights, design[0], "s", fixed=fixed, known=True)
    np.testing.assert_allclose(found.parameters.vector, whole.parameters.vector, rtol=0, atol=1e-9)
    np.testing.assert_allclose(found.covariance, whole.covariance, rtol=0, atol=1e-9)
    assert not found.by_fixed.size
