"""The shortcuts behind a link's errors give what the long way gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy.stats import t

import equichain
from equichain.equating.sparse_rows import added, product, times
from equichain.equating.uncertainty.student_t import t_quantile
from equichain.errors import EquatingError
from equichain.program.fitting import legs

DESIGNS = {
    "random groups": ("equipercentile", ["total"], {}),
    "anchor": ("chained-equipercentile", ["total", "anchor"], {"anchor_scale": 12, "internal": False}),
    "counterbalanced": ("equipercentile", ["new", "reference"], {"design": "counterbalanced", "weight": 0.3}),
    "line": ("linear", ["total"], {}),
    "arc": ("circle-arc", ["total", "anchor"], {"anchor_scale": 12, "internal": False}),
}


@pytest.mark.parametrize("design", DESIGNS)
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([6, 12, 40]))
def test_a_few_steps_give_the_derivatives_of_a_step_in_every_feature(design, seed, n):
    """Groups of one small size have unearned scores, and ranks that tie."""
    (method, columns, options), random = DESIGNS[design], np.random.default_rng(seed)
    groups = [
        pd.DataFrame(random.binomial(12, random.beta(3, 3, (n, 1)), (n, len(columns))), columns=columns) for _ in "xy"
    ]
    try:
        program = equichain.equate(*groups, method, scale=12, **options).results.program
    except EquatingError:
        reject()
    (estimator,) = legs(program.plan, program.plan.links[0], program.samples)
    new, reference = estimator.new, estimator.reference
    in_full = (
        new.derivatives(lambda view: estimator.convert(view, reference.observed), 100),
        reference.derivatives(lambda view: estimator.convert(new.observed, view), 100),
    )
    for quick, slow in zip(estimator.derivatives(), in_full, strict=True):
        got, expected = times(*quick), times(*slow)
        np.testing.assert_allclose(got - got[0], expected - expected[0], atol=1e-9, rtol=1e-9)


@given(st.lists(st.floats(1, 1e9), min_size=1), st.sampled_from([0, 499]))
def test_the_multiple_for_an_interval_is_students(freedom, more):
    freedom = np.array(freedom) + more
    np.testing.assert_allclose(t_quantile(freedom), t.ppf(0.975, freedom), rtol=1e-13)


@given(st.integers(0, 10**6), st.sampled_from([2, 20]))
def test_a_diagonal_stands_for_its_matrix(seed, size):
    matrix = np.random.default_rng(seed).normal(size=(size, size))
    forms = [(matrix, matrix), (matrix[0], np.diag(matrix[0])), (np.ones(size), np.eye(size))]
    for one, one_whole in forms:
        for other, other_whole in forms:
            for got, expected in (
                (product(one, other), one_whole @ other_whole),
                (added(one, other), one_whole + other_whole),
            ):
                np.testing.assert_allclose(np.diag(got) if got.ndim == 1 else got, expected, atol=1e-12)


def test_an_equivalent_on_an_edge_has_the_error_that_release_0_1_0_published():
    """At raw 13 the anchor's equivalent is exactly between two scores, and the other slope would give 0.931."""
    random = np.random.default_rng(880)
    n, top = int(random.choice([30, 50, 77, 100, 120, 250])), int(random.choice([8, 12, 20]))

    def group():
        anchor = random.binomial(top, chance := random.beta(4, 3, n))
        return pd.DataFrame({"total": anchor + random.binomial(24, chance), "anchor": anchor})

    table = equichain.equate(group(), group(), "chained-equipercentile", scale=24 + top, anchor_scale=top).table()
    assert table.se_delta[13] == pytest.approx(0.804, abs=5e-4)
