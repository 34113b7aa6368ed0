"""One real Prefect server for the whole test run, started when the first test asks for it.

Its address is in the environment before any test module imports Prefect, so flows called in a test and commands run
in a subprocess both report to it. The user's own Prefect and Equichain folders are never touched.
"""

import os
import shutil
import socket
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from equichain.home import new_password
from equichain.service.launch import NO_USAGE_DATA, own_server
from equichain.tasks.pending_records import send_pending_records

FOLDER = "EQUICHAIN_TEST_FOLDER"


def wait_for(condition, what="the condition", seconds=180):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.2)
    return found


def environment_without_server(home):
    """The environment of a user who has no PREFECT_API_URL, for commands that start their own server."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    return kept | {"EQUICHAIN_HOME": str(home), "PREFECT_HOME": str(Path(home) / "users-own-prefect")}


@dataclass(frozen=True)
class Api:
    """Reads a server's records through its REST API."""

    url: str
    password: str

    def request(self, method, path, body=None):
        import httpx

        auth = tuple(self.password.split(":", 1))
        plain = {"trust_env": False, "verify": False}  # It is plain HTTP, and loading certificates is slow.
        response = httpx.request(method, self.url + path, json=body, auth=auth, timeout=120, **plain)
        return response.raise_for_status().json() if response.content else response.raise_for_status()

    def find(self, kind, **filters):
        """Records of a kind (flow_runs, task_runs, artifacts, logs, deployments), with the API's own filters."""
        found = []
        while len(page := self.request("POST", f"/{kind}/filter", filters | {"offset": len(found)})) == 200:
            found += page
        return found + page

    def flow_runs(self, name):
        """The flow runs whose name holds this text, oldest first. Tests share the server, so name programs apart."""
        return self.find("flow_runs", flow_runs={"name": {"like_": name}}, sort="EXPECTED_START_TIME_ASC")

    def task_runs(self, flow_run_id, at_least=1):
        """A finished flow run's task runs, once that many are recorded and all have ended."""
        send_pending_records()

        def ended():
            runs = self.find("task_runs", flow_runs={"id": {"any_": [str(flow_run_id)]}})
            return len(runs) >= at_least and all(run["end_time"] and run["state"] for run in runs) and runs

        return wait_for(ended, f"{at_least} ended task runs")


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # An xdist worker inherits the environment.
        return
    folder = Path(tempfile.mkdtemp(prefix="equichain-tests-"))
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(
        NO_USAGE_DATA,
        EQUICHAIN_HOME=str(folder / "home"),
        PREFECT_HOME=str(folder / "client"),
        PREFECT_API_URL=f"http://127.0.0.1:{reserved.getsockname()[1]}/api",
        PREFECT_API_AUTH_STRING=new_password(),
        no_proxy="127.0.0.1,localhost",
        **{FOLDER: str(folder)},
    )
    finished = threading.Event()
    keeper = threading.Thread(target=_keep, args=(folder, reserved, finished), daemon=True)
    keeper.start()

    def stop():
        send_pending_records()
        finished.set()
        keeper.join()
        reserved.close()
        shutil.rmtree(folder, ignore_errors=True)

    config.add_cleanup(stop)


def _keep(folder, reserved, finished):
    password = os.environ["PREFECT_API_AUTH_STRING"]
    while not (folder / "wanted").exists():
        if finished.wait(0.1):
            return
    port = reserved.getsockname()[1]
    reserved.close()
    try:
        with own_server(password, port=port, embedded=False) as server:
            server.wait()
            (folder / "ready").touch()
            finished.wait()
    finally:
        (folder / "ended").touch()


@pytest.fixture(scope="session")
def prefect_api():
    """The running test server. Every test that runs a flow, in its own process or by command, asks for this."""
    folder = Path(os.environ[FOLDER])
    (folder / "wanted").touch()
    wait_for(lambda: (folder / "ready").exists() or (folder / "ended").exists(), "the test server", 600)
    assert not (folder / "ended").exists(), "The test server did not start."
    yield Api(os.environ["PREFECT_API_URL"], os.environ["PREFECT_API_AUTH_STRING"])
    send_pending_records()
