import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from equichain.cli.main import main
from equichain.simulation.programs import simulated_program
from tests.support.chains import link, plan_of

SCALE = {"points": [[0, 0], [60, 600]], "cuts": {"pass": 350}}


def planned(n=100, seed=2, forms=3, **design):
    """A program whose last administration has not arrived, and that administration's data."""
    simulated = simulated_program(forms, [1000] * (forms - 1) + [n], seed, items=60, anchor_items=14, **design)
    simulated.plan["scale"] = SCALE
    return simulated, simulated.data.pop(f"A{forms}")


@pytest.mark.parametrize(
    "design",
    [{}, {"double": True}, {"one_anchor": True}, {"method": "chained-equipercentile", "presmooth": {"degree": 3}}],
    ids=["single", "double", "one anchor", "curved"],
)
def test_the_forecast_is_the_error_that_the_administration_then_has(design):
    simulated, later = planned(1000, **design)
    row = equichain.forecast(equichain.evaluate(simulated.plan, simulated.data), n=1000).table.iloc[0]
    table = equichain.evaluate(simulated.plan, simulated.data | {"A3": later}).table("F3").set_index("raw")
    assert (row.se, row.scaled_se) == pytest.approx((table.se[row.raw], table.scaled_se[row.raw]), rel=0.1)
    assert table.reported[row.raw] == pytest.approx(350, abs=25)


def test_the_size_needed_for_random_groups_follows_the_textbook():
    """A mean link's variance is σ²/N + σ²/1000."""
    simulated, _ = planned(forms=2)
    simulated.plan["links"] = [{"new": "A2", "reference": "A1", "method": "mean", "design": "random-groups"}]
    results, variance = equichain.evaluate(simulated.plan, simulated.data), simulated.data["A1"].total.var()
    found = equichain.forecast(results, se=0.6)
    assert found.needed == pytest.approx(variance / (0.6**2 - variance / 1000), rel=0.06)
    assert found.floor == pytest.approx(np.sqrt(variance / 1000), rel=0.02)
    assert equichain.forecast(results, se=0.9 * found.floor, n=500).needed is None


def test_shrinkage_is_forecast_to_help_a_small_group():
    errors = []
    for shrink in ({}, {"shrink": "hierarchical"}):
        simulated, _ = planned(method="chained-linear")
        simulated.plan["links"][-1] |= shrink
        errors.append(equichain.forecast(equichain.evaluate(simulated.plan, simulated.data), n=15).table.se[0])
    assert errors[1] < 0.7 * errors[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "F1"}, "no link of its own"),
        ({"form": "F4"}, "form F3, is still waiting"),
        ({"form": "G"}, "no form 'G'"),
        ({"n": 2}, "from 5 to"),
        ({"se": 0}, "above 0"),
        ({"se": float("nan")}, "above 0"),
        ({"raw": 61}, "no raw score 61"),
    ],
)
def test_refusals(options, message):
    simulated, _ = planned(forms=4)
    del simulated.data["A3"]
    with pytest.raises(equichain.PlanError, match=message):
        equichain.forecast(equichain.evaluate(simulated.plan, simulated.data), **options)


def test_the_command(tmp_path):
    plan = planned()[0].write(tmp_path)
    done = CliRunner().invoke(main, ["forecast", "--plan", str(plan), "--n", "900", "--se", "0.01", "--format", "json"])
    (row,) = json.loads(done.stdout)
    assert (row["n"], row["at"]) == (900, "pass")
    assert "No size gives 0.01" in done.stderr


@pytest.mark.parametrize("unscored", ["v0", "A0"])
def test_a_link_with_unscored_items_is_forecast_as_it_turns_out(unscored):
    random, common = np.random.default_rng(4), [f"v{number}" for number in range(10)]
    items = {form: common + [f"{form}{number}" for number in range(30)] for form in "AB"}
    chances = 1 / (1 + np.exp(-random.normal(0, 1.2, (2, 1000, 1))))
    data = {
        form: pd.DataFrame(random.binomial(1, chances[at], (1000, 40)), columns=items[form])
        for at, form in enumerate("AB")
    }
    plan = plan_of("AB", [link("B", "A", unscored=[unscored])])
    plan["forms"] = {form: {"max": 40, "items": items[form]} for form in "AB"}
    row = equichain.forecast(equichain.evaluate(plan, {"A": data["A"]}), n=1000).table.iloc[0]
    assert row.se == pytest.approx(equichain.evaluate(plan, data).table("B").se[row.raw], rel=0.05)
