"""Linking constants: recovery of a known change of scale, and the cases where they are undefined."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from equichain.equating.irt.items import normal_grid
from equichain.equating.irt.linking import linking_constants
from equichain.errors import EquatingError
from tests.support.irt import random_items

LINKINGS = ["stocking-lord", "haebara", "mean-mean", "mean-sigma"]


@pytest.mark.parametrize("linking", LINKINGS)
@given(
    model=st.sampled_from(["rasch", "2pl", "3pl"]),
    count=st.integers(2, 20),
    most_steps=st.integers(1, 4),
    seed=st.integers(0, 1000),
    difficulty=st.sampled_from([-6, -3, 0, 2]),
    slope=st.floats(0.5, 2),
    shift=st.floats(-3, 3),
)
def test_a_known_change_of_scale_is_recovered(linking, model, count, most_steps, seed, difficulty, slope, shift):
    reference = random_items(count, model, seed=seed, most_steps=most_steps, difficulty=difficulty)
    slope = 1 if model == "rasch" else slope
    new = reference.rescaled(1 / slope, -shift / slope)
    found = linking_constants(linking, new, reference, normal_grid(), unit_slope=model == "rasch")
    assert_allclose(found, [slope, shift], atol=1e-8)


ITEMS = random_items(4)


@pytest.mark.parametrize(
    ("linking", "new", "message"),
    [
        ("haebara", ITEMS.only([]), "no common items"),
        ("stocking-lord", ITEMS.only(["i2"]), "'i2' is the only common item"),
        ("mean-sigma", replace(ITEMS, intercepts=ITEMS.slopes), "equally difficult"),
        ("mean-mean", replace(ITEMS, slopes=ITEMS.slopes * [1, -1, 1, 1]), "'i1' has a slope of -"),
        ("mean-mean", random_items(4, most_steps=2), "'i1' has a highest score of 2 on the new form and 1"),
        ("stocking-lord", replace(ITEMS, guessing=np.full(4, 0.99)), "no minimum"),
    ],
)
def test_undefined_constants_are_refused(linking, new, message):
    with pytest.raises(EquatingError, match=message):
        linking_constants(linking, new, ITEMS.only(new.names), normal_grid(), unit_slope=False)


@pytest.mark.parametrize("linking", LINKINGS)
def test_one_common_item_gives_a_rasch_shift(linking):
    reference = random_items(1, "rasch")
    found = linking_constants(linking, reference.rescaled(1, -0.7), reference, normal_grid(), unit_slope=True)
    assert_allclose(found, [1, 0.7])
