"""Cuts that are stated as raw scores, a scale that starts afresh, and pass rates of everyone."""

import io

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.errors import PlanError
from tests.support.arrivals import Desk, pools
from tests.support.projects import assert_same_table

RESTART = {"from": "2025-06-01", "form": "B", "points": [[0, 0], [40, 1000]], "min": 0, "max": 1000}
NEW_BASE = "B from 2025-06-01"


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.give("B", "2025-03-10")
    desk.give("B", "2025-04-10")
    desk.windows.add_form("C", "B")
    return desk


def decisions(desk, form):
    desk.run()
    stored = pd.DataFrame(desk.history().current(form).decisions)
    pd.testing.assert_frame_equal(stored, equichain.evaluate(desk.path).cuts(form), check_dtype=False)
    return stored.set_index("administration")


def scores(desk, name):
    result = desk.score(name)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.long
def test_pass_rates_cover_everyone_with_the_samples_beside_them(desk):
    desk.plan["data"] = {"exclude": [{"reason": "repeaters", "column": "attempt", "above": 1}]}
    row = decisions(desk, "B").loc[name := "B_2025-03-10"]
    passed, first = desk.right(name).sum(axis=1) >= row.raw_cut, desk.read(name).attempt == 1
    assert (row.n, row.sample_n) == (300, first.sum())
    assert (row.pass_rate, row.sample_pass_rate) == pytest.approx((passed.mean(), passed[first].mean()))
    assert desk.command("reproduce").exit_code == desk.command("report").exit_code == 0
    assert f"{passed[first].mean():.1%} of {first.sum()}" in (desk.folder / "report.html").read_text()


@pytest.mark.long
def test_a_cut_is_stated_as_a_raw_score_on_a_linked_form(desk):
    desk.sign("B")
    desk.plan["scale"]["cuts"] = {"pass": [{"score": 340}, {"raw": 30, "form": "B", "from": "2025-04-01"}]}
    desk.give("C", "2025-05-10")
    reported = desk.table("B").reported[30]
    on_b, on_c = decisions(desk, "B"), decisions(desk, "C")
    assert (on_b.score.tolist(), on_b.raw_cut.iloc[1], on_c.score.tolist()) == ([340, reported], 30, [reported])
    assert not desk.state().holds
    scored = scores(desk, "B_2025-04-10")
    assert (scored["cut pass"] == "pass").tolist() == (scored.raw >= 30).tolist()


@pytest.mark.long
def test_nobody_is_judged_by_a_raw_cut_whose_form_is_not_published(desk):
    desk.plan["scale"]["cuts"] = {"pass": {"raw": 30, "form": "B"}}
    desk.sign("A")
    assert "form B is not published" in " ".join(desk.score("A_2025-01-10").output.split())


@pytest.mark.long
def test_a_raw_cut_that_rounding_cannot_keep_apart_is_refused(desk):
    desk.plan["scale"] |= {"round": 100, "cuts": {"pass": {"raw": 30, "form": "A"}}}
    with pytest.raises(PlanError, match="29 and 30 of form A both report 400"):
        desk.run()


@pytest.mark.long
def test_after_a_restart_errors_run_from_its_form_and_the_past_stands(desk):
    desk.sign("B")
    before, table = desk.score("B_2025-04-10").stdout, desk.table("B")
    desk.plan["restarts"] = [RESTART | {"cuts": {"pass": {"raw": 28, "form": "B"}}}]
    desk.give("B", "2025-06-10")
    desk.give("C", "2025-07-10")
    state = desk.run()
    assert (state.holds, state.of("B"), state.plan.chain("C")) == ({}, "published", [NEW_BASE, "C"])
    assert pools(state, "C")[1] == ["B_2025-03-10", "B_2025-04-10", "B_2025-06-10"]
    assert_same_table(desk.table("B"), table, 0)
    assert desk.table(NEW_BASE).reported.tolist() == list(range(0, 1001, 25))
    assert decisions(desk, "C").score.tolist() == [700]
    desk.sign("C")
    assert desk.state().recorded
    assert desk.score("B_2025-04-10").stdout == before
    scored = scores(desk, "B_2025-06-10")
    assert (scored.reported == 25 * scored.raw).all()
    assert desk.command("reproduce").exit_code == desk.command("report").exit_code == 0

    # The same table comes from a program that began with B.
    for path in (desk.folder / "exports").glob("A_*"):
        path.unlink()
    restarted, columns = desk.table("C"), ["equated", "se", "reported"]
    desk.plan = {"base": "B", "arrivals": desk.plan["arrivals"], "scale": {"points": RESTART["points"], "min": 0}}
    desk.plan["scale"]["max"] = 1000
    np.testing.assert_allclose(restarted[columns], desk.evaluated("C")[columns])


def test_an_older_form_that_is_given_after_a_restart_is_linked_anew(desk):
    desk.plan["restarts"] = [RESTART]
    desk.give("A", "2025-08-10")
    state = desk.run()
    assert pools(state, "A from 2025-06-01") == (["A_2025-08-10"], ["B_2025-03-10", "B_2025-04-10"])
    assert state.plan.chain("A from 2025-06-01") == [NEW_BASE, "A from 2025-06-01"]


def test_a_listed_link_cannot_cross_a_restart(desk):
    desk.plan["restarts"] = [RESTART]
    desk.give("C", "2025-07-10")
    desk.plan["links"] = [{"new": "C_2025-07-10", "reference": "A_2025-01-10", "method": "linear"}]
    with pytest.raises(PlanError, match="form A is not"):
        desk.project()
