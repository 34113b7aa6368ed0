"""What `equichain serve` does once it has a server. Prefect's runners run, retry and cancel; this asks for runs."""

import asyncio
import datetime
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from multiprocessing import resource_tracker
from pathlib import Path
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.states import Cancelled, Crashed

from equichain.errors import EquichainError
from equichain.flows.verification import verify_stores
from equichain.home import password_file
from equichain.pipeline.program_folders import ProgramFolder, find_programs
from equichain.report.words import counted
from equichain.service.alerts import WEBHOOK, Alerts, alert
from equichain.service.deployments import UNDER_WAY, Deployments, description, is_paused
from equichain.service.programs import ServedProgram, names
from equichain.service.schedules import Schedule, describe, next_tick, now, switch
from equichain.service.served_flow import served_equate
from equichain.service.server import Server

POLL_SECONDS = 3
SCAN = datetime.timedelta(seconds=15)
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "CRASHED")


@dataclass(frozen=True)
class Service:
    root: Path
    store_url: str | None
    schedule: Schedule
    verification: CronSchedule
    workers: int
    webhook: str | None


def serve(service: Service, server: Server, stop: threading.Event, say: Callable[[str], None]) -> None:
    """Serve until `stop` is set. If the server is lost for a while, begin again as at start-up."""
    server.wait()
    os.environ[WEBHOOK] = service.webhook or ""
    while not stop.is_set():
        try:
            with get_client(sync_client=True) as client:
                _Folder(service, Deployments(client, service.root, not server.own), say).serve(server, stop)
        except httpx.HTTPError as error:
            say(f"Prefect's server is not answering ({type(error).__name__}). Trying again.")
            stop.wait(POLL_SECONDS)
        if server.own and (status := server.own.process.poll()) is not None:
            raise EquichainError(f"Prefect's server ended with status {status}. Start `equichain serve` again.")


@contextmanager
def _running(runner: Runner) -> Iterator[threading.Thread]:
    def run() -> None:
        # Ctrl-C reaches every process of a terminal, and a run would take it as a crash. Runs inherit this mask.
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # It clears the mask as it starts.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        asyncio.run(runner.start())

    (thread := threading.Thread(target=run, daemon=True)).start()
    while thread.is_alive() and not runner.started:
        thread.join(0.05)
    try:
        yield thread
    finally:
        if thread.is_alive() and runner.started:
            runner.execute_in_background(runner.astop)
        thread.join(60)


