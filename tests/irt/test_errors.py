"""IRT links' errors against Monte Carlo truth, and the common items' term along a chain."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import equichain
from benchmarks.irt_errors import STUDIES, chain_plan, draw_sample, drifting_forms, irt, monte_carlo
from equichain.program.program import Program
from tests.support.irt import random_items, simulate_responses

RASCH = irt("rasch", "stocking-lord")["stocking-lord"][0]


@pytest.mark.long
@pytest.mark.parametrize("name", STUDIES["models"])
def test_the_mean_error_of_a_chain_is_within_5_percent_of_the_truth(name):
    """With these replicates the ratio is known to 2% for the 3PL, and to 1% for the other models."""
    study = replace(STUDIES["models"][name], settings=dict(list(STUDIES["models"][name].settings.items())[:1]))
    reps = 90 if name.startswith("3PL") else 30
    (errors,) = monte_carlo(study, reps, seed=2029).values()
    assert len(errors.rows) == reps
    assert errors.ratios()[0, errors.central].mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("perfect", ["A", "B"])
def test_an_item_that_one_group_all_get_right_adds_the_error_of_the_points_that_it_moves(perfect):
    """Its displacement is boundless. The classical term, which reads items' means, has the size that is expected."""
    items, forms = random_items(40, "rasch", difficulty=-0.5), {"A": slice(30), "B": slice(10, 40)}
    data = {
        form: pd.DataFrame(simulate_responses(items, 2000, seed=seed), columns=items.names).iloc[:, columns]
        for seed, (form, columns) in enumerate(forms.items())
    }
    data[perfect] = data[perfect].assign(i20=1)
    plan = {
        "base": "A",
        "forms": {form: {"items": list(frame)} for form, frame in data.items()},
        "anchors": {"V": {"max": 20, "internal": True}},
        "administrations": {"A": {"form": "A", "date": "2025-01-01"}, "B": {"form": "B", "date": "2025-02-01"}},
    }
    found, classical = (
        equichain.evaluate(plan | {"links": [{"new": "B", "reference": "A", "anchor": "V"} | keys]}, data).table("B")
        for keys in (RASCH, {"method": "levine-true-score"})
    )
    assert found["se_anchor"][18] == pytest.approx(classical["se_anchor"][18], rel=0.25)


@pytest.mark.parametrize("first", [RASCH, RASCH | {"linking": "fixed-anchor"}, {"method": "levine-true-score"}])
def test_drift_in_the_middle_group_cancels_when_one_anchor_runs_through_the_chain(first):
    random = np.random.default_rng(0)
    forms, common = drifting_forms("rasch", ["V", "V"], 0, random)
    forms[1].intercepts[:12] += np.resize([0.4, -0.4], 12)
    samples = {
        f"g{k}": draw_sample(f"g{k}", form, common, random.normal(0, 1, 2000), random) for k, form in enumerate(forms)
    }
    program = Program(chain_plan(forms, ["V", "V"], common, [first, RASCH]), samples)
    middle, last = (program.conversion(form).columns["se_anchor"][22] for form in ("F1", "F2"))
    # Twelve items that drift by 0.4 shift ability by 0.4 / √11, and near the middle a logit is about 8 points.
    assert middle == pytest.approx(8 * 0.4 / np.sqrt(11), rel=0.25)
    assert last < middle / 4
