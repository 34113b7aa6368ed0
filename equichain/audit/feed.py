"""Sending OpenLineage events after a run or a publication, if the plan names a place for them."""

from equichain.errors import EquichainError
from equichain.pipeline.project import Project
from equichain.storage.history import History
from equichain.storage.records import Entry


def send_lineage(project: Project, after: Entry | None) -> str | None:
    """Send the events after a log entry. The work is safe in the store, so a failure comes back as a warning."""
    if not (target := project.plan.operations.lineage):
        return None
    from equichain.audit.emitting import emit
    from equichain.audit.lineage import events

    since = after.number if after else 0
    try:
        emit(events(History(project.store), since), target, project.folder)
    except EquichainError as error:
        return f"{error} `equichain lineage --since {since} --to FILE_OR_URL` sends them again."
    return None
