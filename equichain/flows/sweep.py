"""Sorting a portfolio's programs into those with news and those without. This loads nothing of Prefect."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from equichain.errors import HeldError
from equichain.flows.pending_work import look
from equichain.pipeline.program_folders import ProgramFolder

LONGEST_PAUSE = 120


@dataclass(frozen=True)
class Outcome:
    program: str
    state: str
    message: str
    exit_status: int = 0
    ran: bool = False


def sweep(programs: Sequence[ProgramFolder], say: Callable[[str], None]) -> tuple[list[ProgramFolder], list[Outcome]]:
    """The programs that need a run, and where each of the others stands."""
    seen = {program: look(program) for program in programs}
    settling = {program: news.arriving.seconds for program, news in seen.items() if news.arriving}
    if pause := max((seconds for seconds in settling.values() if seconds <= LONGEST_PAUSE), default=0):
        say(f"Waiting {math.ceil(pause)} s, to be sure that new files are whole…")
        time.sleep(pause)
        seen |= {program: look(program) for program in settling}
    changed, outcomes = [], []
    for program, news in seen.items():
        if news.arriving:
            outcomes.append(Outcome(program.label, "AwaitingFile", news.arriving.reason))
        elif news.work or not news.standing:
            changed.append(program)
        else:
            status = HeldError.exit_status if news.standing.holds else 0
            outcomes.append(Outcome(program.label, news.standing.name, news.standing.message, status))
    return changed, outcomes
