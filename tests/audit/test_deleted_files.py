"""A file that has been deleted holds no publication, and hides no change to the plan."""

import numpy as np
import pandas as pd
import pytest

from equichain.errors import DataError
from tests.support.projects import Office, assert_same_table, drafted


@pytest.fixture
def learner(tmp_path):
    """F3 is linked to F1, and published. It learns from the link of F2, which is not."""
    office = Office.new(tmp_path, forms=3, double=True)
    office.plan["links"] = [link for link in office.plan["links"] if link["anchor"] != "V2_3"]
    office.plan["links"][1]["shrink"] = "pointwise"
    office.run()
    assert [each.form for each in office.publish("F3", "a test", override=True)] == ["F1", "F3"]
    return office


def test_the_deleted_file_of_an_unpublished_prior_holds_nothing(learner):
    learner.file("A2").unlink()
    for _ in range(2):
        done = learner.run()
        assert (done.holds, done.files_missing, done.of("F3")) == ({}, ["A2"], "published")
    assert "No published form's past has changed" in learner.command("diff").stdout


def test_a_form_is_superseded_with_the_stored_data_of_its_prior(learner):
    learner.add_late_records("A3")
    expected = learner.evaluated("F3")
    learner.file("A2").unlink()
    assert learner.run().holds["F3"][0] == "The data of A3 changed."
    assert learner.command("diff").exit_code == 0
    learner.publish("F3", "late records", supersede=True, override=True)
    assert_same_table(learner.table("F3"), expected)


def test_a_changed_file_of_an_unpublished_prior_still_holds(learner):
    learner.add_late_records("A2")
    assert "Prior" in learner.run().holds["F3"][0]


def test_a_deleted_file_that_nothing_published_rests_on_is_awaited(tmp_path):
    office = drafted(tmp_path)
    office.publish("F2")
    office.file("A3").unlink()
    assert office.run().waiting == {"F3": ["A3"]}


@pytest.fixture(params=["ids.csv", "key.csv"])
def listed(request, tmp_path):
    """A published F2 whose answers are read with a key and a list of ids, and the name of one of those."""
    office, random = Office.new(tmp_path, forms=2), np.random.default_rng(1)
    items = [f"q{number}" for number in range(40)]
    right = random.random((400, 40)) < random.beta(6, 4, (400, 1))
    answers = pd.DataFrame(np.where(right, "A", "B"), columns=items)
    office.write("A2", answers.assign(id=[f"p{number}" for number in range(400)]))
    pd.DataFrame({"item": items, "key": "A"}).to_csv(tmp_path / "key.csv", index=False)
    (tmp_path / "ids.csv").write_text("id\np1\np2\n")
    office.plan["forms"]["F2"]["items"] = "key.csv"
    office.plan["administrations"]["A2"]["exclude"] = [{"reason": "voided", "ids": "ids.csv"}]
    office.plan["administrations"]["A2"]["layout"] = "responses"
    office.plan["anchors"] = {}
    office.plan["links"] = [{"new": "A2", "reference": "A1", "method": "linear", "design": "random-groups"}]
    office.run()
    office.publish("F2", "a test", override=True)
    return office, request.param


def test_a_deleted_key_or_list_of_ids_holds_nothing_until_the_data_change(listed):
    office, name = listed
    (office.folder / name).unlink()
    done = office.run()
    assert (done.holds, done.files_missing, done.of("F2")) == ({}, ["A2"], "published")
    assert f"Missing: {name}." in office.command("status").stdout
    office.write("A2", office.read("A2").head(300))
    with pytest.raises(DataError, match=name):
        office.run()


def test_an_edited_key_or_list_of_ids_that_stored_data_cannot_take_is_refused(listed):
    office, name = listed
    office.file("A2").unlink()
    assert office.run().holds == {}
    path = office.folder / name
    path.write_text(path.read_text().replace("q0,A", "q0,B").replace("p2", "p3"))
    with pytest.raises(DataError, match=f"is missing, so the change to {name}"):
        office.run()


def test_an_exclusion_that_stored_data_cannot_take_is_refused(tmp_path):
    office = drafted(tmp_path)
    office.publish("F2")
    office.file("A2").unlink()
    office.plan["data"] = {"exclude": [{"reason": "low", "column": "total", "below": 12}]}
    with pytest.raises(DataError, match=r"A2\.csv: is missing, so the change to `exclude`"):
        office.run()
    for name in ("A1", "A2"):
        office.plan["administrations"][name]["exclude"] = []
    assert "F2" not in office.run().holds


def test_a_deleted_file_behind_a_collateral_plan_stops_a_run_and_holds_nothing(tmp_path):
    office, other = drafted(tmp_path), drafted(tmp_path / "other")
    office.plan["collateral"] = [{"plan": "../other/program/equating.toml"}]
    office.plan["links"][1]["shrink"] = "pointwise"
    office.run()
    office.publish("F3", "a test", override=True)
    other.file("A3").unlink()  # Its link is no earlier than F3's, and so is not a prior.
    assert office.run().holds == {}
    scores = other.file("A2").read_bytes()
    other.file("A2").unlink()
    with pytest.raises(DataError, match=r"A2\.csv.*is missing.*Put the file back"):
        office.run()
    assert office.state().holds == office.history().holds == {}
    other.file("A2").write_bytes(scores)
    assert office.run().holds == {}
