"""A slip in the reported scale or a cut is refused, and a score off the scale is flagged."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import equichain
from equichain.audit.reproduce import reproduce
from equichain.errors import PlanError
from equichain.readers.plan_file import parse_plan
from equichain.schemas.cuts import deciding_cuts
from tests.support.chains import groups, link, plan_of
from tests.support.projects import drafted

POINTS = [[0, 200], [40, 800]]
LATER = datetime.date(2030, 1, 1)


def base(**scale):
    return equichain.evaluate(plan_of("A", [], scale={"points": POINTS} | scale))


def shifted(by, **scale):
    """Form B's scores are worth exactly `by` more on form A."""
    group = groups("A")["A"].query("8 <= total <= 32")[["total"]]
    plan = plan_of("AB", [link("B", "A", "mean", design="random-groups")], scale={"points": POINTS} | scale)
    return equichain.evaluate(plan, {"A": group, "B": group - by})


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        ({"cuts": {"pass": 5600}}, "no score of base form A reaches 5600"),
        ({"cuts": {"pass": 56}}, "every score of base form A reaches 56"),
        ({"cuts": {"pass": 200}}, "every score"),
        ({"cuts": {"pass": 790}, "max": 780}, "no score"),
        ({"cuts": {"pass": 850}, "max": 900}, "no score"),
        ({"cuts": {"pass": [{"score": 560}, {"score": 5600, "from": LATER}]}}, "no score"),
        ({"cuts": {"pass": [{"score": 560, "from": LATER}]}}, "no cut is in force on 2020-01-01"),
        ({"max": 80}, "scale.max: 80 cuts off 41"),
        ({"min": 2000}, "scale.min: 2000 cuts off 41"),
        ({"round": 10000}, "every score of the base form reports 0"),
        ({"overrides": {"top": 8000}}, "overrides.top: 8000 is far off"),
        ({"overrides": {"bottom": 20}}, "overrides.bottom: 20 is far off"),
    ],
)
def test_a_slip_is_refused(scale, message):
    with pytest.raises(PlanError, match=message):
        base(**scale)


@pytest.mark.parametrize(
    ("scale", "lowest", "highest"),
    [
        ({"cuts": {"pass": 800, "some": 201}}, 200, 800),
        ({"cuts": {"perfect": 820}, "overrides": {"top": 820, "bottom": 0}}, 0, 820),
        ({"min": 400, "max": 750}, 400, 750),
        ({"cuts": {"pass": 560, "honors": [{"score": 700, "from": LATER}]}}, 200, 800),
    ],
)
def test_an_unusual_scale_is_not(scale, lowest, highest):
    assert list(base(**scale).table("A").reported[[0, 40]]) == [lowest, highest]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_a_cut_is_accepted_only_if_it_divides_the_scores(cut):
    if 200 < cut <= 800:
        base(cuts={"pass": cut})
    else:
        with pytest.raises(PlanError):
            base(cuts={"pass": cut})


def test_a_cut_that_one_linked_form_cannot_reach_and_the_advice():
    with pytest.raises(PlanError, match="no score of form B reaches 790, since it reports 155 to 755"):
        shifted(-3, cuts={"pass": 790}).cuts("B")
    with pytest.raises(PlanError, match="every score of form B reaches 230"):
        shifted(3, cuts={"pass": 230}).cuts("B")
    assert shifted(-3, cuts={"pass": 790}, max=800, overrides={"top": 800}).cuts("B").raw_cut[0] == 40
    assert shifted(3, cuts={"pass": 230}, min=200, overrides={"bottom": 200}).cuts("B").raw_cut[0] == 1


def test_a_date_before_every_cut():
    cuts = {"pass": [{"score": 560, "from": datetime.date(2020, 1, 2)}]}
    results = shifted(1, cuts=cuts)
    assert ["no cut" in set(results.findings(form).check) for form in "AB"] == [True, False]
    reported = np.array([200.0, 800.0])
    assert deciding_cuts(results.plan, results.plan.scale, LATER, "A", {}.get, reported) == {"pass": 560}
    with pytest.raises(PlanError, match="no cut is in force on 2020-01-01"):
        deciding_cuts(results.plan, results.plan.scale, datetime.date(2020, 1, 1), "A", {}.get, reported)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_cut_mistyped_after_publication(tmp_path, in_a_file):
    office = drafted(tmp_path)
    office.publish("F2", "a test", override=True)
    office.plan["scale"]["cuts"]["pass"] = 2100
    if in_a_file:
        (office.folder / "scale.csv").write_text("raw,scaled\n0,100\n40,300\n")
        del office.plan["scale"]["points"]
        office.plan["scale"]["file"] = "scale.csv"
    before = office.stored_files()
    for arguments in (["status"], ["score", office.file("A2"), "--form", "F2"]):
        result = office.command(*arguments)
        assert (result.exit_code, "reaches 2100" in result.output) == (2, True)
    with pytest.raises(PlanError, match="reaches 2100"):
        office.run()
    assert office.stored_files() == before
    assert not any(each.differences for each in reproduce(office.project().store))


def test_a_stored_plan_with_such_a_cut_can_still_be_read():
    assert parse_plan(plan_of("A", [], scale={"points": POINTS, "cuts": {"pass": 5600}})).scale.cuts == {"pass": 5600}


@pytest.mark.parametrize(
    ("by", "limits", "rows"),
    [
        (3, {}, [38, 39, 40]),
        (-3, {}, [0, 1, 2]),
        (3, {"max": 8000}, [38, 39, 40]),
        (3, {"min": 200, "max": 800}, []),
        (3, {"max": 830}, []),
        (0, {}, []),
    ],
)
def test_scores_off_the_scale_are_flagged_and_warned_of(by, limits, rows):
    results = shifted(by, **limits)
    table, found = results.table("B"), results.findings("B").query("check == 'off the scale'")
    assert list(table.raw[table.flag.str.contains("off the reported scale")]) == rows
    assert list(found.level) == ["warning"] * bool(rows)
    assert all("min = 200 and max = 800" in message for message in found.message)


def test_a_run_refuses_a_cut_that_a_linked_form_cannot_reach(tmp_path):
    office = drafted(tmp_path)
    table = office.table("F2")
    office.plan["scale"]["cuts"]["pass"] = 300 if table.reported.max() < 300 else 101
    with pytest.raises(PlanError, match="score of form F2 reaches"):
        office.run()


def test_a_cut_typed_as_a_proportion():
    plan = {"base": "A", "forms": {"A": {"max": 40}}, "scale": {"points": [[0, 0], [40, 100]], "cuts": {"pass": 0.7}}}
    with pytest.raises(PlanError, match="looks like a proportion"):
        equichain.evaluate(plan)
    plan["scale"] |= {"points": [[0, 0], [40, 1]], "round": 0.01}
    assert equichain.evaluate(plan).table("A").reported[28] == 0.7
