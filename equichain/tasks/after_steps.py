"""What a run does once its drafts are in the store: automatic publishing, scores, the report and lineage."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from prefect import get_run_logger

from equichain.audit.feed import send_lineage
from equichain.errors import EquichainError
from equichain.pipeline.project import Project
from equichain.publishing import signing
from equichain.publishing.news import AUTOMATIC_SIGNER
from equichain.publishing.program_state import ProgramState
from equichain.publishing.releasing import Released, release_scores
from equichain.report.plan_check import RUN_FAILED
from equichain.report.report_file import refresh
from equichain.storage.store import Store
from equichain.tasks.private import call, private_task

REASON = 'The plan says publish = "clean", and no check warned or held.'


class _NotWritten(EquichainError):
    pass


@private_task
def publish(state: ProgramState, form: str) -> list[str]:
    """Publish a clean draft and the drafts that it rests on, and return those forms."""
    return [each.form for each in signing.publish(state, form, AUTOMATIC_SIGNER, REASON)]


@private_task
def release(state: ProgramState) -> Released:
    """Write the scores that are due to the plan's folder for them."""
    return release_scores(state)


@private_task
def report(plan_path: Path, store: Store, current_state: Callable[[], ProgramState]) -> None:
    """Renew `report.html` beside the plan."""
    if problem := refresh(plan_path.parent, store, current_state, plan_name=plan_path.name):
        raise _NotWritten(problem)


def leave_report(project: Project, plan_path: Path, current_state: Callable[[], ProgramState]) -> None:
    """A report that cannot be written fails its task, but not the run, whose drafts are already in the store."""
    with suppress(_NotWritten):
        call(report, f"{project.plan.name}: report", plan_path, project.store, current_state)


def report_failure(plan_path: Path, store: Store) -> None:
    """Say at the top of the report that a run has failed. A fault in doing so must not hide the run's own."""
    with suppress(Exception):
        refresh(plan_path.parent, store, failure=RUN_FAILED, plan_name=plan_path.name)


def send_run_lineage(state: ProgramState) -> None:
    """Send the run's lineage, if the plan asks for that."""
    if warning := send_lineage(state.project, state.history.entry):
        get_run_logger().warning("%s", warning)
        print(warning, file=sys.stderr)
