"""A raw cut whose form is corrected: each version is judged by what the cut reported under it."""

import io
import json

import pandas as pd
import pytest

from equichain.errors import HeldError
from tests.support.arrivals import Desk

ON_A, ON_B, ON_C = "A_2025-01-10", "B_2025-03-10", "C_2025-04-10"


@pytest.fixture
def desk(tmp_path):
    """The cut is 26 on form B. All is published, and then four of B's own items are dropped."""
    desk = Desk(tmp_path)
    desk.give("B", "2025-03-10")
    desk.windows.add_form("C", "B")
    desk.give("C", "2025-04-10")
    desk.plan["scale"]["cuts"] = {"pass": {"raw": 26, "form": "B"}}
    desk.sign("C")
    desk.first_cut = desk.table("B").reported[26]
    desk.plan["forms"] = {"B": {"dropped": desk.items("B")[17:21]}}
    desk.run()
    return desk


def passes(desk, name, *options):
    return pd.read_csv(io.StringIO(desk.score(name, *options).stdout))["cut pass"] == "pass"


def rescored(desk):
    return pd.read_csv(io.StringIO(desk.command("rescore", desk.file(ON_C), "--format", "csv").stdout))


def outcome(desk, form):
    (changes,) = json.loads(desk.command("diff", form, "--format", "json").stdout)
    return changes["outcomes"][0]


def test_diff_rescore_and_the_first_version_show_whom_the_cut_moves(desk):
    totals = desk.right(ON_C).sum(axis=1)
    before = desk.table("C").reported[totals].to_numpy() >= desk.first_cut
    on_b, on_c, drafted = outcome(desk, "B"), outcome(desk, "C"), rescored(desk)
    assert (on_b["raw_cut_before"], on_b["raw_cut_after"]) == (26, 26)
    assert on_b["passed_before"] == (desk.right(ON_B).sum(axis=1) >= 26).sum()
    desk.sign("B", supersede=True, override=True)
    pd.testing.assert_frame_equal(rescored(desk), drafted)
    desk.sign("C", supersede=True, override=True)
    after = desk.table("C").reported[totals].to_numpy() >= desk.table("B").reported[26]
    assert (on_c["passed_before"], on_c["now_fail"]) == (before.sum(), (before & ~after).sum())
    assert drafted.id.tolist() == desk.read(ON_C).id[before != after].tolist() != []
    pd.testing.assert_frame_equal(rescored(desk), drafted)
    assert (passes(desk, ON_C, "--version", 1) == before).all()
    assert (passes(desk, ON_C) == after).all()


def test_a_superseded_version_keeps_the_cut_of_a_later_form(desk):
    desk.sign("C", supersede=True, override=True)
    desk.plan["scale"]["round"] = 2
    desk.sign("C", supersede=True, override=True)
    assert (passes(desk, ON_A, "--version", 1) == (100 + 10 * desk.right(ON_A).sum(axis=1) >= desk.first_cut)).all()


def test_a_published_forms_pass_rate_does_not_follow_a_held_draft(desk):
    decision = desk.history().current("A").decisions[0]
    assert (decision.score, decision.pass_rate) == (desk.first_cut, pytest.approx(passes(desk, ON_A).mean()))
    assert desk.command("reproduce").exit_code == 0
    desk.sign("C", supersede=True, override=True)
    desk.run()
    assert desk.history().current("A").decisions[0].score == desk.table("B").reported[26] != desk.first_cut


def test_superseding_cannot_move_the_standard_unseen(desk):
    with pytest.raises(HeldError, match=f"state it as score = {desk.first_cut:g}"):
        desk.sign("B", supersede=True)
    desk.plan["scale"]["cuts"] = {"pass": float(desk.first_cut)}
    assert desk.sign("B", supersede=True)[0].overridden == []
