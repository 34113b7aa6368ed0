"""Findings about what a conversion takes on trust, and advice that works when it is followed."""

import re
import tomllib

import numpy as np
import pytest

import equichain
from equichain.errors import HeldError
from equichain.simulation.programs import simulated_program
from tests.support.chains import groups, plan_of
from tests.support.projects import Office, drafted, redone


def found(program, form, check):
    findings = equichain.evaluate(program.plan, program.data).findings(form)
    return list(findings.message[findings.check == check])


def test_a_guess_holds_until_it_is_confirmed_and_changes_no_number(tmp_path):
    office = drafted(tmp_path)
    before = office.table("F2")
    office.plan["links"][0]["unconfirmed"] = ["anchor"]
    assert list(office.run().holds) == ["F2"]
    assert office.table("F2").equals(before)
    with pytest.raises(HeldError, match='delete "anchor"'):
        office.publish("F3")
    del office.plan["links"][0]["unconfirmed"]
    assert redone(office.run()) <= {"checks F2"}
    assert [each.form for each in office.publish("F2")] == ["F1", "F2"]


@pytest.mark.parametrize(
    ("sizes", "behind", "own", "reference"),
    [
        ([2000, 25, 2000], {"shrink": "hierarchical"}, {}, "A1"),
        ([2000, 25, 25, 25, 2000], {"shrink": "hierarchical"}, {}, "A1"),
        ([2000, 25, 2000], {"shrink": "bayes-synthetic"}, {"method": "kernel", "weight": 1, "bandwidth": 1}, "A1"),
        ([2000, 25, 25, 2000], {"shrink": "synthetic", "synthetic_weight": 0.3}, {}, "A1"),
        ([2000, 25, 2000], {"shrink": "pointwise", "method": "circle-arc"}, {"method": "circle-arc"}, "A1"),
        ([25, 25, 2000], {"shrink": "hierarchical"}, {"method": "chained-kernel", "presmooth": {"degree": 3}}, None),
    ],
)
def test_each_remedy_for_a_shrunk_reference_works(sizes, behind, own, reference):
    def program():
        made = simulated_program(len(sizes), sizes, items=40, anchor_items=14, method="chained-linear", one_anchor=True)
        made.plan["links"] = [each | behind for each in made.plan["links"][:-1]] + [made.plan["links"][-1] | own]
        return made

    last = f"F{len(sizes)}"
    (message,) = found(program(), last, "shrunk reference")
    assert re.findall(r'reference = "(\w+)"', message) == [reference] * bool(reference)
    if reference:
        relinked = program()
        relinked.plan["links"][-1]["reference"] = reference
        assert not found(relinked, last, "shrunk reference") + found(relinked, last, "sample size")
    joint = program()
    for new, edits in re.findall(r"give (\w+) -> \w+ ([^;.]+)", message):
        (link,) = (each for each in joint.plan["links"] if each["new"] == new)
        for edit in edits.split(", "):
            link.pop(edit[3:]) if edit.startswith("no ") else link.update(tomllib.loads(edit))
    assert not found(joint, last, "shrunk reference")
    assert len({link["shrink"] for link in joint.plan["links"]}) == 1


@pytest.mark.parametrize(
    ("keys", "same_day", "warned"), [({}, False, True), ({}, True, False), ({"design": "random-groups"}, False, False)]
)
def test_groups_of_different_dates_are_not_taken_as_random_in_silence(keys, same_day, warned):
    plan, data = plan_of("AB", [{"new": "B", "reference": "A", "method": "mean"} | keys], anchors={}), groups("AB")
    if same_day:
        plan["administrations"]["B"]["date"] = plan["administrations"]["A"]["date"]
    results = equichain.evaluate(plan, data)
    assert ("unstated design" in set(results.findings("B").check)) is warned
    np.testing.assert_allclose(results.table("B").equated[0], data["A"].total.mean() - data["B"].total.mean())


def test_pointwise_with_no_priors_is_still_a_small_sample():
    program = simulated_program(3, 25, method="chained-linear", shrink="pointwise")
    assert [len(found(program, form, "sample size")) for form in ("F2", "F3")] == [1, 0]


@pytest.mark.parametrize(("gone", "warned"), [("A2", True), ("A3", False)])
def test_a_collateral_plan_that_has_lost_an_earlier_file(tmp_path, gone, warned):
    other = Office.new(tmp_path / "other")
    other.project()
    other.file(gone).unlink()
    office = Office.new(tmp_path / "own", forms=2)
    office.plan["administrations"]["A2"]["date"] = other.plan["administrations"]["A3"]["date"]
    office.plan["links"][0]["shrink"] = "hierarchical"
    office.plan["collateral"] = [{"plan": "../other/equating.toml"}]
    office.run()
    checks = {finding.check for finding in office.history().current("F2").findings}
    assert ("absent collateral" in checks) is warned


def test_a_run_follows_the_confirming_of_a_form_and_the_limits_of_the_scale(tmp_path):
    office = drafted(tmp_path)
    office.plan["forms"]["F2"]["unconfirmed"] = ["items"]
    assert list(office.run().holds) == ["F2"]
    assert "off the scale" in {finding.check for finding in office.history().current("F2").findings}
    del office.plan["forms"]["F2"]["unconfirmed"]
    office.plan["scale"] |= {"min": 100, "max": 300}
    assert not office.run().holds
    assert not office.history().current("F2").findings
