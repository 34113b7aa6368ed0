"""What a run does once its drafts are in the store: automatic publishing, scores, the report and lineage."""

import sys
from contextlib import suppress

from prefect import get_run_logger

from equichain.audit.feed import send_lineage
from equichain.errors import EquichainError
from equichain.pipeline.project import Project
from equichain.publishing import signing
from equichain.publishing.program_state import ProgramState
from equichain.publishing.releasing import Released, release_scores
from equichain.report.report_file import refresh
from equichain.tasks.private import call, private_task

SIGNER = "equichain (automatic)"
REASON = 'The plan says publish = "clean", and no check warned or held.'


class _NotWritten(EquichainError):
    pass


@private_task
def publish(state: ProgramState, form: str) -> list[str]:
    """Publish a clean draft and the drafts that it rests on, and return those forms."""
    return [each.form for each in signing.publish(state, form, SIGNER, REASON)]


@private_task
def release(state: ProgramState) -> Released:
    """Write the scores that are due to the plan's folder for them."""
    return release_scores(state)


@private_task
def report(project: Project) -> None:
    """Renew `report.html` beside the plan."""
    if problem := refresh(project.folder, project.store):
        raise _NotWritten(problem)


def leave_report(project: Project) -> None:
    """A report that cannot be written fails its task, but not the run, whose drafts are already in the store."""
    with suppress(_NotWritten):
        call(report, f"{project.plan.name}: report", project)


def send_run_lineage(state: ProgramState) -> None:
    """Send the run's lineage, if the plan asks for that."""
    if warning := send_lineage(state.project, state.history.entry):
        get_run_logger().warning("%s", warning)
        print(warning, file=sys.stderr)
