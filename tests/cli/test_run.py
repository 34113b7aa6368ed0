"""`run`, through the real flow and a real Prefect server."""

import io
import json
import runpy
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from equichain.cli.main import main
from tests.support.projects import Office, drafted
from tests.support.public_data import expected

EXAMPLE = Path(__file__).parents[2] / "examples" / "pisa"


def test_the_pisa_example_gives_the_expected_table(tmp_path, prefect_api, monkeypatch):
    for name in ("equating.toml", "prepare.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(tmp_path / "prepare.py"), run_name="__main__")
    result = CliRunner().invoke(main, ["run"], catch_exceptions=False)
    assert (result.exit_code, "Reading booklet1" in result.stderr) == (0, True), result.output
    found = pd.read_csv(io.StringIO(CliRunner().invoke(main, ["table", "B1", "--format", "csv"]).stdout))
    wanted = expected("pisa-chain").query("form == 'B1'")
    assert len(wanted) == 30
    np.testing.assert_allclose(found.equated, wanted.equated, rtol=0, atol=1e-8)
    np.testing.assert_allclose(
        found[["se_delta", "se_independent"]], wanted[["se_delta", "se_independent"]], rtol=0.005
    )


def test_new_work_is_a_task_for_each_stage_and_reuse_shows_as_cached(tmp_path, prefect_api):
    office = drafted(tmp_path)
    name = office.plan["name"] = "Cached {and} new"
    office.add_late_records("A3")
    result = office.command("run")
    (decision,) = office.history().current("F3").decisions
    (row,) = [line.split() for line in result.stdout.splitlines() if line.startswith("F3 ")]
    assert row[-3:] == [f"{decision.raw_cut:g}", f"{decision.se:.3f}", f"{decision.pass_rate:.1%}"]

    (flow_run,) = prefect_api.flow_runs(name)
    runs = {run["name"].removeprefix(f"{name}: "): run for run in prefect_api.task_runs(flow_run["id"], 16)}
    done = ["ingest A3", "validate A3", "moments A3", "link A3 -> A2", "chain F3", "errors F3", "checks F3", "cuts F3"]
    assert [runs[each]["state_name"] for each in done] == ["Completed"] * 8
    assert Counter(run["state_name"] for run in runs.values())["Cached"] == 9
    assert runs["ingest 2 unchanged"]["state_name"] == runs["link A2 -> A1"]["state_name"] == "Cached"
    assert [each["id"] for each in runs["chain F3"]["task_inputs"]["wait_for"]] == [runs["link A3 -> A2"]["id"]]

    assert office.command("run").stdout.startswith("Nothing to do")
    assert len(prefect_api.flow_runs(name)) == 1


def test_the_graph_shows_what_rests_on_what(tmp_path, prefect_api):
    office = Office.new(tmp_path, forms=2)
    name = office.plan["name"] = "Graph"
    office.plan["links"][0]["shrink"] = "hierarchical"
    assert office.command("run").exit_code == 0
    (flow_run,) = prefect_api.flow_runs(name)
    runs = {run["id"]: run for run in prefect_api.task_runs(flow_run["id"], 17)}
    title = {identifier: run["name"].removeprefix("Graph: ") for identifier, run in runs.items()}
    rests_on = {
        title[key]: {title[each["id"]] for each in run["task_inputs"].get("wait_for", ())} for key, run in runs.items()
    }
    link, shrunk = "link A2 -> A1", "empirical-bayes A2 -> A1"
    expected = {
        "ingest A2": set(),
        "validate A2": {"ingest A2"},
        "moments A2": {"validate A2"},
        link: {"validate A1", "validate A2", "moments A1", "moments A2"},
        shrunk: {link, "chain F1"},
        "chain F2": {link, shrunk, "chain F1"},
        "checks F2": {"chain F2", "validate A1", "validate A2"},
        "errors F2": {"chain F2"},
        "cuts F2": {"errors F2", "validate A2"},
    }
    assert {task: rests_on[task] for task in expected} == expected


def test_a_failed_validation_is_a_failed_task_that_tells_prefect_nothing_of_examinees(tmp_path, prefect_api):
    office = drafted(tmp_path)
    name = office.plan["name"] = "Refused file"
    frame = office.read("A3").assign(id=lambda frame: [f"MARKER{row}" for row in frame.index])
    frame.loc[7, ["id", "total"]] = "MARKER1", 87654
    office.write("A3", frame)
    before = office.history().snapshot
    result = office.command("run")
    assert (result.exit_code, "row 9" in result.stderr, "Traceback" in result.output) == (2, True, False)
    assert (office.history().snapshot, office.history().entry.action) == (before, "fail")
    assert b"MARKER" not in b"".join(office.stored_files().values())

    (flow_run,) = prefect_api.flow_runs(name)
    runs = prefect_api.task_runs(flow_run["id"], 2)
    states = {run["name"]: run["state_type"] for run in runs}
    assert (states[f"{name}: validate A3"], flow_run["state_type"]) == ("FAILED", "FAILED")
    logs = prefect_api.find("logs", logs={"flow_run_id": {"any_": [flow_run["id"]]}})
    recorded = json.dumps(
        [flow_run["state"]["message"], [run["state"]["message"] for run in runs], [log["message"] for log in logs]]
    )
    assert not any(marker in recorded for marker in ("MARKER", "87654", "row 9"))
