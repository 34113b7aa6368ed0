"""Sorting a portfolio's programs into those with news and those without. This loads nothing of Prefect."""

from collections.abc import Sequence
from dataclasses import dataclass

from equichain.errors import HeldError
from equichain.flows.programs import ProgramFolder
from equichain.flows.watch import look


@dataclass(frozen=True)
class Outcome:
    program: str
    state: str
    message: str
    exit_status: int = 0
    ran: bool = False


def sweep(programs: Sequence[ProgramFolder]) -> tuple[list[ProgramFolder], list[Outcome]]:
    """The programs that need a run, and where each of the others stands."""
    changed, outcomes = [], []
    for program in programs:
        news = look(program)
        if news.arriving:
            outcomes.append(Outcome(program.label, "AwaitingFile", " ".join(news.arriving)))
        elif news.work or not news.standing:
            changed.append(program)
        else:
            status = HeldError.exit_status if news.standing.holds else 0
            outcomes.append(Outcome(program.label, news.standing.name, news.standing.message, status))
    return changed, outcomes
