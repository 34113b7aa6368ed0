"""A run's outcome outlives its process: each event is sent once, none is lost, and `pending_work` knows the rest."""

import errno
import json
import time

import pytest
from click.testing import CliRunner

from equichain.audit.verify import verify_at
from equichain.cli.main import main
from equichain.flows import equate as flow_module
from equichain.flows import last_run
from equichain.flows.equate import equate
from equichain.flows.order import current_state
from equichain.flows.pending_work import pending_work, programs_to_run
from equichain.flows.verification import verify_stores
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import open_project
from equichain.publishing.signing import publish
from equichain.storage import backend, log
from equichain.storage.store import Store
from equichain.tasks import events
from tests.support.operating import data_file, deliver, save_plan, spoil_anchor, write_program
from tests.support.prefect_server import wait_for

pytestmark = pytest.mark.long

MARKER = "918273645"


class Killed(BaseException):
    """Like a kill, it gets past every handler of ours."""


class Operated:
    """A program's folder, and the events that its runs have had the server take."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.plan, self.store, self.sent = folder, folder / "equating.toml", folder / "store", []
        post = events._post

        async def noted(program, notices, run):
            await post(program, notices, run)
            self.sent += [(program, notice) for notice in notices]

        monkeypatch.setattr(events, "_post", noted)

    def run(self):
        """The final state's name, and each event's kind and subjects."""
        before = len(self.sent)
        self.final = equate(str(self.plan), str(self.store), publish=True, return_state=True)
        pending = self.pending()
        assert (pending.needs_run, pending.state) == (False, self.final.name)
        return self.final.name, {notice.kind: notice.subjects for _, notice in self.sent[before:]}

    def pending(self):
        return pending_work(self.program())

    def program(self):
        return ProgramFolder("folder", self.plan, str(self.store))

    def actions(self):
        store = Store(str(self.store))
        return [entry.action for _, entry in log.entries(store, log.latest(store))][::-1]

    def say(self, *command):
        return " ".join(CliRunner().invoke(main, [*command, "--plan", str(self.plan)]).output.split())

    def contents(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}


@pytest.fixture
def desk(prefect_api, tmp_path, monkeypatch):
    return Operated(tmp_path, monkeypatch)


def spoil_file(folder, program, name):
    frame = program.data[name].copy()
    frame.loc[3, "total"] = int(MARKER)
    frame.to_csv(data_file(folder, name), index=False)


def test_a_hold_is_told_once_while_it_stands_and_again_when_it_comes_back(desk, prefect_api):
    program = write_program(desk.folder, "Told once")
    spoil_anchor(desk.folder, program)
    assert desk.run() == ("Held", {"drafted": ["F1", "F2"], "held": ["F2"]})
    assert (desk.run(), desk.actions()) == (("Held", {}), ["run"])

    publish(current_state(open_project(desk.plan)), "F1", "psychometrician")
    assert desk.pending().needs_run
    assert desk.run() == ("Held", {})

    deliver(desk.folder, program, "A2")
    assert desk.run() == ("Completed", {"drafted": ["F2"]})
    spoil_anchor(desk.folder, program)
    assert desk.run() == ("Held", {"drafted": ["F2"], "held": ["F2"]})

    ids = {notice.id for _, notice in desk.sent}
    wanted = {"filter": {"resource": {"id": ["equichain.program.Told once"]}}}
    wait_for(lambda: {each["id"] for each in prefect_api.request("POST", "/events/filter", wanted)["events"]} == ids)
    assert len(ids) == 5


def test_a_failure_is_recorded_and_stands_until_the_file_is_mended(desk, monkeypatch):
    program = write_program(desk.folder, "Mended", withhold=["A2"], days_ago=30)
    assert desk.run() == ("Overdue", {"drafted": ["F1"], "overdue": ["A2"]})
    spoil_file(desk.folder, program, "A1")
    assert desk.run() == ("Failed", {"failed": []})
    assert (desk.run(), desk.actions()) == (("Failed", {}), ["run", "fail"])

    assert desk.pending().message.startswith("Refused: data/A1.csv.")
    assert [(each.state, each.exit_status) for each in programs_to_run([desk.program()], print)[1]] == [("Failed", 2)]
    assert "fail: Refused: data/A1.csv." in desk.say("log")
    assert "The last run failed" in desk.say("status")
    assert "run failed" in (desk.folder / "report.html").read_text(encoding="utf-8")
    assert not any(MARKER.encode() in content for content in desk.contents().values())
    with monkeypatch.context() as patched:
        patched.setattr(last_run.datetime, "date", _Tomorrow)
        assert desk.pending().needs_run

    deliver(desk.folder, program, "A1")
    assert desk.pending().needs_run
    assert "failed" not in desk.say("status")
    assert (desk.run(), desk.actions()) == (("Overdue", {}), ["run", "fail", "recover"])
    assert "run failed" not in (desk.folder / "report.html").read_text(encoding="utf-8")
    assert not verify_at(str(desk.store)).problems
    desk.say("export", "--out", str(desk.folder / "audit.zip"))
    assert CliRunner().invoke(main, ["reproduce", str(desk.folder / "audit.zip")]).exit_code == 0

    spoil_file(desk.folder, program, "A1")
    assert desk.run() == ("Failed", {"failed": []})


class _Tomorrow(last_run.datetime.date):
    @classmethod
    def today(cls):
        return cls.fromtimestamp(time.time() + 86_400)


def test_a_broken_plan_is_known_by_its_name_and_marks_only_its_own_store(desk):
    desk.plan.write_text("name = ")
    assert (desk.run(), desk.run(), desk.store.exists()) == (("Failed", {"failed": []}), ("Failed", {}), False)

    write_program(desk.folder, "Named by its store", withhold=["A2"])
    assert desk.run()[0] == "Waiting"
    desk.plan.write_text("name = ")
    assert (desk.run(), desk.sent[-1][0]) == (("Failed", {"failed": []}), "Named by its store")
    assert (desk.pending().name, desk.actions()) == ("Named by its store", ["run", "fail"])
    assert not any(str(desk.folder).encode() in content for content in desk.contents().values())

    before, desk.plan = desk.contents(), desk.folder / "other" / "equating.toml"
    write_program(desk.plan.parent, "Another program", seed=2)
    assert (desk.run(), desk.sent[-1][0]) == (("Failed", {"failed": []}), "Another program")
    desk.plan.write_text("name = ")
    assert (desk.run()[0], desk.sent[-1][0], desk.contents()) == ("Failed", "other", before)


def test_a_store_that_cannot_be_written_hides_no_error(desk, monkeypatch):
    program = write_program(desk.folder, "Full disk", withhold=["A2"])
    desk.run()
    write = backend.LocalFiles._write

    def full(files, *arguments):
        if files.root == desk.store:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(files, *arguments)

    monkeypatch.setattr(backend.LocalFiles, "_write", full)
    spoil_file(desk.folder, program, "A1")
    assert (desk.run(), desk.run()) == (("Failed", {"failed": []}), ("Failed", {}))
    assert desk.final.message.startswith("Refused: data/A1.csv.")

    deliver(desk.folder, program, "A1")
    assert equate(str(desk.plan), return_state=True).name == "StorageFault"
    assert desk.pending().needs_run, "a storage fault may pass"
    assert desk.run() == ("StorageFault", {}), "the second retry comes only after a pause"


@pytest.mark.parametrize("moment", ["release_due", "_conclude", "_announce", "mark_sent"])
def test_the_next_run_finishes_the_work_of_one_that_was_killed(desk, prefect_api, monkeypatch, moment):
    write_program(desk.folder, f"Killed at {moment}", publish="clean", scores="released")

    def kill(*_):
        raise Killed

    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(last_run.LastRun if moment == "mark_sent" else flow_module, moment, kill)
        equate(str(desk.plan), publish=True)
    assert (desk.pending().needs_run, "publish" in desk.actions()) == (True, True)

    assert desk.run() == ("Completed", {"drafted": ["F1", "F2"], "published": ["F1", "F2"], "released": ["A1", "A2"]})
    assert len({notice.id for _, notice in desk.sent}) == 3
    shown = prefect_api.find("artifacts", flow_runs={"id": {"any_": [str(desk.final.state_details.flow_run_id)]}})
    assert "Published, version 1" in json.dumps(shown)
    assert "equichain (automatic)" in (desk.folder / "report.html").read_text(encoding="utf-8")


def test_an_event_that_the_server_did_not_take_is_sent_by_the_next_run(desk, monkeypatch):
    write_program(desk.folder, "Unheard", withhold=["A2"], days_ago=30)
    with monkeypatch.context() as patched:
        patched.setattr(events, "_post", None)
        assert equate(str(desk.plan), return_state=True).name == "Overdue"
    assert desk.pending().needs_run
    assert desk.run() == ("Overdue", {"drafted": ["F1"], "overdue": ["A2"]})


def test_a_file_that_becomes_overdue_needs_one_run(desk):
    program = write_program(desk.folder, "Becoming late", withhold=["A2"], days_ago=14)
    assert desk.run()[0] == "Waiting"
    program.plan["operations"]["overdue_days"] = 13
    save_plan(desk.folder, program)
    assert desk.pending().needs_run
    assert (desk.run(), desk.actions()) == (("Overdue", {"overdue": ["A2"]}), ["run"])


def test_a_warned_draft_is_said_to_be_left_unpublished(desk, prefect_api):
    program = write_program(desk.folder, "Warned", forms=3, publish="clean")
    program.data["A3"] = program.data["A3"][:45]
    deliver(desk.folder, program, "A3")
    assert desk.run()[1]["published"] == ["F1", "F2"]

    warning = current_state(open_project(desk.plan)).warnings("F3")[0].message
    said = f"Publishing of F3 was withheld. It has a warning: {warning}"
    shown = prefect_api.find("artifacts", flow_runs={"id": {"any_": [str(desk.final.state_details.flow_run_id)]}})
    (summary,) = [each["data"].replace("\\", "") for each in shown if each["description"].endswith("summary")]
    assert [said in text for text in (desk.final.message, summary, desk.say("status"))] == [True] * 3


def test_a_damaged_store_is_told_once_by_the_name_of_its_program(desk):
    write_program(desk.folder, "Verified", withhold=["A2"])
    desk.run()
    victim = min((desk.store / "objects").rglob("*.parquet"))
    whole = victim.read_bytes()

    def alerts(content):
        victim.write_bytes(content)
        desk.sent.clear()
        verify_stores(str(desk.folder), return_state=True)
        return [program for program, _ in desk.sent]

    assert [alerts(each) for each in (b"", b"", whole, b"")] == [["Verified"], [], [], ["Verified"]]
