"""Finding which programs need a run, for `portfolio` and `serve`. Importing this loads nothing of Prefect."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from equichain.errors import HeldError
from equichain.flows.last_run import LastRun
from equichain.flows.order import current_state
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import Project, open_project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import Arriving, still_arriving
from equichain.publishing.releasing import DueScores
from equichain.storage.outcomes import Outcome

LONGEST_PAUSE = 120


@dataclass(frozen=True)
class PendingWork:
    """Whether a program needs a run and, if not, how it stands. All of it comes from the plan, files and store."""

    needs_run: bool
    attention: Attention | None = None
    """None if the plan or the store cannot be read, or a failure stands."""
    arriving: Arriving | None = None
    """Why the run should not start yet."""
    name: str | None = None
    error: str | None = None
    failure: Outcome | None = None
    """The last run's outcome, if it failed and nothing has changed since."""

    @property
    def all_clear(self) -> bool:
        return bool(self.attention and self.attention.all_clear and not self.error)

    @property
    def state(self) -> str:
        """As Prefect names it. If no run is needed, this is how the last one ended."""
        return self.failure.state if self.failure else self.attention.name if self.attention else "Failed"

    @property
    def message(self) -> str:
        """It is safe to send to a server."""
        unreadable = "It cannot be read. `equichain status` in its folder says why."
        return self.failure.message if self.failure else self.attention.message if self.attention else unreadable


def pending_work(program: ProgramFolder) -> PendingWork:
    """A run is needed if there is work to do, or if it would end otherwise than the last one is recorded to have.

    A program that cannot be read needs a run, which will say what is wrong.
    """
    project = None
    try:
        project = open_project(program.plan, program.store)
        last = LastRun(program.plan, program.store, project)
        return _after_failure(last) or _of_readable(project, program, last)
    except Exception as error:  # noqa: BLE001 - one bad program must not stop the others
        last = LastRun(program.plan, program.store, project)
        return _after_failure(last) or PendingWork(True, name=last.name, error=repr(error))


def _after_failure(last: LastRun) -> PendingWork | None:
    if not (failure := last.failure) or failure.unsent or last.retry_due() or not last.failure_stands():
        return None
    return PendingWork(False, name=last.name, error=failure.message, failure=failure)


def _of_readable(project: Project, program: ProgramFolder, last: LastRun) -> PendingWork:
    state = current_state(project)
    to_equate, due, attention = not state.recorded or bool(clean_drafts(state)), DueScores(state), Attention.of(state)
    to_tell = not last.tells(attention, state.history)
    needs_run = to_equate or to_tell or bool(due)
    arriving = still_arriving(state, program.plan) if needs_run else None
    arriving = arriving or (None if to_equate or to_tell else due.arriving)
    return PendingWork(needs_run, attention, arriving, state.plan.name)


@dataclass(frozen=True)
class ProgramOutcome:
    """A program's line in the output of `portfolio`. `state` is as Prefect names it, such as Completed or Held."""

    program: str
    state: str
    message: str
    exit_status: int = 0
    ran: bool = False


def programs_to_run(
    programs: Sequence[ProgramFolder], say: Callable[[str], None]
) -> tuple[list[ProgramFolder], list[ProgramOutcome]]:
    """The programs that need a run, and the outcome of each of the others. It waits a little for new files."""
    seen = {program: pending_work(program) for program in programs}
    settling = {program: pending.arriving.seconds for program, pending in seen.items() if pending.arriving}
    if pause := max((seconds for seconds in settling.values() if seconds <= LONGEST_PAUSE), default=0):
        say(f"Waiting {math.ceil(pause)} s, to be sure that new files are whole…")
        time.sleep(pause)
        seen |= {program: pending_work(program) for program in settling}
    changed, outcomes = [], []
    for program, pending in seen.items():
        if pending.arriving:
            outcomes.append(ProgramOutcome(program.label, "AwaitingFile", pending.arriving.reason))
        elif pending.needs_run:
            changed.append(program)
        else:
            status = (
                pending.failure.exit_status if pending.failure else HeldError.exit_status * (pending.state == "Held")
            )
            outcomes.append(ProgramOutcome(program.label, pending.state, pending.message, status))
    return changed, outcomes
