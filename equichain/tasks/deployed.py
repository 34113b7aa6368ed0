"""What the flow must heed when a team deploys it on their own Prefect."""

from pathlib import Path

from prefect import get_client
from prefect.client.schemas.responses import DeploymentResponse
from prefect.runtime import deployment, flow_run

from equichain.errors import PlanError
from equichain.storage.locations import is_remote, plain_location


def absolute_store(store: str | None) -> str | None:
    store = store and plain_location(store)
    return store if not store or is_remote(store) else str(Path(store).absolute())


def require_lasting_paths(plan: str, store: str | None) -> None:
    """A worker may run a deployment in a copy of its source, and delete that with any publications and scores."""
    local = [plan, *([plain_location(store)] if store and not is_remote(store) else [])]
    relative = [path for path in local if not Path(path).is_absolute()]
    if relative and (deployed := deployment.id or flow_run.parent_deployment_id):
        with get_client(sync_client=True) as client:
            if not _runs_in_place(client.read_deployment(deployed)):
                raise PlanError(
                    f"{relative[0]}: is a relative path, but this deployment runs in a copy of its source, where what "
                    "it publishes would be lost. Give the flow absolute paths."
                )


def _runs_in_place(deployed: DeploymentResponse) -> bool:
    for step in reversed(deployed.pull_steps or []):
        if arguments := step.get("prefect.deployments.steps.set_working_directory"):
            return (folder := Path(arguments["directory"])).is_absolute() and folder.resolve() == Path.cwd()
    pulled = deployed.pull_steps or deployed.storage_document_id or "$STORAGE_BASE_PATH" in (deployed.path or "")
    return not (pulled or deployed.work_pool_name)
