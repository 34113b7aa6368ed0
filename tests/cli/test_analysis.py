"""`compare`, `drift` and `bootstrap`, before and after a run."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from equichain.cli.main import main
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from tests.support.public_data import expected, write_case


def call(plan, *arguments):
    return CliRunner().invoke(main, [*arguments, "--plan", str(plan)], catch_exceptions=False)


@pytest.mark.parametrize("stored", [False, True])
def test_drift_and_bootstrap(tmp_path, stored):
    plan = write_case("pisa-double-link", tmp_path)
    if stored:
        run_steps(open_project(plan))
    drift = call(plan, "drift", "B5", "--format", "csv")
    assert ("not up to date" in drift.stderr) is not stored
    want = expected("pisa-double-link", "expected-drift")
    np.testing.assert_allclose(pd.read_csv(io.StringIO(drift.stdout)), want, rtol=0.005)
    boot = call(plan, "bootstrap", "B5", "--reps", "2000", "--seed", "4", "--format", "json")
    assert "2,000 replicates with seed 4, of which 0 failed" in boot.stderr
    se = [row["se"] for row in json.loads(boot.stdout)]
    np.testing.assert_allclose(se, expected("pisa-double-link").query("form == 'B5'").se_delta, rtol=0.05)
    np.testing.assert_allclose(se, equichain.evaluate(plan).bootstrap("B5", reps=2000, seed=4).se)


def test_compare(tmp_path):
    plan = write_case("kb-anchor", tmp_path)
    got = pd.read_csv(io.StringIO(call(plan, "compare", "X", "--format", "csv").stdout)).set_index("method")
    want = expected("kb-anchor").query("options.isna()").set_index("method").equated
    for method in ("levine", "chained-linear", "circle-arc"):
        np.testing.assert_allclose(got.difference[method], want[method].to_numpy() - want["tucker"], atol=1e-8)
    assert "sampling errors only" in call(plan, "compare", "X", "--method", "levine").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "X", "--method", "levin"], "Did you mean 'levine'?"),
        (["compare", "Y"], "has no link of its own"),
        (["drift", "X"], "Add a second link"),
        (["bootstrap", "x"], "Did you mean 'X'?"),
        (["bootstrap", "X", "--reps", "1"], "reps must be from 2"),
    ],
)
def test_refusals(tmp_path, arguments, message):
    result = call(write_case("kb-anchor", tmp_path), *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
