"""Whether a program needs a run. Importing this loads nothing of Prefect."""

from dataclasses import dataclass

from equichain.flows.order import current_state
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import open_project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import Arriving, still_arriving


@dataclass(frozen=True)
class PendingWork:
    needs_run: bool
    """Whether a run is called for."""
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
    """What a run would find. A program that cannot even be looked at has work to do: its run will say what is wrong."""
    try:
        state = current_state(open_project(program.plan, program.store))
        needs_run = not state.recorded or bool(clean_drafts(state))
        arriving = still_arriving(state, program.plan) if needs_run else None
        return PendingWork(needs_run, Attention.of(state), arriving, state.plan.name)
    except Exception as error:  # noqa: BLE001 - one bad program must not stop the others
        return PendingWork(True, error=repr(error))
