"""A publication never passes for sound, or for this program's, when the plan and files say otherwise."""

import copy
import csv
import json

import pytest

from equichain.audit.verify import verify
from equichain.errors import PlanError
from equichain.flows.equate import publish_clean
from equichain.publishing.attention import clean_drafts
from equichain.report.page import report_html
from equichain.report.plan_check import PlanCheck
from tests.support.projects import drafted


@pytest.fixture
def office(tmp_path):
    office = drafted(tmp_path)
    office.publish("F3")
    return office


def remove(office):
    del office.plan["forms"]["F3"], office.plan["administrations"]["A3"], office.plan["links"][1]


def rename(office):
    office.plan["forms"]["G"] = office.plan["forms"].pop("F3")
    office.plan["administrations"]["A3"]["form"] = "G"


def states(office, *options):
    printed = office.command("table", "F3", "--format=csv", *options).stdout
    return {row["state"] for row in csv.DictReader(printed.splitlines())}


def said(office):
    outputs = [office.command(*words).stdout for words in (["table", "F3"], ["why", "F3"], ["status"])]
    return [
        " ".join(text.split()) for text in (*outputs, report_html(office.history(), PlanCheck(office.state(), None)))
    ]


@pytest.mark.parametrize("leave", [remove, rename])
def test_a_form_that_has_left_the_plan_says_so_and_says_when_its_reference_is_superseded(office, leave):
    leave(office)
    assert states(office) == states(office, "--version", 1) == {"removed"}
    office.run()
    for text in said(office):
        assert "removed from the plan" in text or "no longer in the plan" in text
        assert "that has been superseded" not in text
    office.add_late_records("A2")
    office.run()
    office.publish("F2", "late records", supersede=True)
    for text in said(office):
        assert "rests on a version of form F2 that has been superseded" in text
    assert "superseded" in json.loads(office.command("why", "F3", "--format=json").stdout)["notes"][1]
    assert verify(office.project().store).lines == []


def test_a_form_that_is_put_back_is_published_again(office):
    whole = copy.deepcopy(office.plan)
    remove(office)
    office.run()
    office.plan = whole
    assert states(office) == {"published"}
    assert office.run().of("F3") == "published"
    assert office.command("table", "F3").stderr == ""


def test_table_tells_of_changes_that_no_run_has_seen(office):
    office.add_late_records("A1")
    assert "have changed since the last run" in " ".join(office.command("table", "F3").stderr.split())
    office.plan["scale"]["round"] = 5
    assert "form F3 is held" in office.command("table", "F3").stderr


def test_another_programs_plan_is_refused_and_a_renamed_program_is_not(office):
    office.plan["name"] = "Another program"
    for name in ("A1", "A2", "A3"):
        office.add_late_records(name, 1)
    before = office.stored_files()
    with pytest.raises(PlanError, match="belongs to the program 'Test program'"):
        office.run()
    assert office.command("table", "F3").exit_code == 2
    assert office.stored_files() == before
    office.plan["name"] = "Test program"
    office.run()
    office.plan["name"] = "Renamed"
    office.add_form()
    assert "F4" in office.run().drafts


def test_a_draft_is_not_published_automatically_once_the_plan_has_been_edited(tmp_path):
    office = drafted(tmp_path)
    office.plan["operations"] = {"publish": "clean", "settle_seconds": 0}
    as_the_run_began = office.run().project
    office.plan["operations"]["publish"] = "never"
    office.project()
    assert publish_clean(as_the_run_began, office.path) == []
    assert office.history().publications == {}


def test_a_published_form_that_was_renamed_is_never_published_automatically(tmp_path):
    office = drafted(tmp_path)
    office.plan["operations"] = {"publish": "clean", "settle_seconds": 0}
    office.plan["scale"] |= {"min": 100, "max": 300}
    office.run()
    office.publish("F2")
    unsigned = office.copy(tmp_path / "unsigned")
    office.publish("F3")
    rename(office)
    rename(unsigned)
    assert clean_drafts(unsigned.run()) == ["G"]
    assert clean_drafts(office.run()) == []
    assert office.history().state("G") == "draft"
