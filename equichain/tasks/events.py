"""The events that a run sends to Prefect, on which automations can act."""

import logging
from collections.abc import Sequence
from uuid import UUID

from prefect import get_run_logger
from prefect.events import emit_event
from prefect.runtime import flow_run

from equichain.publishing.attention import Attention
from equichain.publishing.releasing import Released

ALERTS = ("equichain.held", "equichain.failed", "equichain.overdue")
LONGEST_TEXT = 2_000


def announce(program: str, attention: Attention, drafted: Sequence[str], published: Sequence[str]) -> None:
    """At most one event of each kind for a run, however many forms it concerns."""
    for kind, forms in (("drafted", drafted), ("published", published)):
        if forms:
            emit(kind, program, f"{kind.capitalize()} {', '.join(forms)}.", subjects=forms)
    if attention.held:
        emit("held", program, " ".join(attention.held), subjects=[*attention.holds, *attention.held_administrations])
    if attention.overdue:
        emit("overdue", program, " ".join(attention.overdue.values()), subjects=list(attention.overdue))


def announce_release(program: str, released: Released) -> list[str]:
    """Returns the texts that were sent."""
    scored = ", ".join(f"{name} ({count:,})" for name, count in released.scored.items())
    withheld = " ".join(f"The scores of {name} were not written. {why}" for name, why in released.withheld.items())
    news = [("released", f"Released the scores of {scored}.", list(released.scored))]
    news += [("held", withheld, list(released.withheld))]
    for kind, text, names in news:
        if names:
            emit(kind, program, text, subjects=names)
    return [text[:LONGEST_TEXT] for _, text, names in news if names]


def emit(kind: str, program: str, text: str, *, subjects: Sequence[str] = (), run: UUID | None = None) -> None:
    """In a run, the text goes to its log too."""
    if flow_run.id:
        level = logging.WARNING if f"equichain.{kind}" in ALERTS else logging.INFO
        get_run_logger().log(level, "%s", text[:LONGEST_TEXT])
    emit_event(
        f"equichain.{kind}",
        resource={"prefect.resource.id": f"equichain.program.{program}", "prefect.resource.name": program},
        payload={
            "text": f"{program}: {text}"[:LONGEST_TEXT],
            "subjects": list(subjects),
            "flow_run": str(run) if run else flow_run.id,
        },
    )
