"""Finding which programs need a run, for `portfolio` and `serve`. Importing this loads nothing of Prefect."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from equichain.errors import HeldError
from equichain.flows.order import current_state
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import open_project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import Arriving, still_arriving
from equichain.publishing.releasing import DueScores

LONGEST_PAUSE = 120


@dataclass(frozen=True)
class PendingWork:
    needs_run: bool
    attention: Attention | None = None
    """None if the plan or the store cannot be read."""
    arriving: Arriving | None = None
    """Why the run should not start yet."""
    name: str | None = None
    error: str | None = None

    @property
    def all_clear(self) -> bool:
        return bool(self.attention and self.attention.all_clear and not self.error)


def pending_work(program: ProgramFolder) -> PendingWork:
    """What a run would find. A program that cannot be read needs a run, which will say what is wrong."""
    try:
        state = current_state(open_project(program.plan, program.store))
        to_equate, due = not state.recorded or bool(clean_drafts(state)), DueScores(state)
        needs_run = to_equate or bool(due)
        arriving = still_arriving(state, program.plan) if needs_run else None
        arriving = arriving or (None if to_equate else due.arriving)
        return PendingWork(needs_run, Attention.of(state), arriving, state.plan.name)
    except Exception as error:  # noqa: BLE001 - one bad program must not stop the others
        return PendingWork(True, error=repr(error))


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
        elif pending.needs_run or not pending.attention:
            changed.append(program)
        else:
            status = HeldError.exit_status if pending.attention.held else 0
            outcomes.append(ProgramOutcome(program.label, pending.attention.name, pending.attention.message, status))
    return changed, outcomes
