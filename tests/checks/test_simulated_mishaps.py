"""Planted mishaps are flagged, and sound programs are seldom held. `benchmarks.checks` gives the rates."""

import numpy as np
import pytest

import equichain
from benchmarks import checks
from equichain.program.checks.form_checks import form_checks
from equichain.simulation.programs import simulated_program


@pytest.mark.parametrize(
    ("trial", "n"), [(checks.drifting_item, 500), (checks.wrong_key, 200), (checks.swapped_file, 25)]
)
def test_a_planted_mishap_is_flagged(trial, n):
    assert sum(trial(n, seed) for seed in range(10)) >= 8


def test_a_sound_program_names_no_item():
    found = {(finding.check, finding.level) for finding in checks.exports(1000, seed=0, forms=4).findings()}
    assert found <= {("reliability", "note"), ("item position", "note")}  # each form's order is random


@pytest.mark.long
@pytest.mark.parametrize("n", [25, 200, 5000])
def test_sound_double_linked_programs_are_seldom_held(n):
    held = []
    for seed in range(100):
        program = simulated_program(10, n, seed, double=True, group_sd=0.1)
        results = equichain.evaluate(program.plan, program.data)
        checked = [form_checks(results.program, form, results.details) for form in results.forms]
        held.append(any(finding.level == "hold" for each in checked for finding in each.findings))
    assert np.mean(held) < 0.05
