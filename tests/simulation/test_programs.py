import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import equichain
from equichain.simulation.demo import write_demo
from equichain.simulation.populations import ABILITIES, Population, SimulatedItems
from equichain.simulation.programs import simulated_program


def test_the_score_distribution_is_the_sum_over_response_patterns():
    items = SimulatedItems.draw(4, np.random.default_rng(1))
    p = items.c + (1 - items.c) * stats.logistic.cdf(1.7 * items.a * (ABILITIES[20] - items.b))
    expected = np.zeros(5)
    for pattern in itertools.product([0, 1], repeat=4):
        expected[sum(pattern)] += np.where(pattern, p, 1 - p).prod()
    assert items.scores[20] == pytest.approx(expected)


def test_draws_follow_the_exact_distribution():
    random = np.random.default_rng(2)
    population = Population.normal({"V": SimulatedItems.draw(2, random), "own": SimulatedItems.draw(3, random)}, 0.3)
    exact, drawn = population.exact("e", ["V"]), population.sample("d", 50_000, ["V"], random)
    assert stats.chisquare(drawn.counts, exact.counts / exact.n * drawn.n).pvalue > 0.01


def test_a_written_program_gives_what_it_gives_in_memory(tmp_path):
    simulated = simulated_program(4, 300, double=True)
    tables = (
        equichain.evaluate(*each).table("F4")
        for each in ([simulated.write(tmp_path)], [simulated.plan, simulated.data])
    )
    pd.testing.assert_frame_equal(*tables)


def test_the_demo_is_seeded_varied_and_not_held(tmp_path):
    first, second = (write_demo(tmp_path / name) for name in "ab")
    assert (first.parent / "data/2026-01.csv").read_bytes() == (second.parent / "data/2026-01.csv").read_bytes()
    results = equichain.evaluate(first)
    assert {link.shrink for link in results.plan.links} == {None, "hierarchical", "pointwise"}
    assert results.drift("J").attrs["p_value"] > 0.05
    assert "hold" not in {level for form in results.forms for level in results.findings(form).level}


def test_the_demo_never_overwrites(tmp_path):
    plan = write_demo(tmp_path / "demo")
    plan.write_text(edited := plan.read_text(encoding="utf-8") + "# mine\n", encoding="utf-8")
    assert write_demo(plan.parent).read_text(encoding="utf-8") == edited
    (tmp_path / "equating.toml").write_text("mine")
    for folder in (tmp_path, tmp_path / "equating.toml" / "inside"):
        with pytest.raises(equichain.PlanError, match="Name a"):
            write_demo(folder)
    assert (tmp_path / "equating.toml").read_text() == "mine"
