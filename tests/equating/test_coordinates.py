"""A sample's sources stay independent, however many links have used it."""

import numpy as np
import pytest

import equichain
from equichain.program.comparison import compare
from equichain.program.program import Program
from tests.support.chains import SMOOTH, groups, link, plan_of


@pytest.mark.parametrize("seed", range(4))
def test_errors_do_not_depend_on_which_other_methods_were_tried_first(seed):
    plan = plan_of("ABC", [link("B", "A", "kernel"), link("C", "B", "kernel", **SMOOTH)])
    alone = equichain.evaluate(plan, groups("ABC", n=300, seed=seed)).program
    after = Program(alone.plan, alone.samples)
    compare(after, "B")
    expected, found = (program.conversion("C").columns["se_delta"] for program in (alone, after))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
