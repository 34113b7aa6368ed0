"""Taking up the runs that Prefect schedules.

Prefect's own runner starts a process at every tick. This one first asks whether the program needs a run, and starts a
process only if it does.
"""

import datetime
import hashlib
import os
import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from prefect import Flow, State
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.responses import FlowRunResponse, SetStateStatus
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Completed, Crashed, Pending, Scheduled

from equichain.home import home
from equichain.service.deployments import TAG
from equichain.service.run_process import start_run
from equichain.service.watch import Watch
from equichain.tasks import events

UNDER_WAY = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
ALERT_AFTER_SECONDS = 3_600


@dataclass
class FileWait:
    """A run that waits for a file to be whole. The times are on the monotonic clock."""

    alert_at: float
    next_check: float = 0


@dataclass
class ServedFlow:
    """The flow behind a deployment. Without a `watch` to say if there is work, every tick of its schedule is a run."""

    label: str
    flow: Flow[Any, Any]
    watch: Watch | None = None
    file_wait: FileWait | None = None
    idle_tick: UUID | None = None
    """The last tick with nothing to do. Earlier ones are deleted, so that they never bury the runs that matter."""

    @property
    def title(self) -> str:
        return f"{self.flow.name.capitalize()} {self.label}"


class Dispatcher:
    def __init__(self, client: SyncPrefectClient, workers: int, say: Callable[[str], None]) -> None:
        self.client, self.workers, self.say = client, workers, say
        self.flows: dict[UUID, ServedFlow] = {}
        self._running: dict[UUID, tuple[ServedFlow, UUID, subprocess.Popen[bytes]]] = {}
        self._identity = f"{socket.gethostname()}:{hashlib.sha256(os.fsencode(home())).hexdigest()[:8]}"

    def recover(self) -> None:
        """Close the runs that an earlier `serve` left under way, which frees their deployments."""
        under_way = FlowRunFilter.model_validate({"tags": {"all_": [TAG]}, "state": {"type": {"any_": UNDER_WAY}}})
        for run in self.client.read_flow_runs(flow_run_filter=under_way):
            if run.infrastructure_pid == self._identity:
                self._end(run.id, Crashed(message="`equichain serve` was killed. The next run finishes the work."))

    def busy(self, deployment: UUID) -> bool:
        return deployment in self._running

    def run_now(self, deployment: UUID) -> None:
        """Ask for a run, unless the deployment is paused or one is already due."""
        found, now = self.client.read_deployment(deployment), datetime.datetime.now(datetime.UTC)
        scheduled = not found.paused and any(schedule.active for schedule in found.schedules)
        if scheduled and not self.client.get_scheduled_flow_runs_for_deployments([deployment], scheduled_before=now):
            self.client.create_flow_run_from_deployment(deployment, name=self.flows[deployment].title)

    def poll(self) -> None:
        self._reap()
        due: dict[UUID | None, list[FlowRunResponse]] = defaultdict(list)
        now = datetime.datetime.now(datetime.UTC)
        for run in self.client.get_scheduled_flow_runs_for_deployments(list(self.flows), scheduled_before=now):
            due[run.deployment_id].append(run)
        for deployment, runs in due.items():
            assert deployment
            ticks = [run for run in runs if run.auto_scheduled]
            with suppress(ObjectNotFound):  # Someone deleted the run meanwhile.
                for missed in ticks[1:]:
                    self.client.delete_flow_run(missed.id)
                if deployment not in self._running and len(self._running) < self.workers:
                    self._take(deployment, min(runs, key=lambda run: run.auto_scheduled))

    def stop(self) -> None:
        """End every run in progress."""
        for _, _, process in self._running.values():
            _kill(process)
        for _, run, _ in self._running.values():
            self._end(run, Cancelled(message="`equichain serve` was stopped. The next run finishes the work."))

    def _take(self, deployment: UUID, run: FlowRunResponse) -> None:
        served = self.flows[deployment]
        if served.file_wait and time.monotonic() < served.file_wait.next_check:
            return
        pending = served.watch.check() if served.watch else None
        served.label = (pending and pending.name) or served.label
        served.file_wait = served.file_wait if pending and pending.arriving else None
        if pending and pending.arriving:
            self._wait_for_files(served, run, pending.arriving.reason)
        elif pending and run.auto_scheduled and not pending.needs_run:
            self._skip_tick(served, run, keep=pending.all_clear)
        else:
            self.client.update_flow_run(run.id, name=served.title, infrastructure_pid=self._identity)
            if self.client.set_flow_run_state(run.id, Pending()).status == SetStateStatus.ACCEPT:
                self._running[deployment] = served, run.id, start_run(served.flow, run.id)
                self._delete_idle_tick(served)
                if served.watch:
                    served.watch.started()

    def _wait_for_files(self, served: ServedFlow, run: FlowRunResponse, message: str) -> None:
        """The run stays due, so it starts as soon as the files are whole, without waiting for another tick."""
        now = time.monotonic()
        served.file_wait = served.file_wait or FileWait(alert_at=now + ALERT_AFTER_SECONDS)
        served.file_wait.next_check = now + 3
        if now > served.file_wait.alert_at:
            served.file_wait.alert_at = now + 86_400
            events.emit("overdue", served.label, f"A file has been arriving for over an hour. {message}", run=run.id)
        if run.state and run.state.message != message:
            self.client.update_flow_run(run.id, name=served.title)
            state: State[Any] = Scheduled(scheduled_time=run.expected_start_time, name="AwaitingFile", message=message)
            self.client.set_flow_run_state(run.id, state, force=True)

    def _skip_tick(self, served: ServedFlow, run: FlowRunResponse, keep: bool) -> None:
        """A program that needs attention keeps no quiet tick, so that its latest run is the one that says why."""
        if not keep:
            self.client.delete_flow_run(run.id)
            return
        self.client.update_flow_run(run.id, name=f"{served.label}: no news")
        self.client.set_flow_run_state(run.id, Completed(name="Unchanged", message="Nothing to do."), force=True)
        self._delete_idle_tick(served)
        served.idle_tick = run.id

    def _delete_idle_tick(self, served: ServedFlow) -> None:
        if served.idle_tick:
            with suppress(ObjectNotFound):
                self.client.delete_flow_run(served.idle_tick)
            served.idle_tick = None

    def _reap(self) -> None:
        for deployment, (served, run, process) in list(self._running.items()):
            status, state = process.poll(), self._state(run)
            if state.is_cancelling():
                _kill(process)
                state = self._end(run, Cancelled(message="Cancelled by hand."))
            elif status is None:
                continue
            elif not state.is_final():
                state = self._end(run, Crashed(message=f"The run's process ended with status {status}."))
                events.emit("failed", served.label, state.message or "", run=run)
            _kill(process)
            del self._running[deployment]
            self.say(f"{served.label}: {state.name}. {state.message or ''}")
            if served.watch:
                served.watch.ended(state.name or "")

    def _state(self, run: UUID) -> State[Any]:
        try:
            return self.client.read_flow_run(run).state or Pending()
        except ObjectNotFound:
            return State(type=StateType.CANCELLING)

    def _end(self, run: UUID, state: State[Any]) -> State[Any]:
        with suppress(ObjectNotFound):
            if not self._state(run).is_final():
                self.client.set_flow_run_state(run, state, force=True)
        return state


def _kill(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
