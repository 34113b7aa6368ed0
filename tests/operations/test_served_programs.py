"""The decisions of `serve`, against a real server but with no runner, and with the clock moved on."""

import datetime
import socket
from uuid import uuid4

import pytest
from prefect import get_client
from prefect.blocks.webhook import Webhook
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import IntervalSchedule
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.runner import Runner
from prefect.states import Cancelled, Crashed, Running

from equichain.flows.order import run_steps
from equichain.pipeline.program_folders import find_programs
from equichain.pipeline.project import open_project
from equichain.service import programs
from equichain.service.alerts import WEBHOOK, Alerts, alert
from equichain.service.deployments import Deployments
from equichain.service.programs import ServedProgram
from equichain.service.schedules import cron, switch
from equichain.service.served_flow import served_equate
from equichain.service.serving import ENDED, Service, _Folder
from equichain.storage.outcomes import Notice
from equichain.tasks import events
from tests.support.operating import Row, published, save_plan, spoil_anchor, webhook, write_program
from tests.support.outcomes import record_outcome
from tests.support.prefect_server import wait_for

pytestmark = pytest.mark.long


class Ticker:
    def __init__(self, client, api, folder, monkeypatch):
        self.client, self.folder, self.row, self.monkeypatch = client, folder, Row(api, folder), monkeypatch

    def start(self):
        (found,) = find_programs(self.folder)
        self.deployments = Deployments(self.client, self.folder, shared=True)
        self.deployments.refresh()
        given = {"plan": str(found.plan), "store": found.store, "publish": True}
        added = self.deployments.add(Runner(), served_equate, found.label, given, switch(60, on=True))
        self.program = ServedProgram(found, added.id)

    def tick(self, **later):
        """The row's tag, and how many runs are queued."""
        moment = datetime.datetime.now(datetime.UTC) + datetime.timedelta(**later)
        self.monkeypatch.setattr(programs, "now", lambda: moment)
        self.program.ticked = True
        self.program.look(self.deployments, list(self.deployments.runs([self.program.deployment], *ENDED)))
        return self.row.tag(), len(self.queued())

    def queued(self):
        return list(self.deployments.runs([self.program.deployment], "SCHEDULED"))

    def end(self, state):
        (run,) = self.queued()
        for each in (Running(), state):
            self.client.set_flow_run_state(run.id, each)


@pytest.fixture
def ticker(prefect_api, tmp_path, monkeypatch):
    with get_client(sync_client=True) as client:
        yield Ticker(client, prefect_api, tmp_path, monkeypatch)


def test_a_program_that_stays_held_for_eight_days_keeps_its_tag_and_gets_a_new_bar(ticker, tmp_path):
    spoil_anchor(tmp_path, write_program(tmp_path, "Long held"))
    ticker.start()
    assert ticker.tick() == ticker.tick() == ("Due", 1)
    run_steps(open_project(tmp_path / "equating.toml"))
    record_outcome(tmp_path / "equating.toml")
    ticker.end(Cancelled(name="Held"))
    assert ticker.tick(days=5) == ("Held", 0)
    assert ticker.tick(days=8) == ("Held", 1)


def test_crashes_are_tried_ever_further_apart_and_a_cancel_stands_across_restarts(ticker, tmp_path):
    write_program(tmp_path, "Crashing")
    ticker.start()
    ticker.tick()
    ticker.end(Crashed())
    assert ticker.tick() == ("Crashed", 1)
    ticker.end(Crashed())
    ticker.start()
    assert (ticker.tick(seconds=-60), ticker.program.ticked) == (("Crashed", 0), True)
    assert ticker.tick(seconds=31) == ("Crashed", 1)
    ticker.end(Cancelled())
    ticker.start()
    assert ticker.tick(hours=2) == ("Cancelled", 0)
    write_program(tmp_path, "Crashing", seed=2)
    assert ticker.tick() == ("Due", 1)


def test_a_file_that_arrives_for_an_hour_is_one_alert_though_serve_restarts(ticker, tmp_path):
    write_program(tmp_path, "Never whole", ready_suffix=".done")
    for _ in range(2):
        ticker.start()
        sender = ticker.deployments.add(Runner(), alert, tmp_path.name, {})
        assert (ticker.tick(), ticker.tick(minutes=59)) == (("AwaitingFile", 0),) * 2
        assert not ticker.deployments.raised
        ticker.tick(minutes=62)

        def sent(sender=sender):
            Alerts(ticker.deployments).send(sender)
            return list(ticker.deployments.runs([sender.id], "SCHEDULED"))

        (run,) = wait_for(sent, "the alert")
    assert run.parameters["body"]["text"].startswith("Never whole: A file has been arriving for over an hour.")


