"""The checks for what no error term sees, and the allowance for clusters."""

import numpy as np
import pandas as pd
import pytest

import equichain
from benchmarks.checks import chain_scores, item_chain, pisa_chain, trends
from equichain.equating.samples.design_effects import design_effect
from equichain.equating.samples.groups import Group
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import ScoreScale
from equichain.readers.item_lists import listed
from tests.support.arrivals import Desk


@pytest.mark.parametrize("totals", [False, True])
def test_real_booklets_whose_common_items_always_move_forward_are_held(totals):
    found = trends(*item_chain(*pisa_chain([1, 11, 9, 2, 12, 10, 3, 13]), totals=totals))
    assert found[-1].level == "hold"
    assert found[-1].value > 0
    assert found[:5] == trends(*item_chain(*pisa_chain([1, 11, 9, 2, 12]), totals=totals))


def test_groups_that_differ_at_random_seldom_warn_and_are_not_held():
    found = [one for seed in range(4) for one in trends(*item_chain(chain_scores(1000, seed, 14)))[4:]]
    levels = [one.level for one in found if one]
    assert levels.count("warning") <= 0.05 * len(found)  # the default confidence
    assert "hold" not in levels


def assembly(folder, describe):
    plan, data = item_chain(chain_scores(200, 0, 2))
    for form, given in plan["forms"].items():
        describe(pd.DataFrame({"item": given["items"]})).to_csv(path := folder / f"{form}.csv", index=False)
        given["items"] = path
    found = equichain.evaluate(plan, data).findings("F1")
    return found[found.check.isin(["item position", "anchor content"])]


def test_an_anchor_that_moved_warns_only_if_the_list_gives_positions(tmp_path):
    (found,) = assembly(tmp_path, lambda items: items.assign(position=range(40)).sort_values("item")).itertuples()
    assert (found.level, found.value) == ("warning", pytest.approx(-15 / 40))
    assert "15 of 15 moved far, all earlier" in found.message
    assert assembly(tmp_path, lambda items: items).empty


def test_an_anchor_from_one_content_area_warns(tmp_path):
    (found,) = assembly(tmp_path, lambda items: items.assign(domain=items.item.str.startswith("V1"))).itertuples()
    assert (found.check, found.value) == ("anchor content", pytest.approx(9 / 15))
    assert assembly(tmp_path, lambda items: items.assign(domain=np.arange(40) % 5)).empty


@pytest.mark.parametrize(
    "text",
    [
        "item,domain,strand\nI1,a,b\nI2,a,c\n",
        "item,domain,Domain\nI1,a,b\nI2,a,c\n",
        "item,domain\nI1,géométrie\nI2,géométrie\n",
        "Content,Domain,Passage\nitem,key,\nI1,A,\nI2,B,\n",
        f"item,passage,content\nI1,{'secret ' * 99},secret\nI2,,secret too\n",
    ],
)
def test_descriptive_columns_cause_no_refusal_and_keep_no_test_text(text):
    items = listed("key.csv", {"key.csv": text.encode("cp1252")})
    assert [item.name for item in items.values()] == ["I1", "I2"]
    assert "secret" not in repr(items)


def test_the_design_effect_of_examinees_cloned_within_clusters_is_their_number():
    totals, clusters = np.repeat(np.random.default_rng(0).integers(0, 21, 100), 8), np.repeat(np.arange(100), 8)
    group = Group.of([Sample.tally("A", {"total": ScoreScale(0, 20)}, {"total": totals}, clusters=clusters)])
    assert design_effect(group, group.scale.points[group.total]) == pytest.approx(8 * 100 / 99)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_jump_that_a_few_clusters_can_explain_is_not_held(tmp_path, clustered):
    """Six schools of 50 differ widely, and most are far weaker than the earlier groups."""
    desk = Desk(tmp_path)
    desk.plan["data"] = {"columns": {"cluster": "school"}} if clustered else {}
    for name in ("A_2025-01-10", "A_2025-02-10"):
        desk.write(name, desk.read(name).assign(school=range(300)))
    schools = [desk.windows.answers("A", 50, mean).assign(school=k) for k, mean in enumerate([-3, -3, -3, -2, 0, 0])]
    desk.write("A_2025-03-10", pd.concat(schools))
    reasons = desk.run().held_administrations.reasons
    assert ("standard deviations below" in str(reasons)) != clustered


def test_an_anchor_that_moved_within_response_strings_warns(tmp_path):
    plan, data = item_chain(chain_scores(200, 0, 2))
    for form, given in plan["forms"].items():
        pd.DataFrame({"item": given["items"], "key": "A"}).to_csv(path := tmp_path / f"{form}.csv", index=False)
        given["items"] = path
    strings = {name: pd.DataFrame({"responses": list(map("".join, np.where(x, "A", "B")))}) for name, x in data.items()}
    found = equichain.evaluate(plan, strings).findings("F1").query("check == 'item position'")
    assert list(zip(found.level, found.value, strict=True)) == [("warning", pytest.approx(-15 / 40))]


@pytest.mark.parametrize(("totals", "level"), [(True, "hold"), (False, "warning")])
def test_routes_that_only_the_common_items_error_can_reconcile_warn(totals, level):
    scores = chain_scores(5000, 0, 2, cohorts="equal", drift=0.4)
    plan, data = item_chain(scores)
    halves = {"V": list(scores[1])[:7], "W": list(scores[1])[7:15]}
    plan["anchors"] = {name: {"max": len(items), "internal": True, "items": items} for name, items in halves.items()}
    plan["links"] = [plan["links"][0] | {"anchor": name, "name": name} for name in halves]
    if totals:
        parts = {name: {"total": list(frame)} | halves for name, frame in data.items()}
        data = {
            name: pd.DataFrame({c: x[items].sum(axis=1) for c, items in parts[name].items()})
            for name, x in data.items()
        }
    (found,) = equichain.evaluate(plan, data).findings("F1").query("check == 'routes disagree'").itertuples()
    assert found.level == level
    assert ("The common items' error can explain it" in found.message) != totals
