"""Unsmoothed links on long forms, where few examinees have any one score."""

import numpy as np
import pytest

from equichain.equating.samples import Sample, ScoreScale
from equichain.program.program import Program
from equichain.readers.plan import parse_plan
from tests.support.chains import link, plan_of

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
