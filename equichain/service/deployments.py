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
from equichain.tasks.markdown import escaped

TAG = "equichain"
FOLDER = "folder "
"""How the version begins of each deployment that `serve` makes."""
STATE_TAGS = {"Completed", "Waiting", "Held", "Overdue", "Failed", "StorageFault", "Crashed", "Cancelled"}
STATE_TAGS |= {"Due", "Running", "AwaitingFile", "Missing", "Paused"}
UNDER_WAY = ["PENDING", "RUNNING", "CANCELLING"]
T = TypeVar("T")


def is_paused(deployment: DeploymentResponse) -> bool:
    """Only the deployment that sends alerts has no parameters. It has no schedule either."""
    return deployment.paused or (bool(deployment.parameters) and not _switched_on(deployment))


def _switched_on(deployment: DeploymentResponse) -> bool:
    """A schedule that someone has added must not outvote the one that they switch off."""
    return {each.active for each in deployment.schedules} == {True}


def description(program: str) -> str:
    """By this a program is known when its folder has another name."""
    return f"Equates {escaped(program)}"


def without_state(tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if tag not in STATE_TAGS]


def cancelled_by_hand(run: FlowRun) -> bool:
    return bool(run.state and run.state.name == "Cancelled" and "shutting down" not in (run.state.message or ""))


class Deployments:
    """On a shared server, the deployments of other folders are left alone."""

    def __init__(self, client: SyncPrefectClient, root: Path, shared: bool) -> None:
        self.client, self.root, self.shared = client, root, shared
        self.version = FOLDER + hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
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
        if earlier := self.of_plan(parameters.get("plan", "")) or others.get(name):
            name, when = earlier.name, when and replace(when, active=when.active and _switched_on(earlier))
            parameters |= {key: earlier.parameters[key] for key in earlier.parameters.keys() & {"publish"}}
        identifier = runner.add_flow(
            flow,
            name,
            paused=bool(earlier and earlier.paused),
            schedules=[when] if when else [],
            parameters=parameters,
            tags=earlier.tags if earlier else [TAG],
            description=earlier.description if earlier else None,
            version=self.version,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        assert isinstance(identifier, UUID)
        self.served.add(identifier)
        self.on_server[identifier] = self.client.read_deployment(identifier)
        return self.on_server[identifier]

    def show(self, identifier: UUID, *states: str | None, program: str | None = None) -> None:
        """A row's bars show only the last week's runs. Its first tag always shows."""
        found = self.on_server[identifier]
        states += ("Paused" if is_paused(found) else None,)
        tags = list(dict.fromkeys([*filter(None, states), *without_state(found.tags), TAG]))
        shown = tags, description(program) if program else found.description
        if shown != (found.tags, found.description):
            self.client.update_deployment(identifier, DeploymentUpdate(tags=tags, description=shown[1]))
            found.tags, found.description = shown

    def of_plan(self, plan: str) -> DeploymentResponse | None:
        found = (each for each in self.on_server.values() if each.parameters.get("plan") == plan)
        return next((each for each in found if (each.version or "").startswith(FOLDER)), None)

    def owns(self, deployment: DeploymentResponse) -> bool:
        """Whether it is a program's, from this `serve` or an earlier one. On our own server, any folder's counts."""
        made_here = (deployment.version or "").startswith(self.version if self.shared else FOLDER)
        return made_here and "plan" in deployment.parameters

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