class _Folder:
    """Keeps the deployments in step with the programs that are under the folder."""

    def __init__(self, service: Service, deployments: Deployments, say: Callable[[str], None]) -> None:
        self.service, self.deployments, self.say = service, deployments, say
        self.runner, self.alert_runner = (  # Alerts neither wait for equating nor hold it up.
            Runner(limit=limit, query_seconds=POLL_SECONDS, prefetch_seconds=0, pause_on_shutdown=False)
            for limit in (service.workers, 1)
        )
        self.name = service.root.resolve().name or "all"
        self.alerts = Alerts(deployments) if service.webhook else None
        self.known: dict[ProgramFolder, ServedProgram | None] = {}
        """The programs that are under the folder now. None stands for one that Prefect cannot take."""
        self.verify_id = self.alert_id = UUID(int=0)
        self.ended: dict[UUID, list[FlowRun]] = {}
        """Each deployment's latest runs, the last to end first."""

    @property
    def programs(self) -> list[ServedProgram]:
        return list(filter(None, self.known.values()))

    def serve(self, server: Server, stop: threading.Event) -> None:
        self.scan()
        for run in list(self.deployments.runs(self.deployments.served, *UNDER_WAY)):
            end = Cancelled if run.state_name == "Cancelling" else Crashed
            self.deployments.client.set_flow_run_state(run.id, end(message="`equichain serve` was killed."))
        for run in list(self.deployments.runs([each.deployment for each in self.programs], "SCHEDULED")):
            if run.auto_scheduled and not run.run_count:  # The schedule that planned it has just been replaced.
                self.deployments.client.delete_flow_run(run.id)
        programs = counted(len(self.programs), "program")
        self.say(f"Serving {programs} under {self.service.root}, {describe(self.service.schedule)}.")
        self.say(f"Prefect's UI: {server.ui_url}" + (f"  (its password is in {password_file()})" if server.own else ""))
        tick, scan, polled = now(), now(), now()
        with _running(self.runner) as one, _running(self.alert_runner) as other:
            while one.is_alive() and other.is_alive() and not (server.own and server.own.process.poll() is not None):
                started = now()
                with suppress(ObjectNotFound):  # Someone has just deleted a deployment or a run.
                    if started >= tick:
                        tick, scan = next_tick(self.service.schedule, started), started
                        for program in self.programs:
                            program.ticked = True
                    if scanning := started >= scan:
                        scan = started + SCAN
                        self.scan()
                    self.poll(polled, scanning)
                    polled = started
                if stop.wait(min(POLL_SECONDS, (tick - now()).total_seconds())):
                    return

    def scan(self) -> None:
        """Give a deployment to whatever lacks one, be it new or deleted in the UI."""
        service, deployments, before = self.service, self.deployments, self.deployments.on_server
        deployments.refresh()
        paused = list(filter(is_paused, (before | deployments.on_server).values()))  # With any that was just deleted.
        if self.verify_id not in deployments.on_server:
            when = Cron(service.verification.cron, timezone=service.verification.timezone)
            parameters = {"folder": str(service.root), "store": service.store_url}
            self.verify_id = deployments.add(self.runner, verify_stores, self.name, parameters, when).id
        if self.alerts and self.alert_id not in deployments.on_server:
            self.alert_id = deployments.add(self.alert_runner, alert, self.name, {}).id
        known, found = self.known, find_programs(service.root, service.store_url)
        for folder in found:
            if folder not in known or ((was := known[folder]) and was.deployment not in deployments.on_server):
                known[folder] = self.add(folder, paused)
        self.known = {folder: known[folder] for folder in found}
        deployments.show(self.verify_id)
        present = {program.deployment for program in self.programs}
        for each in deployments.on_server.values():
            if deployments.owns(each) and each.id not in present:
                deployments.show(each.id, "Missing")

    def add(self, folder: ProgramFolder, paused: list[DeploymentResponse]) -> ServedProgram | None:
        """A program that is new, or has been away, may be a paused one in a folder that was renamed or copied."""
        row = self.deployments.of_plan(str(folder.plan))
        known_as = [description(name) for name in names(folder)] if not row or "Missing" in row.tags else []
        off = any(each.description in known_as for each in paused if each is not row)
        given = {"plan": str(folder.plan), "store": folder.store, "publish": True}
        when = switch(self.service.schedule, on=not off)
        try:
            added = self.deployments.add(self.runner, served_equate, folder.label, given, when)
        except ValueError:
            self.say(f"{str(folder.plan)!a}: Prefect cannot take this folder's name. Rename it.")
            return None
        if is_paused(added):
            why = ", because a program of the same name was" if off else ""
            self.say(f"{folder.label} is paused{why}. Resume it on its deployment's page.")
        return ServedProgram(folder, added.id)

    def poll(self, since: datetime.datetime, scanning: bool) -> None:
        """Tell of the runs that have ended, and look at the programs."""
        deployments, served = self.deployments, self.deployments.served & self.deployments.on_server.keys()
        due = {"expected_start_time": {"before_": now()}}  # A run that someone has set for later holds up nothing.
        active = {run.deployment_id for run in deployments.runs(served, "SCHEDULED", "PAUSED", *UNDER_WAY, **due)}
        labels = {each.deployment: each.name for each in self.programs} | {self.verify_id: f"Verify {self.name}"}
        changed = served - self.ended.keys()
        for run in reversed(list(deployments.runs(served, *ENDED, end_time={"after_": since - SCAN}))):
            if (key := run.deployment_id) and run.state_id not in [each.state_id for each in self.ended.get(key, ())]:
                self.say(f"{labels.get(key, run.name)}: {run.state_name}. {(run.state and run.state.message) or ''}")
                changed.add(key)
        for key in changed:
            self.ended[key] = ended = list(islice(deployments.runs([key], *ENDED), 20))
            crashes = list(takewhile(lambda run: run.state_name == "Crashed", ended))
            if key in labels and 0 < len(crashes) < 20 and (state := crashes[-1].state):  # The first in a row is news.
                deployments.raise_alert(
                    "failed", labels[key], f"Its run crashed. {state.message}", state.id, crashes[-1].id
                )
        for program in self.programs:
            if program.deployment in active:
                deployments.show(program.deployment, "Running", program=program.name)
            elif program.ticked or scanning or program.deployment in changed:
                program.look(deployments, self.ended[program.deployment])
        if self.alerts and (scanning or changed):
            self.alerts.send(deployments.on_server[self.alert_id])
