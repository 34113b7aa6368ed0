"""A held administration, and corrections to a form's scoring for the past or from a date."""

import io

import numpy as np
import pandas as pd
import pytest

from equichain.errors import PlanError
from tests.support.arrivals import Desk, pools
from tests.support.projects import assert_same_table

BAD = "A_2025-03-10"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def give_misprinted_booklets(desk):
    """Two items' options are in another order than the key's."""
    answers, moved = desk.windows.answers("A", 600), dict(zip("ABCD", "BCDA", strict=True))
    desk.write(BAD, answers.replace(dict.fromkeys(desk.items("A")[:2], moved)))


def raw_scores(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout)).raw


def test_a_held_administration_is_neither_scored_nor_pooled_until_it_is_overridden(desk):
    desk.sign("A")
    give_misprinted_booklets(desk)
    desk.give("B", "2025-04-10")
    state = desk.run()
    assert (list(state.held_administrations.reasons), state.of("A")) == ([BAD], "published")
    assert BAD not in pools(state, "B")[1]
    with pytest.warns(UserWarning, match=f"{BAD} is held"):
        assert_same_table(desk.table("B"), desk.evaluated("B"))
    forced = ("--override", "--reason", "Sound")
    assert (desk.score(BAD, *forced).exit_code, desk.score("A_2025-02-10").exit_code) == (3, 0)
    assert desk.command("override", BAD, "--by", "me", "--reason", "Sound").exit_code == 0
    assert BAD in pools(desk.run(), "B")[1]
    assert desk.score(BAD).exit_code == 0
    assert f"the hold on {BAD}" in " ".join(desk.command("log").output.split())
    give_misprinted_booklets(desk)
    assert list(desk.run().held_administrations.reasons) == [BAD]


def test_a_listed_link_through_a_held_administration_holds_its_form(desk):
    frame = desk.read("A_2025-02-10")
    desk.write(BAD, frame[::-1])
    desk.give("B", "2025-04-10")
    desk.plan["anchors"] = {"V": {"max": 16, "internal": True}}
    desk.plan["links"] = [{"new": "B_2025-04-10", "reference": BAD, "anchor": "V", "method": "tucker"}]
    assert f"uses {BAD}, which is held" in " ".join(desk.run().holds["B"])


@pytest.mark.parametrize("listed", [False, True])
def test_an_item_is_dropped_in_one_edit(desk, listed):
    desk.give("B", "2025-03-10")
    unscored = {form: desk.windows.keys[form]["item"][40:].tolist() for form in "AB"}
    if listed:
        del desk.plan["arrivals"]
        desk.plan["forms"] = {
            form: {"max": 40, "items": f"keys/{form}.csv", "unscored": unscored[form]} for form in "AB"
        }
        names = ("A_2025-02-10", "B_2025-03-10")
        desk.plan["administrations"] = {n: {"form": n[0], "date": n[2:], "file": f"exports/{n}.csv"} for n in names}
        desk.plan["anchors"] = {"A-B": {"max": 16, "internal": True}}
        desk.plan["links"] = [{"new": names[1], "reference": names[0], "anchor": "A-B", "method": "tucker"}]
    desk.sign("B")
    before, item = raw_scores(desk.score("B_2025-03-10")), desk.items("B")[0]
    desk.plan.setdefault("forms", {}).setdefault("B", {})["dropped"] = [item]
    state = desk.run()
    assert (list(state.holds), state.plan.forms["B"].max, state.plan.anchors["A-B"].max) == (["B"], 39, 15)
    desk.sign("B", supersede=True)
    right = desk.read("B_2025-03-10")[item] == desk.windows.keys["B"]["key"][0]
    assert raw_scores(desk.score("B_2025-03-10")).tolist() == (before - right).tolist()


def test_dropping_an_item_of_the_base_form_cannot_move_the_standard_unseen(desk):
    desk.plan["forms"] = {"A": {"dropped": desk.items("A")[:1]}}
    with pytest.raises(PlanError, match="top score is 39"):
        desk.project()


def test_items_dropped_from_a_date_make_an_edition_and_leave_the_past_alone(desk):
    desk.sign("A")
    before, leaked = desk.score("A_2025-02-10").stdout, desk.items("A")[-6:]
    desk.give("A", "2025-03-10", leaked=leaked)
    desk.plan["forms"] = {"A": {"changes": [{"from": "2025-03-01", "dropped": leaked}]}}
    state, edition = desk.run(), "A from 2025-03-01"
    assert (state.holds, state.of("A"), state.of(edition)) == ({}, "published", "draft")
    # The edition is a part of the form, so its table is the line between the two totals of the earlier examinees.
    right = desk.right("A_2025-01-10", "A_2025-02-10")
    whole, part = right.sum(axis=1), right.drop(columns=leaked).sum(axis=1)
    line = whole.mean() + whole.std() / part.std() * (np.arange(35) - part.mean())
    np.testing.assert_allclose(desk.table(edition).equated, line)
    desk.sign(edition)
    assert desk.score("A_2025-02-10").stdout == before
    now = desk.right(BAD).drop(columns=leaked).sum(axis=1)
    assert raw_scores(desk.score(BAD)).tolist() == now.tolist()
    desk.give("B", "2025-04-10")
    state = desk.run()
    assert (state.plan.references["B"], state.plan.anchors[f"{edition}-B"].max) == ([edition], 10)
    assert desk.command("reproduce").exit_code == desk.command("report").exit_code == 0


def test_a_key_corrected_from_a_date_scores_only_later_examinees(desk):
    desk.sign("A")
    before, key = desk.score("A_2025-02-10").stdout, desk.windows.keys["A"]
    key.loc[0, "key"] = answer = "A" if key["key"][0] != "A" else "B"
    desk.give("A", "2025-03-10")
    desk.plan["forms"] = {"A": {"changes": [{"from": "2025-03-01", "rekey": {key["item"][0]: answer}}]}}
    desk.sign("A from 2025-03-01")
    assert raw_scores(desk.score(BAD)).tolist() == desk.right(BAD).sum(axis=1).tolist()
    assert desk.score("A_2025-02-10").stdout == before
    desk.read(BAD).head(3).to_csv(desk.file("A_late"), index=False)
    assert "depends on the date" in desk.score("A_late").output


def test_leaked_items_anchor_no_later_form_though_their_own_form_is_never_given_again(desk):
    leaked = desk.items("B")[:4]
    desk.give("B", "2025-03-10")
    desk.plan["anchors"] = {"A-B": {"without": leaked}}
    expected = desk.evaluated("B")
    desk.plan |= {"anchors": {}, "forms": {"A": {"changes": [{"from": "2025-03-01", "dropped": leaked}]}}}
    desk.sign("A")
    desk.sign("B")
    assert_same_table(desk.table("B"), expected)
    # What is dropped after publishing leaves the signed anchor alone.
    desk.plan["forms"]["A"]["changes"][0]["dropped"] = desk.items("B")[:5]
    state = desk.run()
    assert (state.of("B"), state.plan.anchors["A-B"].max) == ("published", 12)


def test_the_artifacts_show_a_held_administration_and_a_form_that_waits(desk):
    from equichain.publishing.attention import Attention
    from equichain.tasks import artifacts

    give_misprinted_booklets(desk)
    desk.windows.add_form("X")
    desk.give("X", "2025-04-10")
    desk.run()
    state = desk.state()
    shown = [show(state, Attention.of(state), ["A", "X"]) for show in (artifacts.findings, artifacts.summary)]
    assert f"| A | hold | Administration {BAD} is held" in shown[0].replace("\\", "")
    assert "| X | waiting | no link yet |" in shown[1]
