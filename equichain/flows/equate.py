"""The flow that equates one program. `order.py`, beside this file, has its stages from the first to the last."""

from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed

from equichain.errors import DataError, PlanError
from equichain.flows.order import current_state, run_steps
from equichain.pipeline.program_folders import one_at_a_time
from equichain.pipeline.project import Project, open_project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import still_arriving
from equichain.publishing.program_state import ProgramState
from equichain.publishing.releasing import DueScores, Released
from equichain.readers.plan_file import read_toml
from equichain.schemas.plan import Plan
from equichain.storage.backend import StorageFault
from equichain.tasks import after_steps, events
from equichain.tasks.artifacts import show_run
from equichain.tasks.private import Failure, call, safe_message
from equichain.tasks.stages import prefect_tasks, show_reuse


def _program(plan: str) -> str:
    """The program's name or, if its plan cannot be read, its folder's."""
    try:
        return str(read_toml(Path(plan)).get("name", Plan.model_fields["name"].default))[:200]
    except PlanError:
        return Path(plan).absolute().parent.name


@flow(name="equate", flow_run_name=lambda: f"Equate {_program(flow_run.parameters['plan'])}", persist_result=False)
def equate(plan: str = "equating.toml", store: str | None = None, publish: bool = False) -> State[Any]:
    """Ingest, validate and equate whatever has changed in a program, and leave its drafts in the store.

    Args:
        plan: The program's plan.
        store: Its store, if not `store` beside the plan.
        publish: Publish the clean drafts and release scores, if the plan asks for that. Turn it off to do neither.
    """
    project = None
    try:
        project = open_project(plan, store)
        with one_at_a_time(project.store.location):
            # ingest, validate, moments, link, empirical Bayes, chain, checks, errors, cuts
            state = run_steps(project, prefect_tasks(project.plan.name))
            show_reuse(project.plan.name, state.reused)
            published = publish_clean(project, Path(plan)) if publish else []
            after_steps.leave_report(project)
            after_steps.send_run_lineage(state)
            released = release_due(project, Path(plan)) if publish else Released()
            return _conclude(state, published, released)
    except Exception as error:  # noqa: BLE001 - only a safe message may reach the server
        return _fail(error, _program(plan), project)


def flow_result(final: State[Any]) -> ProgramState | Exception:
    """What a run of the flow in this process did, or its error in full. Prefect never records a state's data."""
    data = getattr(final.data, "result", final.data)
    if isinstance(data, Failure | ProgramState):
        return data.error if isinstance(data, Failure) else data
    return RuntimeError(f"Prefect ended the flow as {final.name}: {final.message}")


def publish_clean(project: Project, plan_path: Path) -> list[str]:
    """The plan and files are checked again first, since an edit or a copy may have begun after the run did."""
    published: list[str] = []
    while project.plan.operations.publish == "clean":
        state = current_state(project)
        if not state.recorded or not (clean := clean_drafts(state)) or still_arriving(state, plan_path):
            break
        if _plan_changed(project, plan_path):
            break
        published += call(after_steps.publish, f"{project.plan.name}: publish {clean[-1]}", state, clean[-1])
    return published


def release_due(project: Project, plan_path: Path) -> Released:
    """A plan that was edited during the run is left to the next."""
    if not project.plan.operations.scores or _plan_changed(project, plan_path):
        return Released()
    if not DueScores(state := current_state(project)):
        return Released()
    return call(after_steps.release, f"{project.plan.name}: release scores", state)


def _plan_changed(project: Project, plan_path: Path) -> bool:
    return open_project(plan_path, project.store.location).plan.model_dump() != project.plan.model_dump()


def _conclude(state: ProgramState, published: list[str], released: Released) -> State[Any]:
    """Prefect colours a run by its state's type, so one that needs a person takes the grey of Cancelled."""
    after, drafted = current_state(state.project), [step.subject for step in state.steps if step.stage == "errors"]
    attention = Attention.of(after)
    show_run(after, attention, [*drafted, *published])
    events.announce(state.plan.name, attention, drafted, published)
    message = " ".join([attention.message, *events.announce_release(state.plan.name, released)])
    if released.withheld:
        return Cancelled(name="Held", message=message, data=state)
    return (Completed if attention.all_clear else Cancelled)(name=attention.name, message=message, data=state)


def _fail(error: Exception, program: str, project: Project | None) -> State[Any]:
    message = safe_message(error)
    if isinstance(error, DataError) and project:
        # The plan's own words for the files are safe. The rest of the error may quote an examinee's values.
        files = dict.fromkeys(each.file for each in project.plan.administrations.values())
        lines = str(error).splitlines()
        if named := [file for file in files if file and any(line.startswith(file) for line in lines)]:
            message = f"Refused: {', '.join(named)}. `equichain run` in a terminal gives the rows and the fix."
    events.emit("failed", program, message)
    name = "StorageFault" if isinstance(error, StorageFault) else "Failed"
    return Failed(name=name, message=message, data=Failure(error))
