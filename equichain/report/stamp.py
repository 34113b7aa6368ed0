"""The mark by which a report that is on disk is known to be up to date."""

from equichain.publishing.program_state import ProgramState
from equichain.storage.history import History


def stamp(history: History, state: ProgramState | None = None) -> str:
    """What a report is of: the log's head, and whether the plan or files had moved on from it."""
    assert history.head
    return history.head.digest + " behind" * bool(state and not state.recorded)
