"""`equichain.equate` guesses nothing that moves its result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import equichain
from equichain import DataError, EquatingError, PlanError
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS


def group(seed, items=40, n=200, ability=0.0):
    random = np.random.default_rng(seed)
    chance = 1 / (1 + np.exp(-random.normal(ability, 0.7, n)))
    anchor = random.binomial(10, chance)
    return pd.DataFrame({"total": anchor + random.binomial(items - 10, chance), "anchor": anchor})


NEW, OLD, LONG = group(1), group(2), group(3, items=80)


@pytest.mark.parametrize(
    ("groups", "method", "keys", "message"),
    [
        ((NEW.total, OLD.total), "mean", {"reference_scale": 40}, "Give scale"),
        ((NEW.total, LONG.total), "mean", {}, "Give scale.*reference_scale"),
        ((LONG, NEW), "tucker-mean", {}, "Give scale.*reference_scale"),
        ((NEW.total, LONG.total), "linear", {"shrink": "synthetic"}, "Give scale.*reference_scale"),
        ((NEW.total, OLD.total), "kernel", {}, "Give scale"),
        ((NEW, OLD), "chained-equipercentile", {"scale": 40, "presmooth": "aic"}, "Give anchor_scale"),
    ],
)
def test_a_length_that_moves_the_result_is_asked_for(groups, method, keys, message):
    with pytest.raises(PlanError, match=message):
        equichain.equate(*groups, method, **keys)


def test_no_scale_is_needed_where_it_has_no_bearing():
    assert equichain.equate(NEW.total, OLD.total, "mean").convert(20) == pytest.approx(
        20 + OLD.total.mean() - NEW.total.mean()
    )
    line = LONG.total.mean() + LONG.total.std() / NEW.total.std() * (20 - NEW.total.mean())
    for keys in ({}, {"reference_scale": 80}):
        assert equichain.equate(NEW.total, LONG.total, "linear", **keys).convert(20) == pytest.approx(line)


OPTIONS = [{}, {"presmooth": {"degree": 3}}, {"bandwidth": 0.7}]
OPTIONS += [{"postsmooth": 0.2}, *({"bandwidth": 0.7, "kernel": kernel} for kernel in ("logistic", "uniform"))]
OPTIONS += [{"shrink": kind} for kind in ("synthetic", "pointwise", "hierarchical", "bayes-synthetic")]
LINKS = [(method, True) for method in ANCHOR_METHODS] + [(method, False) for method in PLAIN_METHODS]


@pytest.mark.parametrize(("method", "anchored"), LINKS)
@settings(max_examples=4, deadline=None)
@given(
    seed=st.integers(0, 1000),
    ability=st.sampled_from([-1, 0, 1]),
    items=st.sampled_from([40, 80]),
    stated=st.sampled_from([(), ("reference_scale",), ("scale", "reference_scale")]),
)
def test_a_longer_true_scale_changes_no_result_that_was_given_without_it(
    method, anchored, seed, ability, items, stated
):
    new, old = group(seed, n=60, ability=ability), group(seed + 1, items, n=60)
    groups = (new, old) if anchored else (new.total, old.total)
    true = {"scale": 50, "reference_scale": items * 5 // 4} | ({"anchor_scale": 14} if anchored else {})
    scores = np.arange(new.total.min(), new.total.max() + 1)
    for options in OPTIONS:
        try:
            found = equichain.equate(*groups, method, internal=False, **{key: true[key] for key in stated}, **options)
        except (PlanError, EquatingError):
            continue
        wanted = equichain.equate(*groups, method, internal=False, **true, **options)
        np.testing.assert_allclose(found.convert(scores), wanted.convert(scores), atol=1e-6, err_msg=str(options))


def test_a_comparison_guesses_no_more_than_the_link_does():
    equating = equichain.equate(NEW, OLD, "tucker")
    with pytest.warns(UserWarning, match="is left out"):
        assert set(equating.compare().method) == {"chained-linear"}
    with pytest.raises(PlanError, match="Give scale"):
        equating.compare("circle-arc")
    assert (
        equichain.equate(NEW, OLD, "tucker", scale=40, anchor_scale=10, internal=True).compare().method.nunique() == 4
    )


@pytest.mark.parametrize("header", ["Freq", "n_students", "sampling weight"])
def test_a_column_of_counts_is_not_ignored(header):
    table = pd.DataFrame({"total": [30, 10, 20], header: [1, 5, 2]})
    with pytest.raises(DataError, match="rename it 'count'"):
        equichain.equate(table, OLD.total, "mean", scale=40)
    counted = equichain.equate(table.rename(columns={header: "count"}), OLD.total, "mean", scale=40)
    assert counted.convert(15) == pytest.approx(OLD.total.mean())


def test_a_single_groups_totals_are_not_paired_against_their_index():
    with pytest.raises(DataError, match="different orders"):
        equichain.equate(NEW.total, OLD.total.sort_values(), "linear", design="single-group")


def test_a_masked_total_is_blank():
    with pytest.raises(DataError, match=r"row 3.*blank"):
        equichain.equate(np.ma.masked_equal([10, 99, 20], 99), OLD.total, "linear")


def test_examinees_may_have_a_column_that_sounds_like_a_count():
    people = NEW[["total"]].assign(id=range(len(NEW)), n=38)
    assert equichain.equate(people, OLD.total, "mean", scale=40).convert(NEW.total.mean()) == pytest.approx(
        OLD.total.mean()
    )


def test_the_sizes_of_groups_by_score_are_not_totals():
    sizes = NEW.rename(columns={"total": "raw score"}).groupby("raw score").size()
    with pytest.raises(DataError, match="could hold totals or frequencies"):
        equichain.equate(sizes, OLD.total, "mean", scale=40)
    counted = equichain.equate(sizes.rename_axis("total"), OLD.total, "mean", scale=40)
    assert counted.convert(NEW.total.mean()) == pytest.approx(OLD.total.mean())


def test_a_table_of_score_patterns_is_known_in_any_order():
    table = pd.DataFrame(
        [(total, anchor) for total in range(20, 26) for anchor in range(4, 8)], columns=["total", "anchor"]
    )
    table = table.assign(aantal=1 + table.total % 4).sample(frac=1, random_state=1)
    with pytest.raises(DataError, match=r"column 'aantal' may say how many.*rename it 'count'"):
        equichain.equate(table, OLD, "tucker", scale=40, anchor_scale=10)


def test_a_scale_that_is_left_out_has_room_for_an_internal_anchor():
    """Someone has 15 on the other items and someone else 8 on the anchor, though nobody's total passes 20."""
    new = pd.DataFrame({"total": [10, 12, 15, 18, 19, 20, 20], "anchor": [2, 3, 4, 5, 8, 5, 6]})
    old = new.assign(total=new.total - 1)
    equating = equichain.equate(new, old, "levine", internal=True)
    assert equating.table().raw.max() == 23
    stated = equichain.equate(new, old, "levine", internal=True, scale=30, anchor_scale=10)
    np.testing.assert_allclose(equating.convert(new.total), stated.convert(new.total))
