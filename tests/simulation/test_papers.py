"""The published tables, from populations rebuilt out of each paper's own moments."""

import numpy as np
import pytest

from benchmarks import paper_bayes, paper_chain
from equichain.program.program import Program
from equichain.readers.plan_file import parse_plan

# The chain 3 -> 2 -> 1 that the first paper's text describes, by a separate implementation: score and se_delta.
DESCRIBED = {
    "levine": ((76.853, 84.917, 92.981, 101.045, 109.109, 117.173), (1.081, 0.774, 0.522, 0.435, 0.591, 0.867)),
    "tucker": ((74.762, 83.597, 92.431, 101.266, 110.100, 118.935), (0.861, 0.632, 0.443, 0.364, 0.455, 0.648)),
}


@pytest.mark.parametrize("method", ["levine", "tucker"])
def test_table_4(method):
    table = paper_chain.table_4(method, 1000, reps=4000 if method == "tucker" else 2000)
    here, printed = (table.xs(side, axis=1, level=1) for side in ("here", "printed"))
    assert here.score.to_numpy() == pytest.approx(printed.score, abs=0.03)
    for column in ("se_delta", "se_independent"):
        assert here[column].to_numpy() == pytest.approx(printed[column], rel=0.01)
    for column in ("se_delta", "true se"):
        assert here[column].to_numpy() == pytest.approx(printed["true se"], rel=0.04)


@pytest.mark.parametrize("method", ["levine", "tucker"])
def test_the_chain_that_the_text_describes(method):
    plan = {
        "base": "1",
        "forms": {form: {"max": 125} for form in "123"},
        "anchors": {anchor: {"max": 30, "internal": True} for anchor in ("V12", "V23")},
        "administrations": {form: {"form": form, "date": f"199{form}-01-01"} for form in "123"},
        "links": [
            {"new": new, "reference": old, "anchor": f"V{old}{new}", "method": method} for old, new in ("12", "23")
        ],
    }
    samples = paper_chain.populations()
    columns = Program(parse_plan(plan), samples).conversion("3").columns
    assert columns["equated"][paper_chain.SCORES] == pytest.approx(DESCRIBED[method][0], abs=0.03)
    se = columns["se_delta"][paper_chain.SCORES] * np.sqrt(samples["3"].n / 1000)
    assert se == pytest.approx(DESCRIBED[method][1], rel=0.01)


@pytest.mark.parametrize("study", [1, 2])
def test_the_second_papers_methods_that_need_no_priors(study):
    """The printed figures come from 500 replicates, which alone leaves them about 3% uncertain."""
    methods = ("chained-linear", "chained-mean", "chained-linear+synthetic")
    here = paper_bayes.measured(study, methods, (10, 25, 200), (), pools=1, reps=4000, seed=1)
    assert here.rmse.to_numpy() == pytest.approx(paper_bayes.printed(study).rmse[here.index], rel=0.08)
