"""The events that a run sends to Prefect, on which automations can act."""

import logging
from collections.abc import Sequence
from uuid import UUID, uuid4

from prefect import get_client, get_run_logger
from prefect.events import Event, RelatedResource
from prefect.events.related import related_resources_from_run_context
from prefect.runtime import flow_run
from prefect.utilities.asyncutils import run_coro_as_sync

from equichain.storage.outcomes import Notice

ALERTS = ("equichain.held", "equichain.failed", "equichain.overdue")
LONGEST_TEXT = 2_000


def send(program: str, notices: Sequence[Notice], run: UUID | None = None) -> bool:
    """Whether the server has taken the events. Prefect's `emit_event` only queues one, which a kill would lose.

    In a run, their texts go to its log too.
    """
    for notice in notices if flow_run.id else ():
        level = logging.WARNING if f"equichain.{notice.kind}" in ALERTS else logging.INFO
        get_run_logger().log(level, "%s", notice.text[:LONGEST_TEXT])
    try:
        if notices:
            run_coro_as_sync(_post(program, notices, str(run) if run else flow_run.id))
    except Exception as error:  # noqa: BLE001 - the run's work is done, whatever became of the server
        logger = get_run_logger() if flow_run.id else logging.getLogger(__name__)
        logger.warning("Prefect did not take the events of %s (%s).", program, type(error).__name__)
        return False
    return True


def emit(kind: str, program: str, text: str, *, subjects: Sequence[str] = (), run: UUID | None = None) -> bool:
    """Send one event that no outcome in a store keeps."""
    return send(program, [Notice(str(uuid4()), kind, text, list(subjects))], run)


async def _post(program: str, notices: Sequence[Notice], run: str | None) -> None:
    async with get_client() as client:
        related = await related_resources_from_run_context(client)
        events = [_event(program, notice, run, related).model_dump(mode="json") for notice in notices]
        (await client.request("POST", "/events", json=events)).raise_for_status()


def _event(program: str, notice: Notice, run: str | None, related: list[RelatedResource]) -> Event:
    text = f"{program}: {notice.text}"[:LONGEST_TEXT]
    return Event.model_validate(
        {
            "id": notice.id,
            "event": f"equichain.{notice.kind}",
            "resource": {"prefect.resource.id": f"equichain.program.{program}", "prefect.resource.name": program},
            "related": related,
            "payload": {"text": text, "subjects": notice.subjects, "flow_run": run},
        }
    )
