"""Sorting a portfolio's programs into those with news and those without. This loads nothing of Prefect."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from equichain.errors import HeldError
from equichain.flows.pending_work import pending_work
from equichain.pipeline.program_folders import ProgramFolder

LONGEST_PAUSE = 120


@dataclass(frozen=True)
class ProgramOutcome:
    program: str
    state: str
    message: str
    exit_status: int = 0
    ran: bool = False


def programs_to_run(
    programs: Sequence[ProgramFolder], say: Callable[[str], None]
) -> tuple[list[ProgramFolder], list[ProgramOutcome]]:
    """The programs that need a run, and where each of the others stands."""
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
            status = HeldError.exit_status if pending.attention.holds else 0
            outcomes.append(ProgramOutcome(program.label, pending.attention.name, pending.attention.message, status))
    return changed, outcomes
