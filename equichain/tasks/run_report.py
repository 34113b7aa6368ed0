"""The task that leaves `report.html` beside the plan."""

from contextlib import suppress

from equichain.errors import EquichainError
from equichain.pipeline.project import Project
from equichain.report.report_file import refresh
from equichain.tasks.actions import as_task


class _NotWritten(EquichainError):
    pass


def leave_report(project: Project) -> None:
    """A report that cannot be written fails its task, but not the run, whose drafts are already in the store."""

    def write() -> None:
        if problem := refresh(project.folder, project.store):
            raise _NotWritten(problem)

    with suppress(_NotWritten):
        as_task("report", f"{project.plan.name}: report", write)
