"""The flow behind a program's deployment: `equate`, heeding the deployment's pause."""

from functools import wraps
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.runtime import deployment, flow_run

from equichain.flows.equate import equate
from equichain.service.deployments import is_paused, without_state


@flow(name=equate.name, flow_run_name=equate.flow_run_name, persist_result=False)
@wraps(equate.fn)
def served_equate(plan: str, store: str | None, publish: bool) -> Any:
    with get_client(sync_client=True) as client:
        client.update_flow_run(flow_run.id, tags=without_state(flow_run.tags))  # A run inherits its deployment's.
        # Prefect's pause stops no run that is already queued, nor one that is started by hand.
        if publish and is_paused(client.read_deployment(deployment.id)):
            get_run_logger().warning("The deployment is paused, so this run publishes and releases nothing.")
            publish = False
    return equate.fn(plan, store, publish)
