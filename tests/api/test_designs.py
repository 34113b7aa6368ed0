"""`equichain.equate` with several anchors, the counterbalanced design and the methods that need their scales."""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain import DataError, EquatingError, PlanError
from equichain.program import fitting


def group(seed, ability=0.0, n=300):
    """The internal anchor V has 8 of the form's 30 items. W, with 6, and the other form are taken apart from it."""
    random = np.random.default_rng(seed)
    chance = 1 / (1 + np.exp(-random.normal(ability, 0.8, n)))
    v, w, rest, other = (random.binomial(items, chance) for items in (8, 6, 22, 34))
    return pd.DataFrame({"total": v + rest, "V": v, "W": w, "other": other})


NEW, OLD = group(1), group(2, 0.3)
X = np.arange(31)
KNOWN = {"scale": 30, "anchor": "V", "anchor_scale": 8, "internal": True}
SEVERAL = {"scale": 30, "anchor": ["V", "W"], "anchor_scale": {"V": 8, "W": 6}, "internal": {"V": True, "W": False}}
MODIFIED = {"method": "modified-frequency-estimation", "anchor_reliability": (0.6, 0.6)}


def test_tucker_with_two_anchors_is_by_multiple_regression():
    """With all the weight on the new group, only the reference form's moments are estimated."""
    new, old = NEW[["V", "W"]], OLD[["V", "W"]]
    slopes = np.linalg.solve(old.cov(), OLD.cov().total[["V", "W"]])
    mean = OLD.total.mean() + slopes @ (new.mean() - old.mean())
    sd = np.sqrt(OLD.total.var() + slopes @ (new.cov() - old.cov()) @ slopes)
    wanted = mean + sd / NEW.total.std() * (X - NEW.total.mean())
    equating = equichain.equate(NEW, OLD, "tucker", weight=1, **SEVERAL)
    np.testing.assert_allclose(equating.convert(X), wanted, atol=1e-9)
    assert [(each.max, each.internal) for each in equating.results.plan.anchors.values()] == [(8, True), (6, False)]
    without_scales = equichain.equate(NEW, OLD, "tucker", weight=1, anchor=["V", "W"])
    np.testing.assert_allclose(without_scales.convert(X[5:25]), wanted[5:25], atol=1e-9)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"anchor_scale": (8, 6)}, "by each anchor's column"),
        ({"anchor_scale": {"V": 8, "U": 6}}, "by each anchor's column"),
        ({"internal": [True, False]}, "by each anchor's column"),
        ({"anchor": ["V", "v"]}, "each column once"),
        ({"anchor": []}, "must name a column"),
        ({"total": ("total", "other")}, "counterbalanced"),
        ({"anchor_scale": {"V": 8}, "presmooth": {"degree": 3}}, "Give anchor_scale"),
    ],
)
def test_doubtful_arguments_for_several_anchors_are_refused(keys, message):
    with pytest.raises(PlanError, match=message):
        equichain.equate(NEW, OLD, "frequency-estimation", **SEVERAL | keys)


def test_each_anchor_is_validated_on_its_own_scale():
    with pytest.raises(DataError, match=r"column 'W'.*outside the scale 0 to 6"):
        equichain.equate(NEW.assign(W=NEW.V), OLD, "tucker", **SEVERAL)


@pytest.mark.parametrize("weight", [1, 0.5, 0])
def test_counterbalanced_groups_are_mixed_by_form(weight):
    first, second = NEW[["total", "other"]], OLD[["total", "other"]]
    x_mean = weight * first.total.mean() + (1 - weight) * second.total.mean()
    y_mean = weight * second.other.mean() + (1 - weight) * first.other.mean()
    keys = {"design": "counterbalanced", "scale": 30, "reference_scale": 34, "weight": weight}
    named = equichain.equate(first, second, "linear", total=("total", "other"), **keys)
    assert named.convert(x_mean) == pytest.approx(y_mean)
    renamed = (each.set_axis(["new", "reference"], axis=1) for each in (first, second))
    pd.testing.assert_frame_equal(equichain.equate(*renamed, "linear", **keys).table(), named.table())


def test_counterbalanced_groups_need_both_totals():
    with pytest.raises(DataError, match=r"has no column 'new'.*total=\("):
        equichain.equate(NEW, OLD, "linear", design="counterbalanced")


@pytest.mark.parametrize(
    ("keys", "needed"),
    [
        ({"method": "chained-equipercentile", "postsmooth": 0.2}, ["scale"]),
        ({"method": "chained-equipercentile", "presmooth": "beta4"}, ["scale", "anchor_scale"]),
        ({"method": "chained-kernel", "kernel": "uniform", "bandwidth": 2}, ["scale", "anchor_scale"]),
        ({"method": "kernel", "bandwidth": 1, "presmooth": {"degree": 3, "impossible": "empty"}}, ["internal"]),
        (MODIFIED, ["scale", "anchor_scale", "internal"]),
    ],
)
def test_what_moves_a_result_is_asked_for(keys, needed):
    assert np.isfinite(equichain.equate(NEW, OLD, **keys, **KNOWN).convert(X)).all()
    for argument in needed:
        with pytest.raises(PlanError, match=f"Give {argument}"):
            equichain.equate(NEW, OLD, **keys, **KNOWN | {argument: None})


@pytest.mark.parametrize("method", ["tucker", "circle-arc", "chained-equipercentile"])
def test_scores_need_no_errors_and_are_the_tables(method, monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr(fitting, "fit_link")
        equating = equichain.equate(NEW, OLD, method, **KNOWN)
        scores = equating.convert(X)
    np.testing.assert_allclose(equating.table().equated, scores, rtol=0, atol=1e-13)


def test_an_undefined_method_is_refused_before_any_result_is_asked_for():
    with pytest.raises(EquatingError, match=r"Link new -> reference \(levine\): the method is undefined"):
        equichain.equate(NEW.assign(V=8 - NEW.V), OLD, "levine", **KNOWN | {"internal": False})


def test_arguments_that_are_equal_but_of_another_type_are_checked_afresh():
    equichain.equate(NEW, OLD, "tucker", weight=1, **KNOWN)
    with pytest.raises(PlanError, match="weight"):
        equichain.equate(NEW, OLD, "tucker", weight=True, **KNOWN)
