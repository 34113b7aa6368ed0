"""Files and keys that are dropped in a folder become administrations, forms, anchors and links."""

import datetime
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equichain
from equichain.arrivals.file_patterns import FilePattern, NotPlaced, dates_in
from equichain.errors import PlanError
from equichain.flows.pending_work import pending_work
from equichain.pipeline.program_folders import ProgramFolder
from equichain.service.watch import Watch
from tests.support.arrivals import Desk, pools
from tests.support.projects import assert_same_table, redone

EARLIER = ["A_2025-01-10", "A_2025-02-10"]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def scored(desk, names):
    """Totals and anchor scores, worked out here from the answers."""
    right = desk.right(*names)
    return right.sum(axis=1), right[sorted(set(desk.items("A")) & set(desk.items("B")))].sum(axis=1)


def test_a_new_form_is_linked_through_its_common_items_with_both_sides_pooled(tmp_path):
    desk = Desk(tmp_path, method="chained-linear", examinees=100)
    desk.give("B", "2025-03-10", 60)
    assert desk.run().waiting == {"B": ["more examinees: form B has 60 of the 100 that its link needs"]}
    for month in (4, 5):
        desk.give("B", f"2025-0{month}-10", 60)
    desk.give("A", "2025-04-10")
    new = ["B_2025-03-10", "B_2025-04-10"]
    assert pools(desk.run(), "B") == (new, EARLIER)
    (x, v), (y, w) = scored(desk, new), scored(desk, EARLIER)
    anchor = v.mean() + v.std() / x.std() * (np.arange(41) - x.mean())
    np.testing.assert_allclose(desk.table("B").equated, y.mean() + y.std() / w.std() * (anchor - w.mean()))
    assert_same_table(desk.table("B"), desk.evaluated("B"))


def test_a_pooled_new_side_equals_one_file_of_all_its_examinees(desk):
    for month in (3, 4):
        desk.give("B", f"2025-0{month}-10", 150)
    desk.plan["arrivals"]["examinees"] = 300
    pooled = desk.evaluated("B")
    desk.write("B_2025-03-10", pd.concat([desk.read("B_2025-03-10"), desk.read("B_2025-04-10")]))
    desk.file("B_2025-04-10").unlink()
    np.testing.assert_allclose(pooled.equated, desk.evaluated("B").equated)
    np.testing.assert_allclose(pooled.se, desk.evaluated("B").se, rtol=0.02)


def test_the_reference_is_the_form_that_shares_most(desk):
    desk.give("B", "2025-03-10")
    desk.windows.common = 20
    desk.windows.add_form("C", "A")
    desk.give("C", "2025-04-10")
    state = desk.run()
    assert state.plan.references["C"] == ["A"]
    assert state.plan.anchors["A-C"].max == 20


def test_a_late_or_deleted_file_never_relinks_a_published_form(desk):
    desk.give("B", "2025-03-10")
    desk.sign("B")
    assert desk.state().recorded
    table = desk.table("B")
    desk.give("A", "2025-02-20")
    desk.give("B", "2025-03-01")
    desk.plan["arrivals"]["method"] = "levine"
    assert not {step for step in redone(desk.run()) if step.startswith(("link", "chain"))}
    for path in (desk.file(EARLIER[0]), desk.file("B_2025-03-10"), desk.key("B")):
        path.unlink()
        state = desk.run()
        assert (state.of("B"), pools(state, "B")) == ("published", (["B_2025-03-10"], EARLIER))
    assert_same_table(desk.table("B"), table, 0)
    assert desk.command("reproduce").exit_code == desk.command("verify").exit_code == 0


def test_a_deleted_window_is_left_out_of_a_later_pool_and_a_renamed_one_leaves_nothing(desk):
    desk.sign("A")
    desk.file(EARLIER[0]).unlink()
    desk.file(EARLIER[1]).rename(desk.file("A_2025-02-11"))
    desk.give("B", "2025-03-10")
    state = desk.run()
    assert state.plan.administrations_of["A"] == [EARLIER[0], "A_2025-02-11"]
    assert pools(state, "B")[1] == ["A_2025-02-11"]


