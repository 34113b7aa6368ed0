"""Calibrations of public data against R mirt 1.46.1. The cases lie beside the repository, with notes on each."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from equichain.equating.irt.calibration import NO_PRIORS, ItemPriors, calibrate
from equichain.equating.irt.items import normal_grid
from equichain.equating.samples.responses import Responses
from examples.pisa.prepare import responses as pisa_responses
from tests.support.reference_cases import CASES, needs_cases

MODELS = {"rasch": "rasch", "pcm": "rasch", "2pl": "2pl", "gpcm": "2pl"}

pytestmark = needs_cases


def from_frame(frame):
    return Responses(tuple(frame), frame.max().to_numpy(), frame.to_numpy(np.int8))


@cache
def booklet(name, partial_credit):
    frame = pisa_responses(int(name[1:]), "r").dropna().astype(int)
    return from_frame(frame if partial_credit else frame.loc[:, frame.max() == 1])


def fit(model, name, fixed=None):
    responses = booklet(name, model.endswith("pcm"))
    grid = normal_grid(size=121, reach=10 if MODELS[model] == "rasch" else 6)
    weights = np.ones(len(responses.scores))
    return calibrate(responses, weights, MODELS[model], name, fixed=fixed, priors=NO_PRIORS, grid=grid)


def test_pisa_parameters_errors_and_likelihoods_are_mirts():
    fits = pd.read_csv(CASES / "pisa-irt/fits.csv").set_index(["model", "booklet"])
    steps = calibrations = 0
    for key, rows in pd.read_csv(CASES / "pisa-irt/items.csv").groupby(["model", "booklet"]):
        found, names = fit(*key), list(rows.item.unique())
        items = found.parameters.items.only(names)
        # mirt's d is the sum of an item's intercepts up to the step.
        to_d = np.tril(items.item_of_step[:, None] == items.item_of_step)
        slopes, intercepts, _ = np.split(found.parameters.items.places(names), [len(names), -len(names)])
        covariance = to_d @ found.covariance[np.ix_(intercepts, intercepts)] @ to_d.T
        np.testing.assert_allclose(items.slopes[items.item_of_step], rows.a, rtol=0, atol=1e-5)
        np.testing.assert_allclose(to_d @ items.intercepts, rows.d, rtol=0, atol=1e-5)
        np.testing.assert_allclose(np.sqrt(covariance.diagonal()), rows.se_d, rtol=1e-4)
        se_a = np.sqrt(found.covariance.diagonal()[slopes])[items.item_of_step]
        np.testing.assert_allclose(se_a, rows.se_a.fillna(0), rtol=1e-4)
        assert (found.parameters.sd, found.log_likelihood) == pytest.approx((fits.sd[key], fits.loglik[key]), abs=1e-5)
        steps, calibrations = steps + len(rows), calibrations + 1
    assert (steps, calibrations) == (528, 16)


def test_pisa_fixed_anchor_calibrations_are_mirts():
    compared = 0
    for model, rows in pd.read_csv(CASES / "pisa-irt/fixed-anchors.csv").groupby("model"):
        anchors = fit(model, "B7").parameters.items.only(rows.item[rows.fixed].unique())
        found = fit(model, "B8", anchors).parameters
        values = [*found.items.only(rows.item[:-2].unique()).difficulties, found.mean, found.sd]
        np.testing.assert_allclose(values, rows.value, rtol=0, atol=2e-4)
        compared += len(values)
    assert compared == 62


def test_kolen_and_brennans_3pl_calibrations_are_mirts():
    priors, compared = ItemPriors(slope_lognormal=(0.2, 0.5), guessing_logit=(-1.4, 0.5)), 0
    for form, rows in pd.read_csv(CASES / "kb-3pl/calibration-mirt.csv").groupby("form"):
        responses = from_frame(pd.read_csv(CASES / f"kb-3pl/responses-{form.lower()}.csv"))
        found = calibrate(responses, np.ones(len(responses.scores)), "3pl", form, priors=priors)
        vector = found.parameters.items.only(rows.item).vector
        np.testing.assert_allclose(vector, np.concatenate([rows.slope, rows.intercept, rows.c]), rtol=0, atol=2e-3)
        compared += len(vector)
    assert compared == 216


@pytest.mark.parametrize("name", ["B7", "B8", "B13", "B5"])
@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_the_defaults_accept_pisas_booklets(model, name):
    responses = booklet(name, True)
    found = calibrate(responses, np.ones(len(responses.scores)), model, name)
    best = pd.read_csv(CASES / "pisa-irt/fits.csv").set_index(["model", "booklet"]).loglik
    assert found.log_likelihood == pytest.approx(best["pcm" if model == "rasch" else "gpcm", name], abs=0.05)
