"""What stands, and what is over, after a person's decision or an upgrade. None of this needs Prefect's server."""

import zipfile

from equichain.flows.last_run import LastRun
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.publishing.attention import Attention
from equichain.publishing.releasing import release_scores, withheld_lines
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.store import Store
from equichain.tasks import artifacts
from tests.support.arrivals import Desk
from tests.support.outcomes import record_outcome
from tests.support.projects import drafted
from tests.support.stored_formats import FORMAT_1

JANUARY, FEBRUARY = "A_2025-01-10", "A_2025-02-10"


def test_a_supersede_leaves_nothing_to_do_unless_it_changes_another_hold(tmp_path):
    office = drafted(tmp_path)
    office.publish("F3")
    office.add_late_records("A2")
    office.run()
    office.publish("F2", "Late records", supersede=True)
    assert not office.state().recorded, "F3 is now held for another reason"
    office.publish("F3", "Late records", supersede=True)
    assert office.command("status").output.endswith("Nothing to do.\n")
    head = office.history().head
    assert (office.run().holds, office.history().holds, office.history().head) == ({}, {}, head)

    signed = office.table("F3")
    office.add_late_records("A2")
    assert list(office.run().holds) == ["F2", "F3"]
    assert office.command("keep", "--by", "me", "--reason", "Too late").exit_code == 0
    assert (office.run().holds, office.table("F3").equals(signed)) == ({}, True)


def test_outdated_scores_hold_the_program_until_each_is_scored_again(tmp_path):
    desk = Desk(tmp_path)
    desk.plan["operations"] = {"scores": "released", "settle_seconds": 0}
    desk.sign("A")
    release_scores(desk.state())
    desk.score(JANUARY)
    record_outcome(desk.path)

    desk.plan["scale"]["cuts"] = {"pass": 360}
    desk.run()
    release_scores(desk.state())
    assert [(each.kind, each.subjects) for each in record_outcome(desk.path)] == [("held", [JANUARY, FEBRUARY])]
    desk.score(JANUARY)
    assert [line.partition(".")[0] for line in withheld_lines(desk.state())] == [f"Outdated: the scores of {FEBRUARY}"]
    assert (Attention.of(desk.state()).name, record_outcome(desk.path)) == ("Held", [])
    desk.score(FEBRUARY)
    assert (Attention.of(desk.state()).all_clear, withheld_lines(desk.state())) == (True, [])


def test_an_upgrade_repeats_no_alert_and_no_news_of_publications(tmp_path):
    with zipfile.ZipFile(FORMAT_1 / "program.zip") as zipped:
        zipped.extractall(tmp_path)
    store = Store(str(tmp_path / "store"))
    entries = [entry for _, entry in log.entries(store, log.latest(store))]
    kept = next(entry.number for entry in entries if entry.action == "keep")
    for name in (log.HEAD, *(log.slot(entry.number) for entry in entries if entry.number >= kept)):
        (tmp_path / "store" / name).unlink()  # The store is then as 0.1.0 left it with a form held.

    project = open_project(plan := tmp_path / "equating.toml")
    held = History(project.store).holds
    LastRun(plan, None, project).begin()
    assert run_steps(project).holds.keys() == held.keys() != set()
    assert {each.kind for each in record_outcome(plan)} <= {"drafted", "overdue"}


def test_artifacts_know_the_base_form_of_a_restart(tmp_path, monkeypatch):
    desk, shown = Desk(tmp_path), {}
    desk.give("B", "2025-03-10")
    desk.plan["restarts"] = [{"form": "B", "from": "2025-03-01"} | desk.plan["scale"]]
    desk.run()
    monkeypatch.setattr(artifacts, "_show", lambda _, subject, title, text: shown.update({subject: text}))
    artifacts.show_run(state := desk.state(), Attention.of(state), ["A", "B"])
    assert "on the scale of form A, and from 2025-03-01 on that of form B" in shown["summary"]
    assert list(shown) == ["chain", "findings", "summary"]
    assert ("| A | draft | base |" in shown["summary"], "| B | draft | base |" in shown["summary"]) == (True, True)
