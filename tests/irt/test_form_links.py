"""A link's derivatives against central differences, and the rules that any link follows."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from equichain.equating.irt.displacement import displacement
from equichain.equating.irt.form_links import FormLink
from equichain.equating.irt.items import Parameters
from equichain.equating.irt.linking import Linking
from tests.support.irt import random_items


def calibrations(model, most_steps, external, *, unique=6, common=4, seed=0):
    """Two forms' parameters with estimation error, each on its own scale, and a link between them."""
    pool = random_items(2 * unique + common, model, seed=seed, most_steps=most_steps)
    random = np.random.default_rng(seed)
    own, anchor, other = pool.names[:unique], pool.names[unique:-unique], pool.names[-unique:-1]

    def estimated(names, mean, sd):
        items = pool.only(random.permutation(names).tolist())
        slopes = items.slopes * random.lognormal(0, 0.1 * (model != "rasch"), len(names))
        intercepts = items.intercepts + random.normal(0, 0.15, len(items.intercepts))
        guessing = items.guessing * random.lognormal(0, 0.1, len(names))
        return Parameters(replace(items, slopes=slopes, intercepts=intercepts, guessing=guessing), mean, sd)

    new = estimated(own + anchor, 0.4, 1.2).rescaled(1 if model == "rasch" else 0.8, -0.3)
    counted = () if external else anchor
    link = FormLink(False, "stocking-lord", model == "rasch", anchor, own + counted, counted + other, 0.3)
    return link, new, estimated(anchor + other, -0.1, 0.9)


def results(link, new, reference):
    constants = link.constants(new, reference)
    linked = new.rescaled(*constants)
    shifts = displacement(linked.items.only(link.common), reference.items.only(link.common), linked.grid)
    return np.concatenate([constants, link.table(new, reference), shifts])


def check_derivatives(link, new, reference, directions):
    found = link.derivatives(new, reference)
    values = np.concatenate([found.constants, found.table, found.displacement])
    assert_allclose(values, results(link, new, reference), atol=1e-10)
    derivatives = np.block(
        [
            [found.constants_by_new, found.table_by_new, found.displacement_by_new],
            [found.constants_by_reference, found.table_by_reference, found.displacement_by_reference],
        ]
    )

    def moved(step):
        x, y = np.split(step, [len(new.vector)])
        return results(link, new.with_vector(new.vector + x), reference.with_vector(reference.vector + y))

    # A guessing parameter of 0 cannot move down, so those are left where they are.
    movable = np.concatenate([new.vector, reference.vector]) != 0
    for direction in directions(len(movable)) * movable:
        expected = (moved(1e-6 * direction) - moved(-1e-6 * direction)) / 2e-6
        assert_allclose(direction @ derivatives, expected, rtol=1e-6, atol=1e-6)

    linked, as_it_is = new.rescaled(*found.constants), replace(link, linking="fixed-anchor")
    up, down = (as_it_is.table(linked.rescaled(1, step), reference) for step in (1e-6, -1e-6))
    assert_allclose(found.table_by_shift, (up - down) / 2e-6, rtol=1e-6, atol=1e-6)


def two_at_random(size):
    return np.random.default_rng(0).normal(size=(2, size))


@pytest.mark.parametrize("directions", [two_at_random, pytest.param(np.eye, marks=pytest.mark.long)])
@pytest.mark.parametrize(("most_steps", "external"), [(1, False), (3, True)])
@pytest.mark.parametrize("observed", [False, True])
@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
@pytest.mark.parametrize("linking", get_args(Linking))
def test_derivatives_match_central_differences(linking, model, observed, most_steps, external, directions):
    link, new, reference = calibrations(model, most_steps, external)
    check_derivatives(replace(link, linking=linking, observed=observed), new, reference, directions)


@pytest.mark.parametrize("observed", [False, True])
@pytest.mark.parametrize("linking", ["stocking-lord", "haebara"])
def test_derivatives_with_weighted_items(linking, observed):
    link, *sides = calibrations("3pl", 2, external=False)
    new, reference = (
        replace(side, items=side.items.weighted(np.array([1 + int(name[1:]) % 3 for name in side.items.names])))
        for side in sides
    )
    check_derivatives(replace(link, linking=linking, observed=observed), new, reference, two_at_random)


@given(
    linking=st.sampled_from(["stocking-lord", "haebara", "mean-mean", "mean-sigma"]),
    model=st.sampled_from(["rasch", "2pl", "3pl"]),
    observed=st.booleans(),
    seed=st.integers(0, 1000),
    slope=st.floats(0.5, 2),
    shift=st.floats(-2, 2),
)
def test_the_new_calibrations_scale_does_not_matter(linking, model, observed, seed, slope, shift):
    link, new, reference = calibrations(model, 2, False, seed=seed)
    link = replace(link, linking=linking, observed=observed)
    moved = new.rescaled(1 if link.unit_slope else slope, shift)
    assert_allclose(results(link, moved, reference)[2:], results(link, new, reference)[2:], atol=1e-8)


@pytest.mark.parametrize("observed", [False, True])
def test_forms_on_one_scale_need_no_common_items(observed):
    link, new, reference = calibrations("3pl", 2, True)
    check_derivatives(
        replace(link, linking="fixed-anchor", common=(), observed=observed), new, reference, two_at_random
    )