def test_a_schedule_that_was_switched_off_stays_a_pause_and_no_automation_sends_alerts_twice(ticker, tmp_path):
    write_program(tmp_path, "Upgraded")
    client, minute = ticker.client, IntervalSchedule(interval=datetime.timedelta(minutes=1))
    earlier = client.create_deployment(
        client.create_flow(served_equate),
        "under another name",
        version="folder 00000000",
        tags=["equichain"],
        parameters={"plan": str(tmp_path / "equating.toml")},
        schedules=[DeploymentScheduleCreate(schedule=minute, active=False)],
        concurrency_limit=1,
    )
    trigger = EventTrigger(expect={"equichain.held"})
    call = CallWebhook(block_document_id=Webhook(url="http://127.0.0.1:1/secret").save("equichain-alerts"))
    client.create_automation(AutomationCore(name="equichain-alerts", trigger=trigger, actions=[call]))

    ticker.start()
    Alerts(ticker.deployments)
    assert (ticker.program.deployment, ticker.tick()) == (earlier, ("Due, Paused", 0))
    assert [(each["active"], "rrule" in each["schedule"]) for each in ticker.row.read()["schedules"]] == [(False, True)]
    assert ticker.row.read()["global_concurrency_limit"] is None
    assert client.read_automations_by_name("equichain-alerts") == []
    assert call.block_document_id not in [block.id for block in client.read_block_documents()]


def test_a_pause_follows_a_program_whose_folder_is_renamed(prefect_api, tmp_path):
    program = write_program(first := tmp_path / "first", "Renamed", publish="clean")
    record_outcome(first / "equating.toml")
    write_program(tmp_path / "other", "Never paused")
    service = Service(tmp_path, None, 60, cron("--verify-cron", "0 3 * * *", "UTC"), 1, None)

    def tags():
        """Each program's row after a restart."""
        with get_client(sync_client=True) as client:
            (served := _Folder(service, Deployments(client, tmp_path, shared=True), print)).scan()
            for each in served.programs:
                each.ticked = False
                each.look(served.deployments, [])
        return [Row(prefect_api, tmp_path / name).tag() for name in ("first", "second", "other", "new")]

    tags()
    Row(prefect_api, first).pause()
    program.plan["name"] = "Renamed too"
    save_plan(second := first.rename(tmp_path / "second"), program)
    write_program(tmp_path / "new", "Newcomer")
    assert tags() == ["Missing, Paused", "Due, Paused", "Due", "Due"]

    Row(prefect_api, first).pause(False)
    second.rename(first)
    prefect_api.request("POST", f"/deployments/{(other := Row(prefect_api, tmp_path / 'other').id)}/pause_deployment")
    assert tags() == ["Due, Paused", "Missing, Paused", "Due, Paused", "Due"]
    prefect_api.request("POST", f"/deployments/{other}/resume_deployment")
    assert tags()[2] == "Due"


def test_a_schedule_that_someone_adds_does_not_undo_a_pause(ticker, tmp_path):
    write_program(tmp_path, "Two schedules")
    ticker.start()
    ticker.row.pause()
    added = [{"schedule": {"cron": "0 0 29 2 *"}, "active": True}]
    ticker.row.api.request("POST", f"/deployments/{ticker.row.id}/schedules", added)
    for again in (ticker.deployments.refresh, ticker.start):
        again()
        assert ticker.tick() == ("Due, Paused", 0)


def test_a_pause_in_mid_run_stops_that_run_from_publishing_and_releasing(ticker, tmp_path, monkeypatch):
    write_program(tmp_path, "Paused late", publish="clean", scores="released")
    ticker.start()
    monkeypatch.setenv("PREFECT__RUNTIME__DEPLOYMENT__ID", ticker.row.id)
    monkeypatch.setattr("equichain.flows.equate.show_reuse", lambda *_: ticker.row.pause())  # The drafts are made.
    result = served_equate(str(tmp_path / "equating.toml"), None, True)
    assert (result.drafted, published(tmp_path), (tmp_path / "released").exists()) == (["F1", "F2"], [], False)


def test_more_due_runs_than_the_server_lists_at_once_are_all_seen(ticker, tmp_path):
    write_program(tmp_path, "Backlog")
    ticker.start()
    made = {ticker.client.create_flow_run_from_deployment(ticker.program.deployment).id for _ in range(205)}
    assert {run.id for run in ticker.queued()} == made


def test_more_alerts_than_the_server_lists_at_once_are_all_queued_once_the_sender_is_resumed(ticker, tmp_path):
    deployments = Deployments(ticker.client, tmp_path, shared=True)
    sender, alerts = deployments.add(Runner(), alert, tmp_path.name, {}), Alerts(deployments)
    deployments.raised = {uuid4() for _ in range(55)}
    assert events.send("Many", [Notice(str(each), "held", "It is held.", []) for each in deployments.raised])

    def queued(paused):
        alerts.send(sender.model_copy(update={"paused": paused}))
        return len(list(deployments.runs([sender.id], "SCHEDULED")))

    assert queued(paused=True) == 0
    wait_for(lambda: queued(paused=False) == 55, "every alert")


def test_an_alert_fails_unless_the_webhook_takes_it_and_goes_through_a_proxy(monkeypatch):
    with webhook([404, 500, 302, None]) as (url, calls), socket.socket() as closed:
        monkeypatch.setenv(WEBHOOK, url)
        ends = [alert.fn(body := {"text": str(uuid4())}) for _ in range(5)]
        assert [state.name for state in ends] == ["Failed"] * 4 + ["Completed"]
        assert "HTTP 404" in ends[0].message
        assert not any("secret-path" in state.message for state in ends)

        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(WEBHOOK, f"http://127.0.0.1:{closed.getsockname()[1]}/")
        monkeypatch.setenv("http_proxy", url.removesuffix("/secret-path"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert alert.fn(body).is_completed()
    assert [call["text"] for call in calls] == [body["text"]] * 2
