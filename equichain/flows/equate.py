"""The flow that equates one program."""

from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.runtime import flow_run

from equichain.errors import PlanError
from equichain.flows.ending import conclude, fail, publish_clean
from equichain.flows.order import run_steps
from equichain.pipeline.program_folders import one_at_a_time
from equichain.pipeline.project import Project, open_project
from equichain.publishing.program_state import Survey
from equichain.readers.plan_file import load_plan
from equichain.tasks.run_lineage import send_run_lineage
from equichain.tasks.run_report import leave_report
from equichain.tasks.stages import Progress, Tasks


def _equate(project: Project, progress: Progress, plan_path: Path, publish: bool) -> tuple[Survey, State[Any]]:
    tasks = Tasks(project.plan.name, progress)
    done = run_steps(project, tasks)
    tasks.show_reuse(done.cache.reused)
    published = publish_clean(project, plan_path) if publish else []
    leave_report(project)
    send_run_lineage(done)
    return done, conclude(done, published)


class Caller:
    """What passes between the flow and a caller in the same process, and never reaches the server."""

    def __init__(self, project: Project | None = None, progress: Progress = lambda action, subject: None) -> None:
        self.project, self.progress = project, progress
        self.outcome: Survey | Exception | None = None


_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def _run_name() -> str:
    return f"Equate {_program(flow_run.parameters['plan'])}"


def _program(plan: str) -> str:
    """The program's name or, if its plan cannot be read, its folder's."""
    if (caller := _caller.get()) and caller.project:
        return caller.project.plan.name
    try:
        return load_plan(Path(plan)).name
    except PlanError:
        return Path(plan).absolute().parent.name


@flow(name="equate", flow_run_name=_run_name, persist_result=False)
def equate(plan: str = "equating.toml", store: str | None = None, publish: bool = False) -> State[Any]:
    """Ingest, validate and equate whatever has changed in a program, and leave its drafts in the store.

    Args:
        plan: The program's plan.
        store: Its store, if not `store` beside the plan.
        publish: Publish the clean drafts, if the plan asks for that. Turn it off to leave them as drafts.
    """
    caller = _caller.get() or Caller()
    try:
        caller.project = caller.project or open_project(plan, store)
        with one_at_a_time(caller.project.store.location):
            caller.outcome, state = _equate(caller.project, caller.progress, Path(plan), publish)
            return state
    except Exception as error:  # noqa: BLE001 - only a safe message may reach the server
        caller.outcome = error
        return fail(error, _program(plan), caller.project)


def call_flow(caller: Caller, plan: str, store: str | None, publish: bool = False) -> State[Any]:
    token = _caller.set(caller)
    try:
        return equate(plan, store, publish, return_state=True)
    finally:
        _caller.reset(token)


def run_flow(project: Project, plan: str, store: str | None, progress: Progress) -> Survey:
    """Run the flow in this process, and return its survey or raise its error in full."""
    state = call_flow(caller := Caller(project, progress), plan, store)
    if isinstance(caller.outcome, Survey):
        return caller.outcome
    raise caller.outcome or RuntimeError(f"Prefect ended the flow as {state.name}: {state.message}")
