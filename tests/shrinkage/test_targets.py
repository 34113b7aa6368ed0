"""Smaller runs of `benchmarks.small_samples`, on a seed of their own, held to the required figures."""

from dataclasses import replace

import pytest

from benchmarks import paper_bayes
from benchmarks.small_arcs import ARC, arc_coverage, arc_ratios
from benchmarks.small_cases import cases
from benchmarks.small_chains import chain_outcomes
from benchmarks.small_links import OURS, PAPER, PLAIN, coverage, squared_errors

SEED = 5


@pytest.mark.long
def test_rmse_in_the_papers_second_study():
    rmse = paper_bayes.measured(2, [OURS], (10, 25), [12], pools=16, reps=250, seed=SEED).rmse
    assert (rmse.to_numpy() < [1.80, 1.27]).all()


@pytest.mark.long
@pytest.mark.parametrize("source", ["simulated", "ADM"])
def test_one_link_beats_the_paper_and_covers(source):
    links = list(cases(source, 30, 6, SEED))
    errors = squared_errors(links, (10, 25, 200), (OURS, PAPER, PLAIN, "circle-arc"), 16, SEED)
    ratios = errors.loc[OURS] / errors
    assert (ratios.loc[PLAIN] < [0.36, 0.55, 1]).all()
    assert (ratios.loc[PAPER] < [0.80, 0.90, 1]).all()
    assert (ratios.loc["circle-arc"] < 1).all()
    assert 92 < coverage(links, (10, 25), "hierarchical", 3, SEED).loc["line"].mean() < 97


@pytest.mark.long
def test_the_shrunk_arc_is_as_good_as_the_better_of_its_two_parts():
    """These programs are too few to split by how much their forms differ."""
    links = [replace(case, tight=False) for case in cases("simulated", 18, 2, SEED)]
    assert (arc_ratios(links, (10, 200), 12, SEED) < 1.03).all(axis=None)


@pytest.mark.long
@pytest.mark.parametrize("source", ["simulated", "ADM"])
def test_the_shrunk_arc_holds_at_every_size_and_covers(source):
    links, sizes = list(cases(source, 24, 5, SEED)), (10, 25, 50, 100, 200)
    assert (arc_ratios(links, sizes, 12, SEED) < 1.03).all(axis=None)
    assert (arc_coverage(links, sizes, SEED).mean(axis=1) > 92).all()


@pytest.mark.long
def test_a_run_of_shrunk_arcs_covers():
    found = chain_outcomes([25] * 6, {"": [ARC] * 5}, 120, 1, SEED, "chained-equipercentile", method=PLAIN)
    assert found[""].coverage > 92


@pytest.mark.long
def test_an_unshrunk_chain_covers():
    assert 93.5 < chain_outcomes([25] * 3, {"": [None] * 2}, 30, 40, SEED, method=PLAIN)[""].coverage < 97


@pytest.mark.long
@pytest.mark.parametrize("one_anchor", [False, True])
def test_ten_shrunk_links_cover_under_drift_and_beat_unshrunk(one_anchor):
    shrinks = {"plain": [None] * 10, "shrunk": ["hierarchical"] * 10}
    found = chain_outcomes([25] * 11, shrinks, 150, 1, SEED, method=PLAIN, one_anchor=one_anchor, drift=0.1)
    assert found["shrunk"].coverage > 93
    assert found["shrunk"].rmse < found["plain"].rmse
