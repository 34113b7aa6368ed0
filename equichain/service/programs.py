"""A served program: when it gets a run, and what its row in Prefect's UI says."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from prefect.client.schemas.objects import FlowRun

from equichain.errors import EquichainError
from equichain.flows.last_run import LastRun
from equichain.pipeline.digests import digest_of
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import open_store
from equichain.service.deployments import Deployments, cancelled_by_hand, is_paused
from equichain.service.schedules import now
from equichain.service.watch import Watch
from equichain.storage.outcomes import read_outcome

ALL_CLEAR = ("Completed", "Waiting")
BARS_SHOW = datetime.timedelta(days=6)  # A row has a bar for each run of the last seven days. One is kept in hand.
LONGEST_ARRIVAL = datetime.timedelta(hours=1)


class ServedProgram:
    def __init__(self, folder: ProgramFolder, deployment: UUID) -> None:
        self.deployment, self.watch, self.name = deployment, Watch(folder), LastRun(folder.plan, folder.store).name
        self.ticked = True
        """Whether a tick has come that is not yet answered. Start-up counts as one."""
        self._arriving_since: datetime.datetime | None = None
        self._after: UUID | None = None

    def look(self, deployments: Deployments, ended: Sequence[FlowRun]) -> None:
        """`ended` has the deployment's latest runs, the last to end first. None is queued or under way."""
        last, after = (ended[0], ended[0].state_id) if ended else (None, None)
        pending, paused = self.watch.check(after != self._after), is_paused(deployments.on_server[self.deployment])
        self.name, self._after, state = pending.name or self.name, after, pending.state
        # A run's idempotency key records what it was asked to work on.
        inputs, head = (digest_of(ascii(each))[:16] for each in (self.watch.inputs, self.watch.head))
        cancelled = bool(last and cancelled_by_hand(last) and (last.idempotency_key or "").startswith(inputs))
        tries = sum((run.idempotency_key or "").startswith(inputs + head) for run in ended)
        too_soon = last and last.end_time and (now() - last.end_time).total_seconds() < min(15 * 2**tries - 30, 3_600)
        due = "Cancelled" if cancelled else "Crashed" if last and last.state_name == "Crashed" else "Due"
        news = "AwaitingFile" if pending.arriving else due if pending.needs_run else None
        shown = None if news and state in ALL_CLEAR else state
        deployments.show(self.deployment, shown, news, program=self.name)
        self._arriving_since = (self._arriving_since or now()) if pending.arriving else None
        if pending.arriving and self._arriving_since and not paused:  # The tick stays open until the file is whole.
            if now() > self._arriving_since + LONGEST_ARRIVAL:
                text = f"A file has been arriving for over an hour. {pending.arriving.reason}"
                deployments.raise_alert("overdue", self.name, text, (self.deployment, after))
        elif self.ticked and not too_soon:
            if (pending.needs_run or _bars_mislead(ended, state)) and not (paused or cancelled):
                name, key = f"Equate {self.name}", f"{inputs}{head} after {after or self.deployment}"
                deployments.client.create_flow_run_from_deployment(self.deployment, name=name, idempotency_key=key)
            self.ticked = False


def names(folder: ProgramFolder) -> list[str]:
    """A program's name, and the one that it had at its last run."""
    found = [LastRun(folder.plan, folder.store).name]
    with suppress(EquichainError):
        if outcome := read_outcome(open_store(folder.plan, folder.store).files):
            found.append(outcome.program)
    return found


def _bars_mislead(ended: Sequence[FlowRun], state: str) -> bool:
    """A run that is retried keeps its bar's place, and a run in a terminal has no bar."""
    shown = [(run.start_time, run.state_name) for run in ended if run.start_time and run.start_time > now() - BARS_SHOW]
    return max(shown)[1] != state if shown else state not in ALL_CLEAR