def test_what_the_plan_lists_wins(desk):
    desk.give("B", "2025-03-10")
    desk.plan["administrations"] = {"spring": {"form": "B", "date": "2025-03-11", "file": "exports/B_2025-03-10.csv"}}
    assert pools(desk.run(), "B") == (["spring"], EARLIER)
    desk.plan["anchors"] = {"A-B": {"without": desk.items("B")[:2]}}
    assert desk.run().plan.anchors["A-B"].max == 14
    desk.plan["anchors"] = {"V": {"max": 16, "internal": True}}
    desk.plan["links"] = [{"new": "spring", "reference": EARLIER[1], "anchor": "V", "method": "levine"}]
    assert pools(desk.run(), "B") == (["spring"], EARLIER[1:])


def no_common_items(desk):
    desk.windows.add_form("B")


def positions(desk):
    desk.windows.keys["B"]["item"] = desk.windows.keys["A"]["item"]
    desk.windows.keys["B"][["item", "key", "status"]].to_csv(desk.key("B"), index=False)


def other_keys(desk):
    key = desk.windows.keys["B"]
    key.loc[:3, "key"] = key["key"][:4].map(dict(zip("ABCD", "BCDA", strict=True)))
    key[["item", "key", "status"]].to_csv(desk.key("B"), index=False)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(no_common_items, "no common items"), (positions, "cover a whole form"), (other_keys, "on 4 of the items")],
)
def test_a_form_that_cannot_be_linked_waits_and_says_why(desk, fault, cause):
    fault(desk)
    desk.give("B", "2025-03-10")
    state = desk.run()
    assert (state.of("A"), state.of("B"), state.plan.links) == ("draft", "waiting", ())
    for command in (["status"], ["table", "B"], ["publish", "B", "--by", "me"], ["compare", "B"]):
        assert cause in " ".join(desk.command(*command).output.split())
    assert desk.command("report").exit_code == 0
    assert cause in (desk.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("notes.csv", "does not fit"),
        ("A_03-04-2025.csv", "ambiguous"),
        ("A_final.csv", "no date"),
        ("Z_2025-03-10.csv", "no item list at keys/Z.csv"),
    ],
)
def test_a_file_that_cannot_be_placed_is_named_and_the_others_go_on(desk, name, cause):
    desk.give("A", "2025-03-10").rename(desk.folder / "exports" / name)
    desk.give("B", "2025-04-10")
    assert desk.run().of("B") == "draft"
    unclaimed = json.loads(desk.command("status", "--format", "json").stdout)["unclaimed_files"]
    assert list(unclaimed) == [f"exports/{name}"]
    assert cause in unclaimed[f"exports/{name}"]
    with pytest.warns(UserWarning, match=cause):
        assert equichain.evaluate(desk.path).forms == ["A", "B"]


@pytest.mark.parametrize("name", ["A_2025-02-10 (1)", "A_2024-12-10", "B_2025-03-10"])
def test_a_file_dropped_twice_counts_once(desk, name):
    desk.run()
    shutil.copy(desk.file(EARLIER[1]), desk.file(name))
    state = desk.run()
    assert list(state.plan.administrations) == EARLIER
    assert "copy of exports/A_2025-02-10.csv" in state.unclaimed[f"exports/{name}.csv"]


def test_a_bad_file_is_held_alone_until_it_is_mended(desk):
    desk.give("B", "2025-03-10")
    whole = desk.read(EARLIER[1])
    desk.write(EARLIER[1], whole.iloc[:, :20])
    state = desk.run()
    assert (list(state.held_administrations.reasons), pools(state, "B")[1]) == (EARLIER[1:], EARLIER[:1])
    result = desk.command("run")
    assert (result.exit_code, "Nothing to do" in result.output, whole.columns[20] in result.output) == (3, True, True)
    desk.write(EARLIER[1], whole)
    assert pools(desk.run(), "B")[1] == EARLIER


