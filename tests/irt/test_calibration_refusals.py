"""What a calibration refuses, and the sound data near it that it must accept."""

from dataclasses import replace

import numpy as np
import pytest

from equichain.equating.irt.calibration import NO_PRIORS, calibrate
from equichain.equating.samples.responses import NOT_PRESENTED, Responses
from equichain.errors import EquatingError
from tests.support.irt import random_items, simulate_responses

ITEMS = random_items(15)
with_slopes = pytest.mark.parametrize("model", ["2pl", "3pl"])


def sample(examinees, items=ITEMS):
    return simulate_responses(items, examinees, seed=1)


def fit(scores, model, items=ITEMS, **options):
    return calibrate(Responses(items.names, items.maxima, scores), np.ones(len(scores)), model, "May", **options)


@pytest.mark.parametrize(
    ("model", "fixed", "fewest"), [("rasch", None, 25), ("2pl", None, 200), ("3pl", None, 500), ("3pl", ITEMS, 10)]
)
def test_too_few_examinees(model, fixed, fewest):
    scores = sample(fewest)
    assert np.isfinite(fit(scores, model, fixed=fixed).covariance).all()
    with pytest.raises(EquatingError, match=f"May has {fewest - 1} examinees.*at least {fewest}.*circle-arc"):
        fit(scores[1:], model, fixed=fixed)


@pytest.mark.parametrize(
    ("model", "count", "steps", "message"),
    [
        ("rasch", 1, 1, "has 1 item, .* at least 2"),
        ("2pl", 2, 1, "has 2 items, .* at least 3"),
        ("3pl", 3, 1, "has 3 items, .* at least 4"),
        ("rasch", 401, 1, "at most 400 items"),
        ("2pl", 40, 40, "820 score steps.*600 steps"),
    ],
)
def test_too_few_items_or_too_many(model, count, steps, message):
    with pytest.raises(EquatingError, match=message):
        fit(np.zeros((600, count), np.int8), model, random_items(count, most_steps=steps))


def test_fixed_parameters_with_other_steps():
    with pytest.raises(EquatingError, match="item 'i1' is scored up to 1 in May, but its fixed parameters go up to 2"):
        fit(sample(300), "2pl", fixed=random_items(2, most_steps=2))


@with_slopes
def test_a_reversed_item_is_refused_by_name_unless_it_is_a_pretest_item(model):
    scores = sample(600)
    sound = fit(scores[:, :-1], model, ITEMS.only(ITEMS.names[:-1])).parameters.items
    scores[:, -1] = 1 - scores[:, -1]
    with pytest.raises(EquatingError, match=r"in May, the slope is not positive for item 'i14':.*key.*`unscored`"):
        fit(scores, model, pretest=["i13"])
    found = fit(scores, model, pretest=["i13", "i14"])
    assert found.reversed_items == ("i14",)
    np.testing.assert_allclose(found.parameters.items.only(sound.names).vector, sound.vector, atol=0.05)


def test_a_long_reversed_item_does_not_make_the_others_seem_so():
    scores = sample(2000)
    scores[:, 0] = 28 - 2 * scores[:, 1:].sum(axis=1)
    items = replace(ITEMS, maxima=np.append(28, ITEMS.maxima[1:]))
    with pytest.raises(EquatingError, match="not positive for item 'i0':"):
        fit(scores, "2pl", items)


@with_slopes
def test_flat_items_and_chance_errors_by_able_examinees_are_accepted(model):
    scores = sample(600)
    by_total = np.argsort(scores[:, 2:].sum(axis=1), kind="stable")
    scores[by_total, 0], scores[:, 1] = np.arange(600) % 2 == 0, 1
    scores[by_total[[-40, -90]], 1] = 0
    found = fit(scores, model)
    assert found.reversed_items == ()
    assert found.parameters.items.slopes.min() > 0
    assert np.ptp(found.parameters.items.expected_scores(np.array([-1, 1]))[:, 0]) < 0.1


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
@pytest.mark.parametrize("given", [0, 10])
def test_an_item_that_few_were_given_is_refused_unless_it_is_a_pretest_item(model, given):
    scores = sample(500)
    scores[given:, 3] = NOT_PRESENTED
    with pytest.raises(EquatingError, match=r"in May, fewer than .* were given item 'i3'"):
        fit(scores, model)
    assert fit(scores, model, pretest=["i3"]).sparse_items == ("i3",)


@pytest.mark.parametrize("examinees", [64, 100, 333, 2000])
@pytest.mark.parametrize("score", [0, 1])
def test_a_fit_that_does_not_converge_names_the_item(examinees, score):
    scores = sample(examinees)
    scores[:, 7] = score
    with pytest.raises(EquatingError, match=r"calibration of May did not converge.*item 'i7' still move"):
        fit(scores, "rasch", priors=NO_PRIORS)


@pytest.mark.parametrize(("model", "fixed"), [("rasch", None), ("2pl", None), ("3pl", None), ("2pl", ITEMS)])
def test_everyone_has_the_same_responses(model, fixed):
    with pytest.raises(EquatingError, match="everyone in May has the same responses"):
        fit(sample(1).repeat(500, axis=0), model, fixed=fixed)


@pytest.mark.parametrize("fixed", [None, ITEMS])
def test_totals_that_vary_less_than_chance(fixed):
    scores = np.random.default_rng(0).permuted(np.tile(np.arange(15, dtype=np.int8) % 2, (100, 1)), axis=1)
    with pytest.raises(EquatingError, match=r"scores in May.* vary no more than chance"):
        fit(scores, "rasch", fixed=fixed)


def test_fixed_items_that_run_against_the_rest_set_no_scale():
    scores = sample(500)
    scores[:, :3] = 1 - scores[:, :3]
    with pytest.raises(EquatingError, match=r"scores in May on the fixed items vary no more than chance.*key"):
        fit(scores, "2pl", fixed=ITEMS.only(ITEMS.names[:3]))


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_items_that_are_copies_of_each_other(model):
    with pytest.raises(EquatingError, match=r"in May, items 'i0', 'i1'.* and 5 more sorted .* almost perfectly"):
        fit(sample(300)[:, :1].repeat(15, axis=1), model)
