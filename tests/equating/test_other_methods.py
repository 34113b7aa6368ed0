"""Postsmoothing, beta4, the loglinear options, more kernels, modified frequency estimation and the rarer designs.

Expected values are those of Equating Recipes and kequate 1.6.4, in the reference cases.
"""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.link_fitting import fit_link
from equichain.program import fitting
from tests.support.reference_cases import CASES, needs_cases

pytestmark = needs_cases
DAY = datetime.date(2026, 1, 1)


def read(case, name):
    return pd.read_csv(CASES / case / f"{name}.csv")


def link(case, method, scale, **options):
    return equichain.equate(read(case, "new"), read(case, "reference"), method, scale=scale, **options)


def on_kb(case, method, **options):
    return link(case, method, 36, anchor_scale=12, internal=True, **options).table().equated


def at_bandwidths(results, expected, kequate=True):
    """The scores and the delta method's errors at the other program's bandwidths. kequate's are ours to 0.0001."""
    (leg,) = fitting.legs(results.plan, results.plan.links[0], results.program.samples)
    theirs = {side: expected[f"{side}_bandwidth"].iloc[0] for side in ("new", "reference")}
    assert not kequate or leg.fitted_setting.bandwidths == pytest.approx(theirs, abs=1e-4)
    fit = fit_link("link", replace(leg, method=replace(leg.method, bandwidths=lambda *_: theirs)))
    return fit.curve.table, np.sqrt(
        ChainErrors(results.program.samples, lambda _: fit, None).variance(fit.function, "delta")
    )


def assert_close(found, expected, count, tolerance=1e-4):
    assert len(expected) == count
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("s", [0.01, 0.1, 0.3, 1])
def test_the_cubic_spline(s):
    expected = read("cubic-spline-act", "expected").query("s == @s")
    assert_close(
        link("cubic-spline-act", "equipercentile", 40, postsmooth=s).table().equated, expected.equated, 41, 1e-6
    )


def test_beta4():
    found, expected = link("beta4-act", "equipercentile", 40, presmooth="beta4"), read("beta4-act", "expected")
    assert_close(found.table().equated, expected.equated, 41, 1e-6)
    assert found.settings == {"new moments": 3, "reference moments": 4}


@pytest.mark.parametrize("kernel", ["logistic", "uniform"])
@pytest.mark.parametrize("degrees", [(2, 2), (2, 3), (3, 3)])
def test_kernels_with_a_degree_for_each_form(kernel, degrees):
    case = "kernel-logistic-uniform-math20"
    expected = read(case, "expected").set_index(["kernel", "new_degree", "reference_degree"]).loc[kernel, *degrees]
    presmooth = {"degree": degrees[0], "reference_degree": degrees[1]}
    found = link(case, "kernel", 20, kernel=kernel, presmooth=presmooth)
    assert_close(at_bandwidths(found.results, expected)[0], expected.equated, 21)
    np.testing.assert_allclose(found.table().se, expected.se, rtol=0.15)  # kequate takes the model as true


@pytest.mark.parametrize("weight", [0.5, 0.502581233, 1])
def test_modified_frequency_estimation(weight):
    method = "modified-frequency-estimation"
    expected = read("modified-fe-kb", "expected").query("method == @method and weight == @weight")
    found = on_kb("modified-fe-kb", method, weight=weight, anchor_reliability=[0.60921, 0.63015])
    assert_close(found[2:], expected.equated[2:], 35)


def test_modified_frequency_estimation_takes_alpha_from_item_scores():
    data = {name: read("kb-3pl", f"responses-{name}").filter(regex=r"^[cxy]\d") for name in "xy"}
    plan = two_forms(method="modified-frequency-estimation", anchor="V", weight=0.5)
    plan["forms"] = {name.upper(): {"max": 36, "items": list(frame)} for name, frame in data.items()}
    plan["anchors"] = {"V": {"max": 12, "internal": True}}
    expected = read("modified-fe-kb", "expected").query("method.str.startswith('modified') and weight == 0.5")
    assert_close(equichain.evaluate(plan, data).table("X").equated[2:], expected.equated[2:], 35)


def test_subgroups_are_checked_by_modified_frequency_estimation_only_with_a_given_reliability():
    data = {name: read("kb-3pl", f"responses-{name}").filter(regex=r"^[cxy]\d") for name in "xy"}
    plan = two_forms(method="modified-frequency-estimation", anchor="V") | {"data": {"subgroups": {"half": ["0", "1"]}}}
    plan["forms"] = {name.upper(): {"max": 36, "items": list(frame)} for name, frame in data.items()}
    plan["anchors"] = {"V": {"max": 12, "internal": True}}
    data = {name: frame.assign(half=np.arange(len(frame)) % 2) for name, frame in data.items()}
    for given, words in (({}, "give the link an anchor_reliability"), ({"anchor_reliability": [0.6, 0.6]}, "move by")):
        plan["links"][0] |= given
        found = equichain.evaluate(plan, data).findings("X").query("check == 'subgroup difference'")
        assert [words in message for message in found.message] == [True, True]


@pytest.mark.parametrize("method", ["braun-holland", "frequency-estimation", "chained-equipercentile"])
def test_impossible_cells_stay_empty(method):
    expected = read("equating-recipes-kb", "expected").query("method == @method and loglinear == 'structural-zeros'")
    weight = {} if method.startswith("chained") else {"weight": 1}
    found = on_kb("equating-recipes-kb", method, presmooth={"degree": 6, "impossible": "empty"}, **weight)
    assert_close(found, expected.equated, 37)


def two_forms(tops=(20, 20), **link):
    return {
        "base": "Y",
        "forms": {form: {"max": top} for form, top in zip("XY", tops, strict=True)},
        "administrations": {name: {"form": name.upper(), "date": DAY} for name in "xy"},
        "links": [{"new": "x", "reference": "y"} | link],
    }


def test_a_single_group_is_smoothed_with_a_cross_product():
    plan = two_forms(method="kernel", design="single-group", reference="Y", presmooth={"degree": 3, "cross": 1})
    pairs = read("kernel-sg-math20", "pairs").rename(columns={"x": "total", "y": "Y"})
    expected = read("kernel-sg-math20", "expected").query("cross == 1")
    assert_close(equichain.evaluate(plan, {"x": pairs}).table("X").equated, expected.equated, 21)


@pytest.mark.parametrize(("weight", "tolerance"), [(None, 1e-3), (1, 1e-4)])
def test_the_counterbalanced_design(weight, tolerance):
    """At the default weight the scores are kequate's, with which SNSequate agrees only to 0.001. At 1 they are its."""
    pairs, expected = read("counterbalanced-cbdata", "pairs"), read("counterbalanced-cbdata", "expected")
    expected = expected[expected.weight == (weight or 0.5)]
    data = {
        first: pairs[pairs["first"] == first].rename(columns={first: "total", second: second.upper()})
        for first, second in ("xy", "yx")
    }
    plan = two_forms((75, 76), method="kernel", design="counterbalanced", presmooth={"degree": 2}, weight=weight)
    equated, se = at_bandwidths(equichain.evaluate(plan, data), expected, kequate=weight is None)
    assert_close(equated, expected.equated, 76, tolerance)
    assert_close(se, expected.se_observed, 76)
