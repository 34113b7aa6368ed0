"""PostgreSQL behind Prefect, the store on S3, and Dask workers: all real, and all on loopback."""

import importlib.util
import json
import os
import subprocess
import sys

import psutil
import pytest

from equichain import evaluate
from tests.support.installed import need
from tests.support.operating import (
    data_file,
    equichain,
    gone,
    listening_addresses,
    serving,
    spoil_anchor,
    write_program,
)
from tests.support.prefect_server import Api, environment_without_server, wait_for
from tests.support.services import free_ports, postgresql, s3_server

pytestmark = pytest.mark.services

# Every racer has read the same state of the store before any of them writes.
RACER = """
import sys
from equichain.publishing.signing import publish
from equichain.errors import HeldError
from equichain.pipeline.project import open_project
from equichain.flows.order import run_steps

found = run_steps(open_project(sys.argv[1], sys.argv[2]))
print("ready", flush=True)
input()
try:
    publish(found, "F2", sys.argv[3])
    print("won")
except HeldError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def s3():
    with s3_server() as environment:
        yield environment


@pytest.fixture
def dask():
    need(importlib.util.find_spec("prefect_dask"), "prefect-dask")


def command(*arguments, env=None, status=0):
    done = subprocess.run(equichain(*arguments), env=env, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
    return done


def table(folder, form, *options, env=None):
    return command("table", form, "--plan", folder / "equating.toml", "--format", "csv", *options, env=env).stdout


def run_locally(folder):
    from equichain.flows.order import run_steps
    from equichain.pipeline.project import open_project

    run_steps(open_project(folder / "equating.toml"))


def test_postgresql_s3_and_two_dask_workers_give_the_local_tables(s3, dask, tmp_path):
    root, home, stores = tmp_path / "programs", tmp_path / "home", "s3://stores/together"
    for number in range(4):
        write_program(root / f"p{number}", f"Program {number}", forms=3, seed=number)
    spoil_anchor(root / "held", write_program(root / "held", "Program held"))
    write_program(root / "bad", "Program bad")
    data_file(root / "bad", "A2").write_text("total,V1_2\n999,1\n")
    write_program(scheduled := tmp_path / "scheduled", "Scheduled")
    environment = environment_without_server(home) | s3

    with postgresql() as database:
        on_postgresql = environment | {"PREFECT_SERVER_DATABASE_CONNECTION_URL": database}
        with serving(scheduled, on_postgresql, "--store", "s3://stores/scheduled", "--every", 5) as served:
            served.said("Scheduled: Completed")
            options = "--store", stores, "--workers", 2, "--format", "json"
            outcomes = json.loads(command("portfolio", root, *options, env=environment, status=2).stdout)
            recorded = Api(f"{served.url}/api", (home / "password").read_text().strip()).flow_runs("Equate Program")

    expected = ["Failed", "Held", *["Completed"] * 4]
    assert [each["state"] for each in outcomes] == expected
    assert sorted(run["state_name"] for run in recorded) == sorted(expected)
    assert not list(home.rglob("*.db"))
    assert not list(tmp_path.rglob("store"))
    pairs = [(root / f"p{number}", f"{stores}/p{number}", "F3") for number in range(4)]
    for folder, store, form in [*pairs, (scheduled, "s3://stores/scheduled", "F2")]:
        run_locally(folder)
        assert table(folder, form, "--store", store, env=environment) == table(folder, form)
    command("verify", "--store", f"{stores}/p0", env=environment)


def test_of_eight_publishers_of_different_drafts_on_s3_one_wins(s3, tmp_path):
    store, environment, racers = "s3://stores/race", os.environ | s3, []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}
    for number in range(8):
        write_program(tmp_path / str(number), "Race", seed=number)
        arguments = [tmp_path / str(number) / "equating.toml", store, f"psychometrician {number}"]
        racers.append(subprocess.Popen([sys.executable, "-c", RACER, *arguments], **pipes))
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 8
    for racer in racers:
        print(file=racer.stdin, flush=True)
    results = [racer.communicate()[0] for racer in racers]

    assert results.count("won\n") == 1
    winner = results.index("won\n")
    assert sum(f"by psychometrician {winner} at" in result for result in results) == 7
    command("verify", "--store", store, env=environment)


def test_an_s3_server_that_refuses_or_is_down_is_a_clear_error(s3, tmp_path):
    write_program(tmp_path, "Unreachable")
    down = f"http://127.0.0.1:{free_ports(1)[0]}"
    for change in ({"AWS_SECRET_ACCESS_KEY": "wrong"}, {"AWS_ENDPOINT_URL": down}):
        environment = os.environ | s3 | {"AWS_MAX_ATTEMPTS": "1"} | change
        options = "--plan", tmp_path / "equating.toml", "--store", "s3://stores/x"
        assert "s3://stores/x cannot be used" in command("status", *options, env=environment, status=4).stderr


def test_killing_a_worker_loses_nothing(prefect_api, dask, tmp_path):
    from equichain.audit.verify import verify_at
    from equichain.storage.history import History
    from equichain.storage.store import Store

    folders = [tmp_path / f"p{number}" for number in range(4)]
    for number, folder in enumerate(folders):
        write_program(folder, f"Survivor {number}", forms=6, seed=number)

    with psutil.Popen(
        equichain("portfolio", tmp_path, "--workers", 2, "--format", "json"), stdout=subprocess.PIPE
    ) as run:
        wait_for(lambda: list(tmp_path.glob("*/store/steps/*/*")), "a worker to be in mid-run", 600)
        family = run.children(recursive=True)
        assert listening_addresses([run, *family]) == {"127.0.0.1"}
        busy = [each for each in family if any("/locks/" in file.path for file in each.open_files())]
        busy[0].kill()
        outcomes = json.loads(run.communicate()[0])

    assert (run.returncode, [each["state"] for each in outcomes]) == (0, ["Completed"] * 4)
    wait_for(lambda: all(map(gone, family)), "the workers to end")
    ends = sorted(each["state_name"] for each in prefect_api.flow_runs("Equate Survivor"))
    assert ends[:4] == ["Completed"] * 4
    assert set(ends) <= {"Completed", "Crashed"}
    for folder in folders:
        assert verify_at(str(folder / "store")).lines == []
        stored = History(Store(str(folder / "store"))).current("F6").table
        expected = evaluate(folder / "equating.toml").table("F6")
        assert stored["equated"] == pytest.approx(expected["equated"].to_numpy(), abs=1e-9)


def test_a_study_on_a_running_cluster_gives_the_local_result(prefect_api, dask, tmp_path):
    from distributed import LocalCluster

    write_program(tmp_path, "Studied", forms=4)
    study = "study", "--plan", tmp_path / "equating.toml", "--n", 25, "--n", 50, "--reps", 20, "--format", "csv"
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        spread = command(*study, "--scheduler", cluster.scheduler_address).stdout

    assert spread == command(*study).stdout
    (run,) = prefect_api.find("flow_runs", flows={"name": {"any_": ["study"]}})
    assert len(prefect_api.task_runs(run["id"], at_least=6)) == 6
