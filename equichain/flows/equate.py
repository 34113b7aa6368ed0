"""The flow that equates one program."""

from contextvars import ContextVar
from typing import Any

from prefect import State, flow
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from equichain.steps.project import Project, open_project
from equichain.steps.run import run_steps
from equichain.steps.survey import Survey
from equichain.tasks.steps import Progress, Tasks, safe_message


def equate_program(project: Project, progress: Progress = lambda action, subject: None) -> Survey:
    """The flow's work, which can run inside any flow. Its errors may quote a file: record only `safe_message`."""
    tasks = Tasks(project.plan.name, progress)
    done = run_steps(project, tasks)
    tasks.show_reuse(done.cache.reused)
    after_run(done, tasks)
    return done


def after_run(done: Survey, tasks: Tasks) -> None:
    """What follows once a run's drafts are in the store."""


class Caller:
    """What passes between the flow and a caller in the same process, and never reaches the server."""

    def __init__(self, project: Project | None = None, progress: Progress = lambda action, subject: None) -> None:
        self.project, self.progress = project, progress
        self.outcome: Survey | Exception | None = None


_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def _run_name() -> str:
    caller = _caller.get()
    return f"Equate {caller.project.plan.name if caller and caller.project else flow_run.parameters['plan']}"


@flow(name="equate", flow_run_name=_run_name, persist_result=False)
def equate(plan: str = "equating.toml", store: str | None = None) -> State[Any]:
    """Ingest, validate and equate whatever has changed in a program, and leave its drafts in the store."""
    caller = _caller.get() or Caller()
    try:
        caller.outcome = done = equate_program(caller.project or open_project(plan, store), caller.progress)
    except Exception as error:  # noqa: BLE001 - only a safe message may reach the server
        caller.outcome = error
        return Failed(message=safe_message(error))
    return Completed(
        message=f"{len(done.steps)} steps done, {len(done.holds)} forms held, {len(done.waiting)} waiting."
    )


def run_flow(project: Project, plan: str, store: str | None, progress: Progress) -> Survey:
    """Run the flow in this process, and return its survey or raise its error in full."""
    caller = Caller(project, progress)
    token = _caller.set(caller)
    try:
        state = equate(plan, store, return_state=True)
    finally:
        _caller.reset(token)
    if isinstance(caller.outcome, Survey):
        return caller.outcome
    raise caller.outcome or RuntimeError(f"Prefect ended the flow as {state.name}: {state.message}")
