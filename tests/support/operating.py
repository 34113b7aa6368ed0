"""Programs, a webhook and processes for the tests of scheduled and distributed runs."""

import datetime
import json
import re
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import tomli_w

from equichain.simulation.programs import simulated_program
from equichain.storage.history import History
from equichain.storage.store import Store
from tests.support.prefect_server import Api, wait_for


def write_program(folder, name, forms=2, seed=1, withhold=(), days_ago=0, **operations):
    """Large, well-matched groups, so that no check warns. Returns the program, whose `data` has every file."""
    program = simulated_program(forms, 1500, seed, items=40, anchor_items=12)
    program.plan.update(name=name, operations={"settle_seconds": 0} | operations)
    program.plan["administrations"][f"A{forms}"]["date"] = datetime.date.today() - datetime.timedelta(days_ago)
    program.write(folder)
    for administration in withhold:
        data_file(folder, administration).unlink()
    return program


def data_file(folder, administration):
    return folder / "data" / f"{administration}.csv"


def deliver(folder, program, administration):
    program.data[administration].to_csv(data_file(folder, administration), index=False)


def save_plan(folder, program):
    (folder / "equating.toml").write_text(tomli_w.dumps(program.plan), encoding="utf-8")


def spoil_anchor(folder, program, form=2):
    """Make a form's anchor all but constant, for which the form is held."""
    frame = program.data[f"A{form}"]
    anchor = {f"V{form - 1}_{form}": (frame.total - 28).clip(lower=frame.total.clip(upper=2))}
    frame.assign(**anchor).to_csv(data_file(folder, f"A{form}"), index=False)


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listening_addresses(processes):
    return {each.laddr.ip for process in processes for each in process.net_connections() if each.status == "LISTEN"}


@contextmanager
def webhook(refusals=()):
    """Yields its address on loopback, and the list of the JSON bodies that it has taken, each with its `key`.

    It first answers with the statuses in `refusals`, where None is no answer.
    """
    calls, refusals = [], list(refusals)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (status := refusals.pop(0) if refusals else 204) == 204:
                calls.append(body | {"key": self.headers["Idempotency-Key"]})
            if status:
                self.send_response(status)
                self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/secret-path", calls
        finally:
            server.shutdown()


def equichain(*arguments):
    return [sys.executable, "-m", "equichain", *map(str, arguments)]


@dataclass
class Serving:
    process: psutil.Popen
    log: Path
    url: str = ""

    def family(self):
        """The command's process and all that it has started."""
        return [self.process, *self.process.children(recursive=True)]

    def api(self, home):
        return Api(f"{self.url}/api", (home / "password").read_text().strip())

    def runs(self):
        """The processes of the runs that are under way."""
        found = []
        for process in self.process.children():
            with suppress(psutil.NoSuchProcess):
                found += [process] * ("--multiprocessing-fork" in process.cmdline())
        return found

    def said(self, pattern):
        def match():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_for(match, f"serve to say {pattern}", 600)


@contextmanager
def serving(folder, environment, *options):
    """`equichain serve` on a free port, once it says that it is serving."""
    with tempfile.NamedTemporaryFile() as log:
        command = equichain("serve", folder, "--port", 0, *options)
        with psutil.Popen(command, env=environment, stderr=log, start_new_session=True) as process:
            served = Serving(process, Path(log.name))
            try:
                served.url = served.said(r"UI: (\S+)\s")[1]
                yield served
            finally:
                if process.poll() is None:
                    process.terminate()


@dataclass
class Row:
    """A program's row on the Deployments page, and its controls, through the calls that the UI makes."""

    api: Api
    folder: Path

    def read(self):
        plan = str(self.folder / "equating.toml")
        return next((each for each in self.api.find("deployments") if each["parameters"].get("plan") == plan), None)

    @property
    def id(self):
        return wait_for(self.read, f"a deployment of {self.folder.name}")["id"]

    def tag(self):
        tags = (self.read() or {"tags": []})["tags"]
        return ", ".join(tag for tag in tags if tag != "equichain")

    def shows(self, state):
        wait_for(lambda: self.tag() == state, f"{self.folder.name} to show {state}")

    def runs(self):
        """In the order of their bars."""
        return self.api.find("flow_runs", deployments={"id": {"any_": [self.id]}}, sort="START_TIME_ASC")

    def bars(self):
        return [run["state_name"] for run in self.runs()]

    def pause(self, paused=True):
        (schedule,) = self.read()["schedules"]
        self.api.request("PATCH", f"/deployments/{self.id}/schedules/{schedule['id']}", {"active": not paused})

    def retry(self, run):
        state = {"type": "SCHEDULED", "name": "AwaitingRetry"}
        self.api.request("POST", f"/flow_runs/{run['id']}/set_state", {"state": state, "force": True})


def published(folder):
    return list(History(Store(str(folder / "store"))).publications)


def in_state(api, name, state):
    def runs():
        return [run for run in api.flow_runs(name) if run["state_name"] == state]

    return wait_for(runs, f"a {state} run of {name}", 600)


def states(folder):
    history = History(Store(str(folder / "store")))
    return [history.state(form) for form in history.forms]


def told(calls):
    return sorted((call["program"], call["event"].removeprefix("equichain.")) for call in calls)
