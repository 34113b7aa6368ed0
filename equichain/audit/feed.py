"""Lineage for the place that a plan names, after a run or a publication. By default there is none."""

from equichain.errors import EquichainError
from equichain.pipeline.project import Project
from equichain.storage.history import History
from equichain.storage.records import Entry


def send_lineage(project: Project, after: Entry | None) -> str | None:
    """Send what followed an entry. The work itself is safe in the store, so a failure comes back as a warning."""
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
