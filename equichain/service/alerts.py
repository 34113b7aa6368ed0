"""Alerts. Each event that needs a person becomes one run of the `alert` flow, which is tried until it succeeds."""

import datetime
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from prefect import State, flow
from prefect.client.schemas.responses import DeploymentResponse
from prefect.events import Event
from prefect.events.actions import CallWebhook
from prefect.events.filters import EventFilter
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import AwaitingRetry, Completed, Failed

from equichain.service.deployments import Deployments, cancelled_by_hand
from equichain.service.schedules import now
from equichain.tasks.events import ALERTS

WEBHOOK = "EQUICHAIN_WEBHOOK"
LATEST_ARRIVAL = datetime.timedelta(hours=1)
"""How long after its own time an event may reach the server."""


@flow(name="alert", persist_result=False)
def alert(body: dict[str, str | None]) -> State[Any]:
    """Post one alert to the webhook, as JSON."""
    try:  # The address is a secret, so it is no parameter, and no error that quotes it may leave here.
        reply = httpx.post(os.environ[WEBHOOK], json=body, headers={"Idempotency-Key": str(flow_run.id)}, timeout=30)
    except Exception as error:  # noqa: BLE001
        return Failed(message=f"The webhook was not reached ({type(error).__name__}). It will be tried again.")
    if not reply.is_success:
        return Failed(message=f"The webhook answered HTTP {reply.status_code}. It will be tried again.")
    return Completed(message="Sent.")


class Alerts:
    """An event's id is its run's idempotency key, so that reading the events again after a restart repeats nothing."""

    def __init__(self, deployments: Deployments) -> None:
        self.deployments, self.client = deployments, deployments.client
        self._seen: set[UUID] = set()
        self._since = now() - datetime.timedelta(days=30)
        for automation in self.client.read_automations_by_name("equichain-alerts"):  # It would send each a second time.
            self.client.delete_automation(automation.id)
            for action in automation.actions:
                if isinstance(action, CallWebhook):
                    with suppress(ObjectNotFound):
                        self.client.delete_block_document(action.block_document_id)  # It has the webhook's address.

    def send(self, deployment: DeploymentResponse) -> None:
        """While the deployment is paused, alerts wait."""
        ended = self.deployments.runs([deployment.id], "FAILED", "CRASHED", "CANCELLED")
        unsent = [run for run in ended if not cancelled_by_hand(run)]
        self.deployments.show(deployment.id, "Failed" if unsent else None)
        if deployment.paused or not deployment.created:
            return
        for run in unsent:
            if run.end_time and (now() - run.end_time).total_seconds() > min(5 * 2**run.run_count, 3_600):
                self.client.set_flow_run_state(run.id, AwaitingRetry())
        started, events = now(), list(self._events(max(self._since, deployment.created)))
        for event in events:
            if event.id not in self._seen:
                self._queue(deployment.id, event)
        self._since, self._seen = started - LATEST_ARRIVAL, {event.id for event in events}

    def _events(self, since: datetime.datetime) -> Iterator[Event]:
        fields = {"event": {"name": ALERTS}, "occurred": {"since": since}, "order": "ASC"}
        page = self.client.read_events(EventFilter.model_validate(fields), limit=50)
        yield from page.events
        while page.next_page:
            page = self.client.read_events_page(str(page.next_page))
            yield from page.events

    def _queue(self, deployment: UUID, event: Event) -> None:
        program, text, run = event.resource.name, event.payload.get("text"), event.payload.get("flow_run")
        if not self.deployments.shared or event.id in self.deployments.raised or self._is_in_folder(run):
            body = {"text": text, "event": event.event, "program": program, "flow_run": run}
            self.client.create_flow_run_from_deployment(
                deployment, parameters={"body": body}, name=f"Alert for {program}", idempotency_key=str(event.id)
            )

    def _is_in_folder(self, run: UUID | None) -> bool:
        with suppress(ObjectNotFound):
            given = self.client.read_flow_run(run).parameters if run else {}
            if path := given.get("plan") or given.get("folder"):
                return Path(path).resolve().is_relative_to(self.deployments.root.resolve())
        return False
