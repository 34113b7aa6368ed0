"""Plans and data as people have them in a notebook."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import equichain

NEW = pd.DataFrame({"total": [12, 15, 20, 20, 28, 22, 31, 20], "anchor": [4, 4, 7, 7, 10, 8, 11, 6]})
OLD = pd.DataFrame({"total": [14, 19, 21, 27, 30, 21, 33, 19], "anchor": [3, 6, 7, 9, 10, 7, 12, 6]})


def scaled(scores, source, target):
    return target.mean() + target.std() / source.std() * (scores - source.mean())


LINEAR = scaled(np.arange(37), NEW.total, OLD.total)
CHAINED = scaled(scaled(np.arange(37), NEW.total, NEW.anchor), OLD.anchor, OLD.total)


def plan(**changes):
    return {
        "base": "A",
        "forms": {"A": {"max": 36}, "B": {"max": 36}},
        "administrations": {name: {"form": name.upper(), "date": datetime.date(2025, 4, 12)} for name in "ab"},
        "links": [{"new": "b", "reference": "a", "method": "linear"}],
    } | changes


@pytest.mark.parametrize(
    "tally",
    [
        lambda group: group.total.value_counts(),
        lambda group: group.groupby("total").size(),
        lambda group: group.total.value_counts().to_frame(),
    ],
)
def test_counts_are_not_taken_for_totals(tally):
    result = equichain.equate(tally(NEW), tally(OLD), "linear", scale=range(37))
    np.testing.assert_allclose(result.table().equated, LINEAR)


def test_joint_counts_and_numbered_columns_keep_their_anchor():
    counted = equichain.equate(NEW.value_counts(), OLD.value_counts(), "chained-linear", scale=36)
    new, old = (pd.DataFrame(group.to_numpy()) for group in (NEW, OLD))
    numbered = equichain.equate(new, old, "chained-linear", scale=36, total=0, anchor=1)
    np.testing.assert_allclose([counted.table().equated, numbered.table().equated], [CHAINED, CHAINED])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: equichain.equate(NEW, OLD, "circle-arc", scale=36, anchor="anchr"), "Did you mean 'anchor'"),
        (lambda: equichain.equate(NEW.total, OLD.total, "circle-arc", scale=36, anchor_scale=12), "no column 'anchor'"),
        (lambda: equichain.equate(NEW.total, OLD.total, "tucker"), "no column 'anchor'"),
        (lambda: equichain.equate(pd.Series([1, 2, 2]).value_counts(), OLD.total, "mean"), "totals or frequencies"),
        (lambda: equichain.equate(NEW, OLD, "tuckr"), "^unknown method"),
        (lambda: equichain.equate(NEW, OLD, "tucker").convert(["x"]), "must be numbers"),
        (lambda: equichain.equate(NEW, OLD, "tucker").bootstrap(1e3), "must be integers"),
        (lambda: equichain.evaluate(None), "found a NoneType"),
        (lambda: equichain.evaluate(plan(), NEW), "found a DataFrame"),
        (lambda: equichain.evaluate(plan(), {"a": OLD.set_axis(pd.Index([7] * 8, name="id"))}), "repeats the id"),
        (lambda: equichain.evaluate(plan(administrations={"a": {"form": "A", "date": pd.NaT}})), "as 2025-04-12"),
        (lambda: equichain.evaluate(plan(base=datetime.date(2025, 4, 12))), "quotation marks"),
        (lambda: equichain.evaluate(plan(links=[{"new": "B", "reference": "A", "method": "mean"}])), "'B' is a form"),
        (lambda: equichain.evaluate(plan(scale={"points": [[0, 200], [36, 800]], "cuts": {"pass": 24}})), "not a raw"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(equichain.EquichainError, match=message):
        call()


def test_an_identity_link_cannot_take_all_the_weight():
    links = [{"new": "b", "reference": "a", "method": method, "name": method} for method in ("linear", "identity")]
    forms = {"A": {"max": 36}, "B": {"max": 36, "average": "minimum-variance"}}
    with pytest.raises(equichain.PlanError, match="all the weight"):
        equichain.evaluate(plan(links=links, forms=forms))


def test_a_plan_built_with_pandas_numpy_and_pathlib(tmp_path):
    OLD.to_csv(tmp_path / "old.csv", index=False)
    given = {
        "base": 1,
        "forms": {1: {"max": np.int64(36)}, np.int64(2): {"max": np.float32(36)}},
        "anchors": {"anchor": {"max": 12, "internal": np.True_}},
        "administrations": {
            2024: {"form": 1, "date": pd.Timestamp("2024-04-12 09:30"), "file": Path(tmp_path, "old.csv")},
            2025: {"form": 2, "date": np.datetime64("2025-04-12"), "columns": {"total": 0, "anchor": 1}},
        },
        "links": [{"new": 2025, "reference": 2024, "anchor": "anchor", "method": "chained-linear"}],
    }
    results = equichain.evaluate(given, {2025: pd.DataFrame(NEW.to_numpy())})
    np.testing.assert_allclose(results.table(2).equated, CHAINED)
