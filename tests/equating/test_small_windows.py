"""The errors of a link whose groups are pooled from many small windows."""

import numpy as np
import pandas as pd
import pytest

import equichain


def evaluated(frames, size, method):
    """Each form's examinees, cut into windows of a size."""
    data = {f"{form}{k}": frames[form][k : k + size] for form in "AB" for k in range(0, len(frames[form]), size)}
    sides = {form: [name for name in data if name[0] == form] for form in "AB"}
    plan = {
        "base": "A",
        "forms": {form: {"max": 40} for form in "AB"},
        "anchors": {"V": {"max": 15, "internal": True}},
        "administrations": {name: {"form": name[0], "date": "2025-01-01"} for name in data},
        "links": [{"name": "link", "new": sides["B"], "reference": sides["A"], "anchor": "V", "method": method}],
    }
    return equichain.evaluate(plan, data).table("B")


@pytest.mark.parametrize("size", [1, 2, 5, 20])
def test_cutting_one_population_into_windows_leaves_the_error_as_it_was(size):
    random, frames = np.random.default_rng(0), {}
    for form in "AB":
        ability = random.beta(6, 4, 300)
        anchor = random.binomial(15, ability)
        frames[form] = pd.DataFrame({"total": anchor + random.binomial(25, ability), "V": anchor})
    whole, pooled = (evaluated(frames, each, "tucker") for each in (300, size))
    np.testing.assert_allclose(pooled.equated, whole.equated)
    # Windows of two estimate the variance with half the degrees of freedom.
    np.testing.assert_allclose(pooled.se[20:30], whole.se[20:30], rtol=0.06)
