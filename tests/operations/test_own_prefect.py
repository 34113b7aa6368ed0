"""The flow on a team's own Prefect: the examples of docs/own-prefect.md, with a real process worker."""

import dataclasses
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from prefect import flow
from prefect.workers.process import ProcessWorker

from equichain.flows.equate import equate
from equichain.storage.history import History
from equichain.storage.store import Store
from tests.support.operating import data_file, deliver, spoil_anchor, write_program
from tests.support.prefect_server import wait_for

PAGE = (Path(__file__).parents[2] / "docs" / "own-prefect.md").read_text(encoding="utf-8")
PREFECT = [sys.executable, "-m", "prefect"]


def example(folder, telling):
    """The first block that holds some text, for a program in this folder, and with no schedule."""
    block = next(each for each in re.findall(r"^```\w+\n(.*?)^```", PAGE, re.S | re.M) if telling in each)
    return re.sub(r".*cron.*\n", "", block).replace("/srv/programs/nursing", folder.as_posix())


@contextmanager
def started(folder, *command):
    environment = os.environ | {"PREFECT_WORKER_QUERY_SECONDS": "1", "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with psutil.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            for each in [*process.children(recursive=True), process] if process.poll() is None else []:
                each.kill()


def start_run(api, name, **parameters):
    (deployment,) = wait_for(lambda: api.find("deployments", deployments={"name": {"any_": [name]}}), name)
    return api.request("POST", f"/deployments/{deployment['id']}/create_flow_run", {"parameters": parameters})["id"]


def final_state(api, run):
    ended = "COMPLETED", "CANCELLED", "FAILED", "CRASHED"
    wait_for(lambda: api.request("GET", f"/flow_runs/{run}")["state_type"] in ended, "the run to end")
    return api.request("GET", f"/flow_runs/{run}")["state"]


def published(folder):
    return list(History(Store(str(folder / "store"))).publications)


@pytest.mark.long
def test_a_parent_flow_reads_the_result_of_a_held_subflow(prefect_api, tmp_path, capsys):
    spoil_anchor(tmp_path, write_program(tmp_path, "Subflow", publish="clean", scores="released"))

    @flow
    def parent():
        return equate(str(tmp_path / "equating.toml"), publish=True)

    result = parent()
    assert (result.state, result.forms, list(result.held)) == ("Held", {"F1": "published", "F2": "held"}, ["F2"])
    assert (result.drafted, result.published, result.released) == (["F1", "F2"], ["F1"], {"A1": 1500})
    assert all(f"`{name}`" in PAGE for name in json.loads(json.dumps(dataclasses.asdict(result))))
    assert [run["state_name"] for run in prefect_api.flow_runs("Equate Subflow")] == ["Held"]

    exec(example(tmp_path, "month_end"), {})
    assert re.search(r"^F2 needs a person: .*\nHeld$", capsys.readouterr().out, re.M | re.S)
    assert equate(str(tmp_path / "equating.toml"), return_state=True).is_cancelled()

    data_file(tmp_path, "A2").write_text("total\nMARKER\n")
    with pytest.raises(Exception, match="refused") as raised:
        parent()
    assert "MARKER" not in str(raised.value)


def test_importing_the_flows_turns_usage_reports_off():
    environment = {name: value for name, value in os.environ.items() if name != "DO_NOT_TRACK"}
    script = "import os, equichain.flows; print(os.environ['DO_NOT_TRACK'])"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1\n"


@pytest.mark.long
def test_a_process_worker_runs_the_deployed_flow(prefect_api, tmp_path):
    folder = tmp_path / "nursing"
    program = write_program(folder, "Own worker", publish="clean", ready_suffix=".done")
    (folder / "flows.py").write_text(example(folder, "import equate"))
    (folder / "prefect.yaml").write_text(example(folder, "pull:"))
    prefect_api.request(
        "POST",
        "/work_pools/",
        {"name": "equating", "type": "process", "base_job_template": ProcessWorker.get_default_base_job_template()},
    )
    with started(tmp_path, *PREFECT, "worker", "start", "--pool", "equating"):
        exec(example(folder, "from_source"), {})
        subprocess.run([*PREFECT, "--no-prompt", "deploy", "--all"], cwd=folder, check=True)
        same = "flow_id", "entrypoint", "work_pool_name"
        copied = {key: prefect_api.request("GET", "/deployments/name/equate/nursing")[key] for key in same}
        prefect_api.request("POST", "/deployments/", copied | {"name": "copied", "path": str(folder)})

        program.data["A2"][:700].to_csv(data_file(folder, "A2"), index=False)
        (folder / "data" / "A1.csv.done").touch()
        half, in_a_copy = start_run(prefect_api, "nursing-from-yaml"), start_run(prefect_api, "copied")
        assert (final_state(prefect_api, half)["name"], published(folder)) == ("AwaitingFile", [])
        assert "Give the flow absolute paths" in final_state(prefect_api, in_a_copy)["message"]

        deliver(folder, program, "A2")
        (folder / "data" / "A2.csv.done").touch()
        run = start_run(prefect_api, "nursing")
        assert (final_state(prefect_api, run)["message"], published(folder)) == ("F1, F2 are published.", ["F1", "F2"])

        of_run = {"flow_runs": {"id": {"any_": [run]}}}
        wanted = {f"Own worker: {task}" for task in ("ingest A1", "link A2 -> A1", "publish F2", "report")}

        def completed():
            return {
                each["name"] for each in prefect_api.find("task_runs", **of_run) if each["state_name"] == "Completed"
            }

        wait_for(lambda: wanted <= completed(), "the task records")
    assert len(prefect_api.find("artifacts", **of_run)) == 5
    query = {"filter": {"resource": {"id": ["equichain.program.Own worker"]}, "related": {"role": ["deployment"]}}}
    wait_for(lambda: "equichain.published" in json.dumps(prefect_api.request("POST", "/events/filter", query)))


@pytest.mark.long
def test_the_flow_can_be_served(prefect_api, tmp_path):
    spoil_anchor(tmp_path, write_program(tmp_path, "Own runner", publish="clean"))
    (tmp_path / "serving.py").write_text(example(tmp_path, "equate.serve"))
    with started(tmp_path, sys.executable, "serving.py"):
        state = final_state(prefect_api, start_run(prefect_api, "nursing-served", plan="equating.toml"))
    assert (state["name"], state["type"], published(tmp_path)) == ("Held", "CANCELLED", ["F1"])
