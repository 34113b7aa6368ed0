"""The flow behind a program's deployment: `equate`, heeding the deployment's pause."""

from contextlib import suppress
from functools import wraps
from typing import Any

import httpx
from prefect import flow, get_client, get_run_logger
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment, flow_run

from equichain.flows.equate import equate, equate_program
from equichain.service.deployments import is_paused, without_state


@flow(name=equate.name, flow_run_name=equate.flow_run_name, persist_result=False)
@wraps(equate.fn)
def served_equate(plan: str, store: str | None, publish: bool) -> Any:
    with get_client(sync_client=True) as client:
        client.update_flow_run(flow_run.id, tags=without_state(flow_run.tags))  # A run inherits its deployment's.
    return equate_program(plan, store, publish, _not_paused)


def _not_paused() -> bool:
    """Prefect's pause stops no run that is under way, queued or started by hand. No answer counts as a pause."""
    with suppress(ObjectNotFound, httpx.HTTPError), get_client(sync_client=True) as client:
        if not is_paused(client.read_deployment(deployment.id)):
            return True
    get_run_logger().warning("The deployment is paused or gone, so this run publishes and releases no more.")
    return False
