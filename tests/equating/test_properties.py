"""What must hold for any data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import equichain
from equichain.equating.samples.patterns import cell_positions
from equichain.program.fitting import legs
from tests.support.chains import SETTINGS, group, one_link, setting_name

seeds = st.integers(0, 10**6)
methods = st.sampled_from(SETTINGS)
SYMMETRIC = [each for each in SETTINGS if each["method"] not in ("circle-arc", "chained-linear-mean")]


def pair(seed, n):
    random = np.random.default_rng(seed)
    return group(random, n, *random.normal(0, 0.3, 2)), group(random, n + 7)


@pytest.mark.parametrize("setting", SYMMETRIC, ids=setting_name)
@settings(max_examples=3)
@given(seeds)
def test_a_link_and_its_reverse_are_inverse(setting, seed):
    new, old = pair(seed, 3000)
    forward, back = one_link(new, old, **setting).program, one_link(old, new, **setting).program
    x, there = np.arange(10, 31), forward.estimate("B").curve
    if there.straight:
        np.testing.assert_allclose(back.estimate("B").curve.at(there.at(x)), x, atol=1e-9)
    else:  # between its rows a table only approximates the function, so evaluate the function itself
        (reverse,) = legs(back.plan, back.plan.links[0], back.samples)
        reverse = replace(reverse, setting=replace(reverse.setting, x=there.at(x)[None]))
        np.testing.assert_allclose(reverse.curve.values, x, atol=1e-5)


@given(methods, seeds, st.integers(150, 600))
def test_a_form_equated_to_itself_is_the_identity_where_people_scored(setting, seed, n):
    frame, _ = pair(seed, n)
    table = one_link(frame, frame, **setting).table("B").set_index("raw")
    earned = np.unique(frame.total)
    np.testing.assert_allclose(table.equated[earned], earned, atol=1e-6)


@given(methods, seeds)
def test_row_order_and_counting_change_nothing(setting, seed):
    new, old = pair(seed, 250)
    shuffled, counted = new.sample(frac=1, random_state=seed), old.value_counts().reset_index()
    pd.testing.assert_frame_equal(
        one_link(shuffled, counted, **setting).table("B"), one_link(new, old, **setting).table("B"), check_exact=True
    )


@settings(max_examples=150)
@given(methods, seeds, st.integers(1, 40))
def test_tiny_samples_give_a_rising_table_or_a_refusal(setting, seed, n):
    try:
        table = one_link(*pair(seed, n), **setting).table("B")
    except equichain.EquatingError as error:
        assert "Link B -> A" in str(error)
        reject()
    assert np.isfinite(table.equated).all()
    assert table.equated.is_monotonic_increasing
    assert np.isfinite(table[table.flag == ""].drop(columns=["flag", "se_anchor"])).all(axis=None)


@given(methods, seeds, st.sampled_from([0.5, 0.25, 2.0]), st.integers(-30, 30))
def test_half_point_and_negative_scales_only_relabel_the_scores(setting, seed, step, low):
    frames = [frame.rename(columns={"V": "anchor"}) for frame in pair(seed, 250)]
    options = {key: value for key, value in setting.items() if key != "anchor"} | {"internal": False}
    plain = equichain.equate(*frames, scale=40, anchor_scale=10, **options).table()
    moved = equichain.equate(
        *(frame * step + low for frame in frames),
        scale=(low, low + 40 * step, step),
        anchor_scale=(low, low + 10 * step, step),
        **options,
    ).table()
    np.testing.assert_allclose(moved.equated, plain.equated * step + low, atol=1e-5)
    np.testing.assert_allclose(moved.se, plain.se * step, atol=1e-5)


@pytest.mark.parametrize("shape", [(7,), (5, 1, 2), (3, 4, 6, 2)])
def test_cell_positions_are_those_that_numpy_gives(shape):
    cells = np.arange(np.prod(shape))
    np.testing.assert_array_equal(cell_positions(cells, shape), np.unravel_index(cells, shape))
