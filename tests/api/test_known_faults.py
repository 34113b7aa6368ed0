"""Faults that other equating tools shipped. Equipercentile figures are R equate 2.0.9's."""

import numpy as np
import pandas as pd
import pytest

import equichain
from tests.support.chains import SETTINGS, groups, link, one_link, plan_of, setting_name


def table_of(counts, low=0, step=1):
    return pd.DataFrame({"total": low + step * np.arange(len(counts)), "count": counts})


@pytest.mark.parametrize(
    ("new", "reference", "low", "step", "want"),
    [
        pytest.param([2, 2, 2, 2, 2], [3, 2, 0, 0, 5], 0, 1, [-0.166667, 0.5, 2.5, 3.9, 4.3], id="nobody earned"),
        pytest.param([1, 499, 500], [10, 490, 500], 0, 1, [-0.45, 0.990816, 2], id="thin tail"),
        pytest.param([0, 4, 6], [2, 4, 4], 10, 1, [9.5, 10.5, 11.75], id="scale not from 0"),
        pytest.param([1, 2, 4, 2, 1], [1, 1, 2, 4, 2], 0, 0.5, [0, 0.75, 1.375, 1.75, 2.125], id="half points"),
    ],
)
def test_equipercentile_edges(new, reference, low, step, want):
    scale = (low, low + step * (len(new) - 1), step)
    result = equichain.equate(table_of(new, low, step), table_of(reference, low, step), "equipercentile", scale=scale)
    np.testing.assert_allclose(result.table().equated, want, atol=1e-6)


def test_a_thin_tail_is_flagged_and_gets_no_error():
    table = equichain.equate(table_of([1, 499, 500]), table_of([10, 490, 500]), "equipercentile").table()
    assert "sparse tail" in table.flag[0]
    assert table.loc[0, ["se", "lower", "upper", "se_delta", "se_independent"]].isna().all()
    assert list(table.flag[1:]) == ["", ""]
    assert (table.se[1:] > 0).all()


def test_the_error_is_not_the_variance():
    table = equichain.equate([15, 25] * 200, [16, 26] * 200, "mean", scale=40).table()
    np.testing.assert_allclose(table.se, 0.354, atol=5e-4)


@pytest.mark.parametrize("method", ["frequency-estimation", "braun-holland"])
def test_the_weight_applies_to_proportions_not_counts(method):
    data = groups("AB")
    once, ten_times = (
        one_link(pd.concat([data["B"]] * times), data["A"], method=method, weight=0.3).table("B") for times in (1, 10)
    )
    np.testing.assert_allclose(ten_times.equated, once.equated, atol=1e-9)


def test_an_arc_with_no_bend():
    table = equichain.equate([4, 5, 6], [8, 10, 12], "circle-arc", scale=10, reference_scale=20).table()
    np.testing.assert_allclose(table.equated, 2 * table.raw, atol=1e-12)
    assert (table.se[1:-1] > 0).all()


@pytest.mark.parametrize(("new", "reference"), [([1, 2, 3], [37, 38, 39]), ([18, 20, 22], [33, 34, 35])])
def test_an_arc_that_turns_down_is_refused(new, reference):
    with pytest.raises(equichain.EquatingError, match=r"turns down.*mean or linear"):
        equichain.equate(new, reference, "circle-arc", scale=40)


@pytest.mark.parametrize("setting", SETTINGS, ids=setting_name)
def test_no_variance_is_refused_by_name(setting):
    data = groups("AB", 50)
    with pytest.raises(equichain.EquatingError, match="everyone in B has the same total"):
        one_link(data["B"].assign(total=20, V=data["B"].V.clip(1, 9)), data["A"], **setting)
    if "anchor" in setting:
        with pytest.raises(equichain.EquatingError, match="everyone in A has the same anchor score"):
            one_link(data["B"], data["A"].assign(total=data["A"].total.clip(5, 35), V=5), **setting)


def test_an_anchor_is_never_ignored():
    data = groups("AB")
    with pytest.raises(equichain.PlanError, match="would ignore anchor 'V'"):
        one_link(data["B"], data["A"], method="linear")
    with pytest.raises(equichain.PlanError, match='design = "random-groups"'):
        equichain.evaluate(plan_of("AB", [{"new": "B", "reference": "A", "method": "linear"}]), data)


def test_a_score_off_the_scale_is_refused_by_row():
    with pytest.raises(equichain.DataError, match=r"(?is)row 4.*37"):
        equichain.equate([10, 20, 37, 30], [10, 20, 30], "mean", scale=36)


def test_a_mistyped_option_is_refused_with_a_suggestion():
    with pytest.raises(equichain.PlanError, match=r"links\[1\]: unknown key 'wieght'. Did you mean 'weight'\?"):
        equichain.evaluate(plan_of("AB", [link("B", "A", wieght=1)]), groups("AB"))


def test_a_cut_that_nobody_scored():
    plan = plan_of("A", [], top=10, scale={"points": [[0, 0], [10, 10]], "cuts": {"pass": 7}})
    (cut,) = equichain.evaluate(plan, {"A": pd.DataFrame({"total": [3, 6, 6, 8, 9]})}).cuts("A").itertuples()
    assert (cut.raw_cut, cut.pass_rate, cut.pass_rate_below, cut.pass_rate_above) == (7, 0.4, 0.8, 0.4)


def test_a_fit_that_does_not_converge_names_the_sample_and_the_remedy():
    with pytest.raises(equichain.EquatingError, match=r"degree 6 does not converge for new.*Lower the degree"):
        equichain.equate([10, 20] * 50, np.arange(41), "equipercentile", scale=40, presmooth={"degree": 6})


def test_levine_undefined_names_a_method_that_works():
    backward = pd.DataFrame({"total": [12, 15, 20, 24, 28], "V": [8, 7, 5, 4, 3]})
    with pytest.raises(equichain.EquatingError, match="Use chained-linear or tucker"):
        one_link(backward, groups("A")["A"], method="levine")
