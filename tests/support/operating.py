"""Programs, a webhook and processes for the tests of scheduled and distributed runs."""

import datetime
import json
import re
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import tomli_w

from equichain.simulation.programs import simulated_program
from tests.support.prefect_server import wait_for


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


def spoil_anchor(folder, program):
    """Make the second form's anchor all but constant, for which the form is held."""
    frame = program.data["A2"]
    frame.assign(V1_2=(frame.total - 28).clip(lower=frame.total.clip(upper=2))).to_csv(
        data_file(folder, "A2"), index=False
    )


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listening_addresses(processes):
    return {each.laddr.ip for process in processes for each in process.net_connections() if each.status == "LISTEN"}


@contextmanager
def webhook():
    """Yields its address on loopback, and the list of the JSON bodies that it has been sent."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/alerts", calls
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
        with psutil.Popen(command, env=environment, stderr=log) as process:
            served = Serving(process, Path(log.name))
            try:
                served.url = served.said(r"UI: (\S+)\s")[1]
                yield served
            finally:
                if process.poll() is None:
                    process.terminate()
