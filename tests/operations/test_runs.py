"""What a run leaves on a real Prefect server: its state, artifacts and alerts."""

import errno
import json
import threading

import pytest

from equichain.flows.equate import equate
from equichain.flows.order import run_steps
from equichain.flows.verification import verify_stores
from equichain.pipeline.program_folders import one_at_a_time
from equichain.pipeline.project import open_project
from equichain.storage import backend
from equichain.storage.history import History
from equichain.storage.store import Store
from tests.support.operating import data_file, deliver, spoil_anchor, write_program
from tests.support.prefect_server import wait_for

MARKER = "987654321"


@pytest.fixture(scope="module")
def alerts(prefect_api):
    """Waits for a program's event of a kind, and gives its payload."""

    def alert(program, kind):
        wanted = {"event": {"name": [f"equichain.{kind}"]}, "resource": {"id": [f"equichain.program.{program}"]}}
        found = wait_for(lambda: prefect_api.request("POST", "/events/filter", {"filter": wanted})["events"], kind)
        return found[-1]["payload"]

    return alert


def run(folder, **parameters):
    return equate(str(folder / "equating.toml"), **parameters, return_state=True)


def of_run(state):
    return {"flow_runs": {"id": {"any_": [str(state.state_details.flow_run_id)]}}}


def artifacts(api, state):
    return {each["description"].rpartition("\\: ")[2]: each["data"] for each in api.find("artifacts", **of_run(state))}


def published(folder):
    return {form: each.by for form, each in History(Store(str(folder / "store"))).publications.items()}


@pytest.mark.long
def test_a_clean_draft_is_published_only_when_the_plan_and_the_run_both_ask(prefect_api, tmp_path):
    program = write_program(tmp_path, "Automatic", withhold=["A2"], publish="clean")
    state = run(tmp_path)
    assert (state.name, state.is_completed(), published(tmp_path)) == ("Waiting", True, {})

    deliver(tmp_path, program, "A2")
    state = run(tmp_path, publish=True)
    assert (state.name, state.message) == ("Completed", "F1, F2 are published.")
    assert published(tmp_path) == dict.fromkeys(["F1", "F2"], "equichain (automatic)")

    shown = artifacts(prefect_api, state)
    assert {"summary", "findings", "the chain", "form F2", "form F2, plotted"} <= shown.keys()
    table = History(Store(str(tmp_path / "store"))).current("F2").table
    assert f"| 20 | {table['equated'][20]:.3f} | {table['se'][20]:.3f} |" in shown["form F2"]
    assert "Published, version 1" in shown["form F2"]
    assert "](data:image/svg+xml;base64," in shown["form F2, plotted"]


def test_nothing_is_published_from_a_file_that_may_still_be_growing(prefect_api, tmp_path):
    write_program(tmp_path, "Growing", publish="clean", settle_seconds=600)
    run_steps(open_project(tmp_path / "equating.toml"))
    state = run(tmp_path, publish=True)
    assert (state.name, "changed in the last 600 seconds" in state.message) == ("AwaitingFile", True)
    assert published(tmp_path) == {}


def test_a_hold_and_an_overdue_file_each_send_an_event(prefect_api, alerts, tmp_path):
    name = 'Held "quoted" {{ 1 + 1 }} 50%/<b>'
    spoil_anchor(tmp_path, write_program(tmp_path, name, forms=3, withhold=["A3"], days_ago=30, publish="clean"))
    state = run(tmp_path, publish=True)

    assert (state.name, state.is_cancelled(), list(published(tmp_path))) == ("Held", True, ["F1"])
    held = alerts(name, "held")
    assert held["text"].startswith(f"{name}: Form F2 is held.")
    assert held["flow_run"] == str(state.state_details.flow_run_id)
    assert "data/A3.csv" in alerts(name, "overdue")["text"]
    findings = artifacts(prefect_api, state)["findings"]
    assert "| F2 | hold |" in findings
    assert "| F3 | overdue |" in findings


def test_bad_data_fail_once_and_name_the_file_but_none_of_its_values(prefect_api, alerts, tmp_path):
    program = write_program(tmp_path, "Refused")
    program.data["A2"].loc[3, "total"] = int(MARKER)
    deliver(tmp_path, program, "A2")
    state = run(tmp_path)

    assert (state.name, state.message[:22]) == ("Failed", "Refused: data/A2.csv. ")
    tasks = prefect_api.task_runs(state.state_details.flow_run_id, at_least=4)
    assert [(each["name"], each["run_count"]) for each in tasks if each["state_name"] == "Failed"] == [
        ("Refused: validate A2", 1)
    ]
    assert MARKER not in json.dumps([alerts("Refused", "failed"), tasks, prefect_api.find("logs")])


def test_a_passing_storage_fault_is_retried(prefect_api, tmp_path, monkeypatch):
    write_program(tmp_path, "Flaky disk", withhold=["A2"])
    faults, sync = [OSError(errno.EIO, "Input/output error")], backend._sync

    def flaky(folder):
        if faults and "objects" in folder.parts:
            raise faults.pop()
        sync(folder)

    monkeypatch.setattr(backend, "_sync", flaky)
    state = run(tmp_path)
    assert state.name == "Waiting"
    tasks = prefect_api.task_runs(state.state_details.flow_run_id, at_least=4)
    assert [each["name"] for each in tasks if each["run_count"] == 2] == ["Flaky disk: validate A1"]


def test_a_run_waits_for_another_of_the_same_program(prefect_api, tmp_path):
    write_program(tmp_path, "In turn", withhold=["A1", "A2"], overdue_days=3650)
    second = threading.Thread(target=run, args=(tmp_path,))
    with one_at_a_time(str(tmp_path / "data" / ".." / "store")):
        second.start()
        wait_for(lambda: [each for each in prefect_api.flow_runs("In turn") if each["state_name"] == "Running"])
        second.join(timeout=1)
        assert second.is_alive()
        assert not (tmp_path / "store").exists()
    second.join()
    assert (tmp_path / "store").exists()


def test_verify_names_the_damaged_store_and_goes_on_to_the_next(prefect_api, alerts, tmp_path):
    for name in ("damaged", "sound"):
        write_program(tmp_path / name, name, withhold=["A2"])
        run_steps(open_project(tmp_path / name / "equating.toml"))
        data_file(tmp_path / name, "A1").unlink()
    victim = min((tmp_path / "damaged" / "store" / "objects").rglob("*.parquet"))
    victim.write_bytes(victim.read_bytes()[:-1])
    state = verify_stores(str(tmp_path), return_state=True)

    assert (state.name, state.message) == ("Failed", "1 of 2 stores did not verify: damaged.")
    assert victim.stem[:12] in alerts("damaged", "failed")["text"]
    assert "| sound | Sound" in prefect_api.find("artifacts", **of_run(state))[0]["data"]
