"""Unsmoothed links on long forms, where few examinees have any one score."""

import numpy as np
import pytest

import equichain
from equichain.equating.methods import kernel
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import ScoreScale
from equichain.program.program import Program
from equichain.readers.plan_file import parse_plan
from tests.support.chains import groups, link, one_link, plan_of

SCALES = {"total": ScoreScale(0, 100), "V": ScoreScale(0, 10)}


def sample(name, random, n):
    ability = random.beta(8, 4, n)
    anchor = random.binomial(10, ability)
    return Sample.tally(name, SCALES, {"total": random.binomial(90, ability) + anchor, "V": anchor})


def tables(links, reps, n=200):
    """Every column of the last form's table in new samples, with a row for each."""
    forms, random = "ABC"[: len(links) + 1], np.random.default_rng(5)
    plan = parse_plan(plan_of(forms, links, top=100))
    programs = (Program(plan, {form: sample(form, random, n) for form in forms}) for _ in range(reps))
    found = [program.conversion(forms[-1]).columns for program in programs]
    return {name: np.array([table[name] for table in found]) for name in found[0]}


def over_the_truth(found, column="se"):
    return (found[column] / found["equated"].std(axis=0, ddof=1).clip(1e-9))[found["flag"] == ""]


@pytest.mark.parametrize(
    "setting",
    [
        {"method": "equipercentile", "design": "random-groups"},
        {"method": "chained-equipercentile"},
        {"method": "frequency-estimation"},
    ],
    ids=lambda setting: setting["method"],
)
def test_each_error_is_near_its_monte_carlo_truth(setting):
    found = tables([link("B", "A", **setting)], 40)
    low, high = np.quantile(over_the_truth(found), [0.1, 0.9])
    assert 0.65 < low < high < 1.5
    assert np.quantile(over_the_truth(found, "se_delta"), 0.1) < 0.55


def test_a_long_kernels_replicates_are_the_same_one_at_a_time(monkeypatch):
    data = groups("AB")
    results = one_link(data["B"], data["A"], method="chained-kernel", bandwidth=1)
    together = results.bootstrap("B", 5)
    monkeypatch.setattr(kernel, "NUMBERS_AT_ONCE", 1)
    np.testing.assert_allclose(results.bootstrap("B", 5), together, rtol=0, atol=1e-8)


def test_a_rounded_given_table_passes_a_links_error_on_evenly(tmp_path):
    """The table climbs 0.75 a point, in steps of 0 and 1."""
    rows = "".join(f"{raw},{round(0.75 * raw)}\n" for raw in range(41))
    (tmp_path / "B.csv").write_text("raw,equated\n" + rows, encoding="utf-8")
    plan, data = plan_of("ABC", [link("C", "B")]), groups("BC", n=12)
    plan["forms"]["B"]["conversion"] = str(tmp_path / "B.csv")
    table, own = equichain.evaluate(plan, data).table("C"), one_link(data["C"], data["B"]).table("B")
    np.testing.assert_allclose(table.se[10:30], 0.75 * own.se[10:30], rtol=0.25)
    assert (table.se_delta[10:30] == 0).any()


def test_one_scores_huge_error_does_not_drown_the_others():
    """A rank falls in a trough of the narrow kernel. The variance is also the plain sum of squared influences."""
    data = groups("AB", 200, seed=2)
    results = one_link(data["B"], data["A"], method="kernel", bandwidth=0.1)
    table, variance = results.table("B"), 0
    for each in results.program.fit("B -> A").influences:
        sample = results.program.samples[each.sample]
        counts = np.bincount(sample.cells(each.columns), sample.counts)[each.cells]
        variance += counts @ each.delta.moves**2
    known = table.se.notna()
    assert variance.max() > 1e9
    np.testing.assert_allclose(table.se_delta[known], np.sqrt(variance[known]), rtol=1e-5)
    assert table.se.max() < 5
