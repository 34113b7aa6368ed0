"""`equichain serve` when it is killed or stopped, and beside another on one server."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from equichain.flows.order import run_steps
from equichain.pipeline.program_folders import one_at_a_time
from equichain.pipeline.project import open_project
from tests.support.operating import (
    Row,
    deliver,
    gone,
    in_state,
    published,
    serving,
    spoil_anchor,
    states,
    told,
    webhook,
    write_program,
)
from tests.support.prefect_server import environment_without_server, wait_for


@pytest.mark.long
def test_work_that_a_kill_or_a_stop_cuts_short_is_finished_at_the_next_start(tmp_path, monkeypatch):
    root, home = tmp_path / "programs", tmp_path / "home"
    write_program(root, "Interrupted")
    monkeypatch.setenv("EQUICHAIN_HOME", str(home))
    with webhook() as (url, calls):
        environment, options = environment_without_server(home), ("--cron", "0 0 29 2 *", "--webhook", url)
        with one_at_a_time(str(root / "store")):  # Each run waits here for its turn.
            with serving(root, environment, *options) as served:
                in_state(served.api(home), "Equate Interrupted", "Running")
                for process in (family := served.family()):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            wait_for(lambda: all(map(gone, family)), "the killed processes to end")

            with serving(root, environment, *options) as served:
                in_state(served.api(home), "Equate Interrupted", "Running")
                served.said("Alert for Interrupted: Completed")
                family = served.family()
                os.killpg(served.process.pid, signal.SIGINT)  # As Ctrl-C does.
                assert served.process.wait(180) == 0
                wait_for(lambda: all(map(gone, family)), "every process to end")
                assert "Traceback" not in served.log.read_text()

        with serving(root, environment, *options) as served:
            (row := Row(api := served.api(home), root)).shows("Completed")
            assert row.bars() == ["Crashed", "Cancelled", "Completed"]
            assert states(root) == ["draft"] * 2
            (verify,) = api.find("deployments", flows={"name": {"any_": ["verify"]}})
            api.request("POST", f"/deployments/{verify['id']}/create_flow_run", {"state": {"type": "SCHEDULED"}})
            served.said("Verify programs: Completed. Stores verified: 1.")
    assert [(call["program"], "crashed" in call["text"]) for call in calls] == [("Interrupted", True)]


@pytest.mark.long
def test_two_folders_on_one_server_keep_their_own_deployments_pauses_and_alerts(prefect_api, tmp_path):
    one, other = tmp_path / "one" / "tests", tmp_path / "other" / "tests"
    spoil_anchor(one / "R&D", write_program(one / "R&D", "Of one"))
    program = write_program(other / "same", "Of the other", withhold=["A2"], days_ago=30, publish="clean")
    write_program(one / "same", "Also of one")
    run_steps(open_project(one / "same" / "equating.toml"))
    write_program(one / os.fsdecode(b"caf\xe9"), "Not UTF-8")
    row = Row(prefect_api, other / "same")

    def serve(root, url, *options):
        return serving(root, os.environ | {"EQUICHAIN_HOME": str(root.parent / "home")}, "--webhook", url, *options)

    with webhook([500]) as (url, calls), webhook() as (other_url, other_calls), serve(one, url, "--every", 2) as first:
        first.said("cannot take this folder's name")
        with serve(other, other_url, "--every", 2):
            row.shows("Overdue")
            prefect_api.request("POST", f"/deployments/{row.id}/pause_deployment")
            first.said("Alert for Of one: Failed. The webhook answered HTTP 500")
            wait_for(lambda: calls and other_calls, "both alerts")
            (other / "same").rename(tmp_path / "away")
            row.shows("Missing, Paused")
            deliver((tmp_path / "away").rename(other / "same"), program, "A2")
            row.shows("Due, Paused")
            assert (row.bars(), published(other / "same")) == (["Overdue"], ["F1"])
            prefect_api.request("POST", f"/deployments/{row.id}/resume_deployment")
            row.shows("Completed")
        assert "secret-path" not in first.log.read_text()

    assert (told(calls), told(other_calls)) == ([("Of one", "held")], [("Of the other", "overdue")])
    assert Row(prefect_api, one / "same").id != row.id
    assert Row(prefect_api, one / "R&D").read()["name"].startswith("R_D")
    assert "secret-path" not in str([prefect_api.find(kind) for kind in ("logs", "flow_runs", "deployments")])
