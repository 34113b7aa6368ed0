import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from benchmarks.small_cases import cases
from benchmarks.small_links import link_plan
from equichain.cli.main import main
from equichain.equating.samples.groups import Group
from equichain.planning.conditions import Condition, Replicates, StudiedLink
from equichain.program.plan_tables import Tables
from equichain.program.program import Program
from equichain.simulation.programs import simulated_program

SIMULATED = simulated_program(5, [1500, 1500, 1500, 1500, 30], 4, items=50, anchor_items=15)


@pytest.fixture(scope="module")
def results():
    return equichain.evaluate(SIMULATED.plan, SIMULATED.data)


@pytest.mark.parametrize(
    ("method", "shrink"),
    [
        *(("chained-linear", shrink) for shrink in ("hierarchical", "bayes-synthetic", "pointwise", "synthetic")),
        *(("circle-arc", shrink) for shrink in ("hierarchical", "bayes-synthetic")),
    ],
)
def test_a_replicate_is_what_a_plan_would_give_for_that_sample(method, shrink):
    case = next(cases("simulated", 1, 1, seed=7))
    samples = case.pair.new, case.pair.reference
    groups = [Group.of([sample], anchor="V") for sample in samples]
    subject = StudiedLink("s", *groups, True, case.pair.truth, tuple(case.priors))
    condition = Condition(subject, 15, 200, (f"{method}+{shrink}",), (12,), 3, 0)
    replicates = Replicates(condition, 3, np.random.default_rng(0))
    ((_, tables),) = replicates.tables()
    drawn = {}
    for sample, group, counts in zip(samples, groups, replicates.counts, strict=True):
        whole = replace(sample, patterns={"total": group.total, "V": group.anchor}, counts=counts[2].astype(int))
        drawn[sample.name] = whole.where(counts[2] > 0)
    program = Program(link_plan(case, shrink, method), drawn, Tables(collateral=tuple(case.priors)))
    assert tables[2] == pytest.approx(program.estimate("X").curve.table, abs=1e-6)


def test_errors_agree_with_the_delta_method_and_the_identity_is_all_bias(results):
    methods = ["tucker", "identity"]
    found = equichain.study(results, "F2", n=1500, reference_n=1500, methods=methods, criterion="tucker", reps=2000)
    tucker, identity = (found.by_score[found.by_score.method == method] for method in methods)
    table = results.table("F2")
    assert tucker.se.to_numpy() == pytest.approx(table.se_delta, rel=0.06)
    assert identity.bias.to_numpy() == pytest.approx(table.raw - table.equated)
    assert identity.se.max() < 1e-6
    weighted = np.sqrt(((table.raw - table.equated) ** 2)[SIMULATED.data["A2"].total].mean())
    assert found.summary.set_index("method").rmse["identity"] == pytest.approx(weighted)


def test_conditions_can_run_anywhere_in_any_order(results):
    def backwards(function, conditions):
        return [function(pickle.loads(pickle.dumps(each))) for each in reversed(conditions)][::-1]

    first, second = (equichain.study(results, n=[10, 40], reps=20, mapper=each) for each in (map, backwards))
    pd.testing.assert_frame_equal(first.by_score, second.by_score)
    assert set(first.summary.priors) == {0, 3}
    assert first.by_link.link.unique().tolist() == ["A2 -> A1", "A3 -> A2", "A4 -> A3"]


def test_a_method_that_often_fails_is_not_recommended(results):
    found = equichain.study(results, "F2", n=5, methods=["levine", "identity", "chained-equipercentile"], reps=100)
    assert found.summary.set_index("method").failed["levine"] > 0.01
    assert "levine" not in found.recommended[["method", "next_method"]].to_numpy()


def test_random_groups():
    plan = SIMULATED.plan | {
        "links": [
            {"new": f"A{k}", "reference": "A1", "method": "linear", "design": "random-groups"} for k in range(2, 6)
        ]
    }
    summary = equichain.study(equichain.evaluate(plan, SIMULATED.data), n=20, reps=100).summary.set_index("method")
    assert summary.rmse["linear+hierarchical"] < summary.rmse["mean"] < summary.rmse["linear"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forms": "F5"}, "F5 has no link between two groups of 400"),
        ({"forms": "F9"}, "no form 'F9'"),
        ({"methods": "tuker"}, "Did you mean 'tucker'"),
        ({"methods": "tucker+hierachical"}, "Did you mean 'hierarchical'"),
        ({"methods": "circle-arc+pointwise"}, "only mean and linear"),
        ({"criterion": "linear"}, "cannot have criterion"),
        ({"n": 3}, "from 5 to"),
        ({"n": 12.5}, "whole number"),
        ({"reps": 10**7}, "reps must be"),
        ({"priors": -1}, "priors must be"),
    ],
)
def test_refusals(results, options, message):
    with pytest.raises(equichain.PlanError, match=message):
        equichain.study(results, **options)


def test_the_command_advises_at_the_users_size_and_draws(tmp_path):
    arguments = ["study", "F2", "--plan", str(SIMULATED.write(tmp_path)), "--reps", "20", "--n", "10", "--n", "30"]
    done = CliRunner().invoke(main, [*arguments, "--format", "csv", "--figures", str(tmp_path / "plots")])
    best = pd.read_csv(io.StringIO(done.stdout)).query("n == 30").nsmallest(1, "rmse").method.item()
    assert f'With 30 examinees, use method = "{best.partition("+")[0]}"' in done.stderr
    assert sorted(path.name for path in (tmp_path / "plots").iterdir()) == ["bias-and-se.png", "rmse-by-score-1.png"]
