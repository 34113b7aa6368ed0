"""Item fit against R mirt, against counting every pattern, and under weights and clusters."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import equichain
from equichain.equating.irt.fit_statistics import fit_statistics, moments_given_total
from equichain.equating.irt.items import normal_grid
from equichain.schemas.calibrations import calibration_specs
from equichain.simulation.item_programs import item_program, random_items

LSAT7 = (
    *(12, 19, 1, 7, 3, 19, 3, 17, 10, 5, 3, 7, 7, 23, 8, 28),
    *(7, 39, 11, 34, 14, 51, 15, 90, 6, 25, 7, 35, 18, 136, 32, 308),
)
"""Bock and Lieberman's (1970) counts of the patterns 00000, 00001, …, 11111."""


def lsat(model):
    """Both forms are those five items, with ten times the examinees, so that no total is sparse."""
    program = item_program(2, 10, items=5, anchor_items=5, model=model)
    frame = pd.DataFrame(np.repeat(list(product((0, 1), repeat=5)), 10 * np.array(LSAT7), axis=0))
    frame.columns = program.plan["forms"]["F1"]["items"]
    return equichain.evaluate(program.plan, {"A1": frame, "A2": frame})


def statistics(results, **options):
    own = results.program.calibrations.of(calibration_specs(results.plan, results.plan.links[0])[0])
    return fit_statistics(own.group, own.calibration, **options)


@pytest.mark.parametrize(
    ("model", "expected"),
    [  # itemfit() of mirt 1.46.1 on R 4.5.3, which has no prior
        ("rasch", [55.9271, 121.8856, 85.8806, 89.8727, 48.7731]),
        ("2pl", [47.50540, 144.53453, 12.72660, 52.36482, 9.40942]),
    ],
)
def test_with_a_band_for_each_total_it_is_mirts_s_x2(model, expected):
    np.testing.assert_allclose(statistics(lsat(model), bands=10_000).statistic, expected, rtol=0.02)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["rasch", "2pl", "3pl"]), st.integers(1, 3))
def test_moments_given_the_total_are_those_of_all_the_patterns(seed, model, steps):
    items, grid = random_items(5, model, np.random.default_rng(seed), steps), normal_grid(0.3, 1.2)
    patterns = np.array(list(product(*(range(top + 1) for top in items.maxima))))
    chances = grid.weights @ items.probabilities(grid.points)[:, np.arange(5), patterns].prod(axis=-1)
    means, variances = moments_given_total(items, grid)
    for total in range(items.maxima.sum() + 1):
        own = patterns.sum(axis=1) == total
        mean = np.average(patterns[own], 0, chances[own])
        np.testing.assert_allclose(means[:, total], mean, atol=1e-12)
        np.testing.assert_allclose(
            variances[:, total], np.average((patterns[own] - mean) ** 2, 0, chances[own]), atol=1e-12
        )


def test_copies_of_examinees_in_their_own_clusters_add_no_evidence():
    program = item_program(2, 1000, seed=3, truth="rasch", items=12, anchor_items=5)
    plain = statistics(equichain.evaluate(program.plan, program.data))
    copies = {name: pd.concat([frame.assign(school=frame.index)] * 4) for name, frame in program.data.items()}
    clustered = statistics(equichain.evaluate(program.plan | {"data": {"columns": {"cluster": "school"}}}, copies))
    assert (clustered.statistic / clustered.freedom).mean() == pytest.approx(
        (plain.statistic / plain.freedom).mean(), rel=0.15
    )


def test_unequal_weights_do_not_make_a_true_model_misfit():
    program, random = item_program(2, 3000, seed=3, truth="rasch", most_steps=3), np.random.default_rng(0)
    data = {name: frame.assign(w=random.choice([1, 10], 3000, p=[0.8, 0.2])) for name, frame in program.data.items()}
    found = statistics(equichain.evaluate(program.plan | {"data": {"columns": {"weight": "w"}}}, data))
    assert found.statistic.sum() / found.freedom.sum() == pytest.approx(1, abs=0.2)


@pytest.mark.long
@pytest.mark.parametrize(("truth", "model", "least", "most"), [("2pl", "2pl", 0, 5), ("3pl", "rasch", 38, 40)])
def test_how_many_of_40_groups_are_warned_of(truth, model, least, most):
    warned = 0
    for seed in range(20):
        program = item_program(2, 1000, seed, truth=truth, model=model, most_steps=1 + seed % 3)
        warned += (equichain.evaluate(program.plan, program.data).findings("F2")["check"] == "item fit").sum()
    assert least <= warned <= most
