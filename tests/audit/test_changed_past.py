"""What holds a published form, what does not, and the two ways out."""

import shutil

import numpy as np
import pytest

from equichain.errors import DataError, HeldError, PlanError
from equichain.publishing.compared_versions import held_changes, latest_change
from equichain.publishing.keeping import keep, withdraw
from tests.support.projects import assert_same_table, drafted, simulated


@pytest.fixture
def office(tmp_path):
    """F1 and F2 are published, and F3 is a draft."""
    office = drafted(tmp_path)
    office.publish("F2")
    return office


def kept(office, form=None):
    return keep(office.state(), form, "director", "scores were reported")


HARMLESS = {
    "resaved file": lambda office: office.write("A1", office.read("A1")[::-1], sep="\t"),
    "frequency table": lambda office: office.write("A1", office.read("A1").value_counts().reset_index()),
    "cut": lambda office: office.plan["scale"]["cuts"].update({"pass": 230}),
    "name": lambda office: office.plan.update(name="Renamed"),
    "design spelled out": lambda office: office.plan["links"][0].update(design="anchor"),
    "check limit": lambda office: office.plan.update(checks={"pile": 0.001}),
    "later form": lambda office: office.add_form(),
    "later link's method": lambda office: office.plan["links"][1].update(method="levine"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_these_do_not_change_the_past(office, change):
    HARMLESS[change](office)
    done = office.run()
    assert (done.holds, done.of("F2")) == ({}, "published")
    assert office.history().draft("F2") is None


CHANGES = {
    "The data of A2 changed": lambda office: office.add_late_records("A2"),
    "The data of A1 changed": lambda office: office.plan["links"][0].update(
        exclude=[{"reason": "low", "column": "total", "below": 12}]
    ),
    "method from tucker to levine": lambda office: office.plan["links"][0].update(method="levine"),
    "The reported scale changed": lambda office: office.plan["scale"].update(round=5),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_changed_past_holds_the_form_and_those_after_it_until_it_is_kept(office, words):
    published, draft = office.table("F2"), office.table("F3")
    CHANGES[words](office)
    done = office.run()
    assert words in " ".join(done.holds["F2"])
    assert done.holds == office.history().holds
    assert done.of("F3") == "held"
    assert office.table("F2").equals(published)
    assert_same_table(office.table("F3"), office.evaluated("F3"))
    with pytest.raises(HeldError, match="--supersede"):
        office.publish("F3")

    kept(office, "F2")
    assert office.run().holds == {}
    assert office.table("F2").equals(published)
    np.testing.assert_allclose(office.table("F3")[["equated", "se"]], draft[["equated", "se"]], atol=1e-10)
    office.publish("F3")
    assert office.run().holds == {}
    assert office.state().recorded


def test_putting_the_past_back_lifts_the_hold(office):
    original = office.read("A1")
    office.add_late_records("A1")
    assert set(office.run().holds) == {"F2", "F3"}
    office.write("A1", original)
    assert office.run().holds == {}


def test_superseding_leaves_every_version_readable(office):
    first = office.table("F2")
    office.add_late_records("A2")
    office.run()
    assert [(each.form, each.version) for each in office.publish("F2", "late records", supersede=True)] == [("F2", 2)]
    assert office.history().holds == office.run().holds == {}
    old, new = office.history().versions("F2")
    assert (old.state, new.state) == ("superseded", "published")
    assert old.conversion.columns["equated"].tolist() == first.equated.tolist()
    assert_same_table(office.table("F2"), office.evaluated("F2"))
    assert latest_change(office.state(), "F2")[0].inputs == ["The data of A2 changed."]


@pytest.mark.long
def test_keeping_covers_one_change_only_and_can_be_withdrawn(office):
    office.add_late_records("A2")
    with pytest.raises(HeldError, match="equichain run"):
        kept(office)
    office.run()
    assert kept(office) == {"F2": ["The data of A2 changed."]}
    with pytest.raises(PlanError, match="no published form has changed"):
        kept(office)
    assert withdraw(office.project(), "F2", "director", "an appeal") == ["F2"]
    assert "F2" in office.run().holds
    kept(office)
    office.add_late_records("A2", 1)
    assert "F2" in office.run().holds


def test_stored_data_are_kept_for_every_form_that_reads_them(office):
    office.publish("F3")
    office.add_late_records("A2")
    office.run()
    assert set(kept(office, "F2")) == {"F2", "F3"}
    assert office.run().holds == {}
    assert "Kept: the stored data of A2" in office.command("status").stdout


def test_a_form_cannot_be_kept_on_a_superseded_one_or_with_other_links(office):
    office.publish("F3")
    office.add_late_records("A1")
    office.run()
    office.publish("F2", "late records", supersede=True)
    assert "superseded" in office.run().holds["F3"][0]
    with pytest.raises(HeldError, match="one scale cannot hold both"):
        kept(office)
    office.publish("F3", "late records", supersede=True)
    office.plan["links"][1]["name"] = "renamed"
    office.run()
    with pytest.raises(HeldError, match="set of links"):
        kept(office)


def test_a_later_link_that_outgrows_the_kept_data_is_held_and_keeps_its_covariance(office):
    office.publish("F3")
    office.add_form()
    expected, independent = office.evaluated("F4").se, office.evaluated("F4").se_independent
    del office.plan["forms"]["F4"], office.plan["administrations"]["A4"], office.plan["links"][-1]
    frame = office.read("A3")
    office.write("A3", frame.iloc[[*range(len(frame)), *range(6)]])
    office.run()
    kept(office)
    office.add_form()
    done = office.run()
    assert list(done.holds) == ["F4"]
    assert "lack a column" in done.holds["F4"][0]
    assert np.abs(office.table("F4").se / expected - 1).max() < 0.02 < np.abs(independent / expected - 1).max() / 2


def test_cuts_for_a_kept_table_stay_on_its_own_scale(office):
    before = office.history().current("F2").decisions
    office.plan["scale"] = {"points": [[0, 0], [40, 40]], "cuts": {"pass": 30}}
    office.run()
    kept(office)
    office.run()
    assert office.history().current("F2").decisions == before
    assert office.history().current("F3").decisions[0].score == 30


def test_a_changed_prior_holds_the_form_that_learned_from_it(office):
    def write_history(shift, separator=","):
        rows = [f"old,2000-01-01,40,40,{raw},{raw + shift},0.4" for raw in range(41)]
        text = "\n".join(["equating,date,new_max,reference_max,raw,equated,se", *rows])
        (office.folder / "history.csv").write_text(text.replace(",", separator))

    write_history(0.5)
    office.plan["collateral"] = [{"file": "history.csv"}]
    office.plan["links"][1]["shrink"] = "pointwise"
    office.run()
    office.publish("F3")
    write_history(0.5, "\t")
    assert office.run().holds == {}
    write_history(0.6)
    assert office.run().holds == {"F3": ["Prior old changed."]}
    (office.folder / "history.csv").unlink()
    assert office.command("status").exit_code == office.command("table", "F3").exit_code == 0
    with pytest.raises(DataError, match=r"history\.csv"):
        office.run()


def test_deleted_files_lose_nothing_that_is_published(office):
    office.publish("F3")
    published = office.table("F3")
    shutil.rmtree(office.folder / "data")
    done = office.run()
    assert (done.files_missing, done.holds, done.of("F3")) == (["A1", "A2", "A3"], {}, "published")
    assert office.table("F3").equals(published)
    (office.folder / "data").mkdir()
    office.add_form()
    assert office.run().waiting == {"F4": ["A3"]}
    office.write("A3", simulated().data["A3"])
    assert office.run().of("F4") == "draft"


def test_diff_counts_the_scores_that_move_and_the_decisions_that_change(office):
    before, frame = office.table("F2"), office.read("A1")
    office.write("A1", frame.assign(total=np.where(frame.total - frame.V1_2 >= 2, frame.total - 2, frame.total)))
    office.run()
    changes, later = held_changes(office.state())
    after, totals = office.evaluated("F2"), office.read("A2").total
    was, now = before.reported.to_numpy()[totals], after.reported.to_numpy()[totals]
    assert [move.raw for move in changes.moves] == before.raw[before.reported != after.reported].tolist()
    assert sum(move.examinees for move in changes.moves) == (was != now).sum()
    (outcome,) = changes.outcomes
    assert (outcome.now_pass, outcome.now_fail) == (0, ((was >= 210) & (now < 210)).sum())
    assert outcome.passed_before - outcome.pass_after == outcome.now_fail > 0
    assert [file.administration for file in changes.files] == ["A1"]
    assert (later.form, later.before, later.inputs) == (
        "F3",
        "the earlier draft",
        ["Form F2, on which it rests, changed."],
    )
