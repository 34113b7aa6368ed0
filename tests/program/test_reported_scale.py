"""Scaling, rounding, overrides and cuts."""

import datetime

import numpy as np
import pandas as pd
import pytest

import equichain
from tests.support.chains import groups, link, plan_of


def base_table(**scale):
    return equichain.evaluate(plan_of("A", [], top=10, scale=scale)).table("A")


def linked(**scale):
    return equichain.evaluate(plan_of("AB", [link("B", "A")], scale=scale), groups("AB"))


def test_halves_round_upward_even_below_zero():
    assert list(base_table(points=[[0, -2.5], [10, 7.5]]).reported) == list(range(-2, 9))


def test_halves_that_floating_point_leaves_short_still_round_upward():
    assert list(base_table(points=[[0, 0.05], [10, 1.05]], round=0.1).reported) == [k / 10 for k in range(1, 12)]


def test_rounding_to_tens_comes_before_clamping():
    table = base_table(points=[[0, 180], [10, 260]], round=10, min=195, max=245)
    assert list(table.reported) == [195, 195, 200, 200, 210, 220, 230, 240, 240, 245, 245]
    assert table.scaled[0] == 180


def test_the_scale_applies_to_the_unrounded_equated_score():
    table = linked(points=[[0, 100], [20, 140], [40, 240]]).table("B")
    slope = np.where(table.equated < 20, 2, 5)
    np.testing.assert_allclose(table.scaled, 140 + slope * (table.equated - 20))
    np.testing.assert_allclose(table.scaled_se, slope * table.se)
    np.testing.assert_array_equal(table.reported, np.floor(table.scaled + 0.5))


def test_an_override_is_recorded_in_its_row():
    table = base_table(points=[[0, 0], [10, 95]], overrides={"top": 100})
    assert (table.reported[10], table.scaled[10], table.flag[10], table.flag[9]) == (100, 95, "end-point override", "")


def test_an_override_cannot_make_the_table_decrease():
    with pytest.raises(equichain.EquichainError, match=r"overrides\.top: 50 would make"):
        base_table(points=[[0, 0], [10, 95]], overrides={"top": 50})


def test_a_value_on_a_rounding_boundary_is_flagged():
    equated = linked(points=[[0, 0], [40, 40]]).table("B").equated[20]
    table = linked(points=[[0, 0.5 - equated], [40, 40.5 - equated]]).table("B")
    assert list(table.raw[table.flag == "near a rounding boundary"]) == [20]


def test_what_a_cut_decides():
    results = linked(points=[[0, 0], [40, 400]], cuts={"pass": 240})
    table, totals = results.table("B"), groups("AB")["B"].total
    (passing,) = results.cuts("B").itertuples()
    row = table[table.reported >= 240].iloc[0]
    assert (passing.raw_cut, passing.se, passing.scaled_se) == (row.raw, row.se, row.scaled_se)
    rates = [(totals >= row.raw + move).mean() for move in (-1, 0, 1)]
    assert [passing.pass_rate_below, passing.pass_rate, passing.pass_rate_above] == rates
    doubtful = table.raw[(table.lower < 23.95) & (table.upper >= 23.95)]
    assert passing.uncertain == totals.isin(doubtful).sum() > 0


def test_a_cut_changes_from_a_date_and_leaves_earlier_results_alone():
    points = [[0, 0], [40, 400]]
    steady = linked(points=points, cuts={"pass": 240})
    raised = linked(points=points, cuts={"pass": [{"score": 240}, {"score": 280, "from": datetime.date(2020, 1, 2)}]})
    pd.testing.assert_frame_equal(raised.cuts("A"), steady.cuts("A"))
    pd.testing.assert_frame_equal(raised.table("B"), steady.table("B"))
    assert list(raised.cuts("B").score) == [280]


def test_a_scale_from_a_file(tmp_path):
    (tmp_path / "scale.csv").write_text("raw,scaled\n0,10\n5,20\n10,70\n")
    assert list(base_table(file=str(tmp_path / "scale.csv")).reported) == [10, 12, 14, 16, 18, 20, 30, 40, 50, 60, 70]
