"""What `equichain serve` does once it has a server."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.exceptions import ObjectNotFound

from equichain.errors import EquichainError
from equichain.flows.equate import equate
from equichain.flows.verification import verify_stores
from equichain.home import password_file
from equichain.pipeline.program_folders import ProgramFolder, find_programs
from equichain.report.words import counted
from equichain.service.alerts import install_alerts
from equichain.service.deployments import Deployment, FolderDeployments
from equichain.service.dispatch import Dispatcher, ServedFlow
from equichain.service.schedules import Schedule, describe
from equichain.service.server import Server
from equichain.service.watch import Watch
from equichain.tasks.markdown import escaped

POLL_SECONDS = 2
SCAN_SECONDS = 15


@dataclass(frozen=True)
class Service:
    root: Path
    store_url: str | None
    schedule: Schedule
    verification: Schedule
    workers: int
    webhook: str | None


def serve(service: Service, server: Server, stop: threading.Event, say: Callable[[str], None]) -> None:
    """Register the deployments, and take up their runs until `stop` is set."""
    server.wait()
    with get_client(sync_client=True) as client:
        folder = _Folder(service, client, Dispatcher(client, service.workers, say), shared=not server.own)
        try:
            folder.dispatcher.recover()
            if service.webhook:
                install_alerts(client, service.webhook)
            folder.scan()
            programs = counted(len(folder.programs), "program")
            say(f"Serving {programs} under {service.root}, {describe(service.schedule)}.")
            say(f"Prefect's UI: {server.ui_url}" + (f"  (its password is in {password_file()})" if server.own else ""))
            _keep_going(folder, server, stop, say)
        finally:
            with suppress(httpx.HTTPError, ObjectNotFound):
                folder.dispatcher.stop()
                folder.registry.leave()


def _keep_going(folder: "_Folder", server: Server, stop: threading.Event, say: Callable[[str], None]) -> None:
    scanned, troubled = time.monotonic(), False
    while True:
        try:
            if time.monotonic() > scanned + SCAN_SECONDS:
                scanned = time.monotonic()
                folder.scan()
            folder.dispatcher.poll()
            troubled = False
        except (httpx.HTTPError, ObjectNotFound) as error:
            if not troubled:
                say(f"Prefect's server is not answering ({type(error).__name__}). Trying again.")
            troubled = True
        if stop.wait(POLL_SECONDS):
            return
        if server.own and (status := server.own.process.poll()) is not None:
            raise EquichainError(f"Prefect's server ended with status {status}. Start `equichain serve` again.")


class _Folder:
    """Keeps the deployments in step with the programs that are under the folder."""

    def __init__(self, service: Service, client: SyncPrefectClient, dispatcher: Dispatcher, shared: bool) -> None:
        self.service, self.client, self.dispatcher = service, client, dispatcher
        self.registry = FolderDeployments(client, service.root, shared)
        self.programs: dict[ProgramFolder, UUID] = {}
        self._refused: set[ProgramFolder] = set()
        self._verification: UUID | None = None

    def scan(self) -> None:
        if not self._verification:
            self._verification = self._add_verification()
        found = find_programs(self.service.root, self.service.store_url)
        for program in found:
            if program not in self.programs and program not in self._refused:
                try:
                    self.programs[program] = self._add(program)
                except ValueError:
                    self._refused.add(program)
                    self.dispatcher.say(f"{str(program.plan)!a}: Prefect cannot take this folder's name. Rename it.")
        for program in self.programs.keys() - set(found) if found else ():  # Nothing at all may be a lost mount.
            if not self.dispatcher.busy(self.programs[program]):
                del self.dispatcher.flows[self.programs.pop(program)]
        self.registry.keep_only(set(self.dispatcher.flows))

    def _add(self, program: ProgramFolder) -> UUID:
        """Work that came while nothing was serving, or that a kill cut short, starts without waiting for a tick."""
        description = f"Equates {escaped(program.plan)} when it has news."
        parameters = {"plan": str(program.plan), "store": program.store, "publish": True}
        identifier = self.registry.add(
            Deployment(equate, program.label, description, parameters, self.service.schedule)
        )
        self.dispatcher.flows[identifier] = ServedFlow(program.label, equate, watch := Watch(program))
        if watch.check().needs_run:
            self.dispatcher.run_now(identifier)
        return identifier

    def _add_verification(self) -> UUID:
        service = self.service
        description = f"Rehashes the store of every program under {escaped(service.root)}."
        parameters = {"folder": str(service.root), "store": service.store_url}
        name = service.root.resolve().name or "all"
        identifier = self.registry.add(Deployment(verify_stores, name, description, parameters, service.verification))
        self.dispatcher.flows[identifier] = ServedFlow(name, verify_stores)
        return identifier
