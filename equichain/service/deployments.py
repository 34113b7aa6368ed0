"""A served folder's deployments and their runs. No deployment is ever deleted, so pauses and history last."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import NAMESPACE_OID, UUID, uuid5

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import DeploymentSort, FlowRunSort
from prefect.runner import Runner
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType

from equichain.storage.outcomes import Notice
from equichain.tasks import events

TAG = "equichain"
STATE_TAGS = {"Completed", "Waiting", "Held", "Overdue", "Failed", "StorageFault", "Crashed", "Cancelled"}
STATE_TAGS |= {"Due", "Running", "AwaitingFile", "Missing", "Paused"}
UNDER_WAY = ["PENDING", "RUNNING", "CANCELLING"]
T = TypeVar("T")


def is_paused(deployment: DeploymentResponse) -> bool:
    return deployment.paused or not any(each.active for each in deployment.schedules)


def without_state(tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if tag not in STATE_TAGS]


def cancelled_by_hand(run: FlowRun) -> bool:
    return bool(run.state and run.state.name == "Cancelled" and "shutting down" not in (run.state.message or ""))


class Deployments:
    """On a shared server, the deployments of other folders are left alone."""

    def __init__(self, client: SyncPrefectClient, root: Path, shared: bool) -> None:
        self.client, self.root, self.shared = client, root, shared
        self.version = "folder " + hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
        self.on_server: dict[UUID, DeploymentResponse] = {}
        self.served: set[UUID] = set()
        self.raised: set[UUID] = set()

    def refresh(self) -> None:
        """Read them again. One that is served is found by its id, since anyone can edit its tags."""
        fields: dict[str, Any] = {"operator": "or_", "tags": {"all_": [TAG]}, "id": {"any_": list(self.served)}}
        wanted = DeploymentFilter.model_validate(fields)
        read = partial(self.client.read_deployments, deployment_filter=wanted, sort=DeploymentSort.CREATED_DESC)
        self.on_server = {each.id: each for each in _every_page(read)}

    def add(
        self, runner: Runner, flow: Flow[Any, Any], label: str, parameters: dict[str, Any], when: Schedule | None = None
    ) -> DeploymentResponse:
        """Have a runner serve a flow. An earlier deployment of the same plan or name is taken over, pause and all."""
        wanted, flow_id = label.replace("/", " · "), self.client.create_flow(flow)
        name = re.sub("[%&<>]", "_", wanted)  # Prefect refuses these.
        others = {each.name: each for each in self.on_server.values() if each.flow_id == flow_id and each.version}
        foreign = name in others and self.shared and others[name].version != self.version
        if foreign or name != wanted or (name in others and others[name].id in self.served):
            name += f" ({hashlib.sha256(os.fsencode(self.version + label)).hexdigest()[:6]})"
        same_plan = (each for each in others.values() if each.parameters.get("plan") == parameters.get("plan", ""))
        if earlier := next(same_plan, others.get(name)):
            name, when = earlier.name, when and replace(when, active=any(each.active for each in earlier.schedules))
            parameters |= {key: earlier.parameters[key] for key in earlier.parameters.keys() & {"publish"}}
        identifier = runner.add_flow(
            flow,
            name,
            paused=bool(earlier and earlier.paused),
            schedules=[when] if when else [],
            parameters=parameters,
            tags=earlier.tags if earlier else [TAG],
            version=self.version,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        assert isinstance(identifier, UUID)
        self.served.add(identifier)
        self.on_server[identifier] = self.client.read_deployment(identifier)
        return self.on_server[identifier]

    def show(self, identifier: UUID, *states: str | None) -> None:
        """A row's bars show only the last week's runs. Its first tag always shows."""
        found = self.on_server[identifier]
        if (tags := list(dict.fromkeys([*filter(None, states), *without_state(found.tags), TAG]))) != found.tags:
            self.client.update_deployment(identifier, DeploymentUpdate(tags=tags))
            found.tags = tags

    def raise_alert(self, kind: str, program: str, text: str, cause: object, run: UUID | None = None) -> None:
        """An event about what no run can tell. Its id follows from its cause, so the webhook hears of it once."""
        identifier = uuid5(NAMESPACE_OID, str(cause))
        if identifier not in self.raised and events.send(program, [Notice(str(identifier), kind, text, [])], run):
            self.raised.add(identifier)

    def runs(self, among: Iterable[UUID], *types: str, **fields: Any) -> Iterator[FlowRun]:
        """The runs of some deployments, the last to end first. `fields` are those of Prefect's `FlowRunFilter`."""
        fields |= {"deployment_id": {"any_": list(among)}, "state": {"type": {"any_": types}}}
        wanted = FlowRunFilter.model_validate(fields)
        return _every_page(partial(self.client.read_flow_runs, flow_run_filter=wanted, sort=FlowRunSort.END_TIME_DESC))


def _every_page(read: Callable[..., list[T]], size: int = 50) -> Iterator[T]:
    offset = 0
    while len(page := read(offset=offset, limit=size)) == size:
        yield from page
        offset += size
    yield from page
