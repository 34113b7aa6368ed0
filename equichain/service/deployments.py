"""The deployments of a served folder: one for each program, and one that verifies them all."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import DeploymentSort
from prefect.exceptions import ObjectNotFound

from equichain.service.schedules import Schedule

TAG = "equichain"


@dataclass(frozen=True)
class Deployment:
    flow: Flow[Any, Any]
    name: str
    description: str
    parameters: Mapping[str, Any]
    schedule: Schedule


class FolderDeployments:
    """Keeps one folder's deployments on a server. On a shared server, those of other folders are left alone."""

    def __init__(self, client: SyncPrefectClient, root: Path, shared: bool) -> None:
        self.client, self.shared = client, shared
        self.version = "folder " + hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
        found = list(self._on_server())
        self._ours = {each.id for each in found if each.version == self.version or not shared}
        self._taken = {(each.flow_id, each.name) for each in found if each.id not in self._ours}

    def add(self, deployment: Deployment) -> UUID:
        flow, wanted = deployment.flow, deployment.name.replace("/", " · ")
        name = re.sub("[%&<>]", "_", wanted)  # Prefect refuses these.
        flow_id = self.client.create_flow(flow)
        if (flow_id, name) in self._taken or name != wanted:
            name += f" ({hashlib.sha256(os.fsencode(self.version + deployment.name)).hexdigest()[:6]})"
        identifier = self.client.create_deployment(
            flow_id,
            name,
            version=self.version,
            description=deployment.description,
            tags=[TAG],
            parameters=dict(deployment.parameters),
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            schedules=[DeploymentScheduleCreate(schedule=deployment.schedule)],
            concurrency_limit=1,
            paused=False if self.shared else None,
        )
        self._ours.add(identifier)
        return identifier

    def keep_only(self, kept: set[UUID]) -> None:
        for identifier in self._ours - kept:
            with suppress(ObjectNotFound):
                self.client.delete_deployment(identifier)
        self._ours &= kept

    def leave(self) -> None:
        """A shared server would go on scheduling runs that nobody takes."""
        for identifier in self._ours if self.shared else ():
            with suppress(ObjectNotFound):
                self.client.pause_deployment(identifier)

    def _on_server(self) -> Iterator[DeploymentResponse]:
        tagged, offset = DeploymentFilter(tags=DeploymentFilterTags(all_=[TAG])), 0
        while page := self.client.read_deployments(
            deployment_filter=tagged, sort=DeploymentSort.NAME_ASC, offset=offset
        ):
            yield from page
            offset += len(page)
