from dataclasses import replace

import numpy as np
import pytest

import equichain
from equichain.equating.uncertainty.carrying import carried_over
from equichain.program.program import Program
from equichain.simulation.programs import simulated_program


@pytest.mark.parametrize("kept", [slice(None), slice(0, 100), slice(50, None)])
def test_a_link_keeps_its_own_errors_whoever_is_in_the_sample_now(kept):
    simulated = simulated_program(3, 150, seed=1, items=40, anchor_items=12)
    was = equichain.evaluate(simulated.plan, simulated.data).program
    now = equichain.evaluate(simulated.plan, simulated.data | {"A2": simulated.data["A2"][kept]}).program
    stored = replace(was.samples["A2"], name="stored")
    fit = carried_over(was.fit("A2 -> A1"), "A2", stored, now.samples["A2"])
    carried = Program(now.plan, {**now.samples, "stored": stored}, fits={fit.name: fit})
    for form in ("F2", "F3") if kept == slice(None) else ("F2",):
        for column in ("se", "se_delta"):
            np.testing.assert_allclose(carried.conversion(form).columns[column], was.conversion(form).columns[column])