def test_a_new_file_or_key_wakes_the_watch(desk):
    desk.run()
    watch = Watch(program := ProgramFolder("program", desk.path, str(desk.folder / "store")))
    assert not watch.check().needs_run
    desk.give("B", "2025-03-10")
    assert watch.check().needs_run
    desk.run()
    assert not pending_work(program).needs_run


def test_status_names_new_files_beside_those_of_a_listed_plan(tmp_path):
    from tests.support.projects import drafted

    office = drafted(tmp_path)
    shutil.copy(office.file("A1"), office.file("April"))
    assert "Unclaimed: data/April.csv" in office.command("status").output


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"files": "exports/*.csv"}, "needs {form} and {date}"), ({"method": "linear"}, "would ignore anchor")],
)
def test_bad_keys_are_refused(desk, keys, cause):
    desk.plan["arrivals"] |= keys
    with pytest.raises(PlanError, match=cause):
        desk.project()


@given(
    st.dates(datetime.date(1990, 1, 1), datetime.date(2090, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y_%m_%d", "%d-%m-%Y", "%m.%d.%Y", "%d%b%Y", "%y%m%d", "%d-%m-%y"]),
    st.sampled_from(["B", "form_B", "F_1", "2024"]),
)
def test_a_name_gives_its_own_date_or_is_refused(date, spelling, form):
    try:
        found = FilePattern("in/{form}_{date}.csv").read(f"in/{form}_{date:{spelling}}.csv", form.__eq__)
    except NotPlaced:
        assert not spelling.startswith(("%Y-", "%Y_"))
    else:
        assert found == (form, date) or (date.year < 2000 and "%y" in spelling)


def test_a_month_stands_for_its_first_day():
    assert [dates_in(text) for text in ("2025-04", "Apr2025", "04.2025")] == [[datetime.date(2025, 4, 1)]] * 3


@pytest.mark.parametrize(("file", "key"), [("b_2025-03-10.CSV", "B.csv"), ("b_2025-03-10.csv", "B.CSV")])
def test_a_new_form_finds_its_key_in_any_case(desk, file, key):
    desk.give("B", "2025-03-10").rename(desk.folder / "exports" / file)
    desk.key("B").rename(desk.folder / "keys" / key)
    plan = desk.project().plan
    assert (plan.arrived.unplaced, plan.references["B"]) == ({}, ["A"])


def test_a_new_form_names_the_deleted_key_that_it_needs(desk):
    desk.give("B", "2025-03-10")
    desk.sign("A")
    desk.sign("B")
    desk.key("B").unlink()
    desk.windows.add_form("C", "B")
    desk.give("C", "2025-04-10")
    assert "the item list of form B, which has gone" in desk.project().plan.forms["C"].waits_for


def test_status_shows_a_pattern_that_finds_nothing(desk):
    desk.plan["arrivals"]["files"] = "export/{form}_{date}.csv"
    assert "for a first file that fits export/{form}_{date}.csv" in desk.command("status").output


def test_examinees_are_counted_after_the_exclusions_of_arrivals(tmp_path):
    desk = Desk(tmp_path, examinees=280, exclude=[{"reason": "repeaters", "column": "attempt", "above": 1}])
    desk.give("B", "2025-03-10")
    first_timers = (desk.read("B_2025-03-10").attempt == 1).sum()
    assert f"form B has {first_timers} of the 280" in desk.run().waiting["B"][0]
    desk.give("B", "2025-04-10")
    assert pools(desk.run(), "B")[0] == ["B_2025-03-10", "B_2025-04-10"]
    assert_same_table(desk.table("B"), desk.evaluated("B"))


def test_a_first_window_of_three_waits_for_the_next(desk):
    desk.give("B", "2025-03-10", 3)
    assert desk.run().of("B") == "waiting"
    desk.give("B", "2025-04-10")
    assert pools(desk.run(), "B")[0] == ["B_2025-03-10", "B_2025-04-10"]
