"""Whether a program needs a run. Importing this loads nothing of Prefect."""

from dataclasses import dataclass

from equichain.flows.order import current_state
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import open_project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import Arriving, still_arriving


@dataclass(frozen=True)
class PendingWork:
    work: bool
    """Whether a run is called for."""
    standing: Attention | None = None
    """None if the plan or the store cannot be read."""
    arriving: Arriving | None = None
    """Why the run should not start yet."""
    name: str | None = None
    error: str | None = None

    @property
    def well(self) -> bool:
        return bool(self.standing and self.standing.well and not self.error)


def look(program: ProgramFolder) -> PendingWork:
    """What a run would find. A program that cannot even be looked at has work to do: its run will say what is wrong."""
    try:
        found = current_state(open_project(program.plan, program.store))
        work = not found.recorded or bool(clean_drafts(found))
        arriving = still_arriving(found, program.plan) if work else None
        return PendingWork(work, Attention.of(found), arriving, found.plan.name)
    except Exception as error:  # noqa: BLE001 - one bad program must not stop the others
        return PendingWork(True, error=repr(error))
