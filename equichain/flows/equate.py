"""The flow that equates one program. `order.py`, beside this file, has its stages from the first to the last."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from prefect import State, flow
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Completed, Failed

from equichain.errors import DataError
from equichain.flows.last_run import LastRun
from equichain.flows.order import current_state, run_steps
from equichain.flows.pending_work import LONGEST_PAUSE
from equichain.flows.results import RunResult
from equichain.flows.run_inputs import files_digest
from equichain.pipeline.program_folders import one_at_a_time
from equichain.pipeline.project import Project, open_project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import Arriving, still_arriving
from equichain.publishing.program_state import ProgramState
from equichain.publishing.releasing import DueScores
from equichain.storage.history import History
from equichain.tasks import after_steps, events
from equichain.tasks.artifacts import show_run
from equichain.tasks.deployed import absolute_store, require_lasting_paths
from equichain.tasks.private import Failure, call, safe_message
from equichain.tasks.stages import prefect_tasks, show_reuse

_states: WeakKeyDictionary[RunResult, ProgramState] = WeakKeyDictionary()
"""The whole state behind each result, for the terminal's summary. It stays in this process."""
_reads_states: ContextVar[bool] = ContextVar("reads_states", default=False)


def _run_name() -> str:
    return f"Equate {LastRun(Path(flow_run.parameters['plan']), flow_run.parameters.get('store')).name}"


@flow(name="equate", flow_run_name=_run_name, persist_result=False)
def equate(plan: str = "equating.toml", store: str | None = None, publish: bool = False) -> State[RunResult]:
    """Ingest, validate and equate whatever has changed in a program, and leave its drafts in the store.

    Args:
        plan: The program's plan.
        store: Its store, if not `store` beside the plan.
        publish: Wait for files that are being copied, then publish the clean drafts and release scores, if the plan
            asks for that. Turn it off to take the files as they are, and do neither.
    """
    return equate_program(plan, store, publish)


def equate_program(
    plan: str, store: str | None, publish: bool, allowed: Callable[[], bool] = lambda: True
) -> State[RunResult]:
    """The flow's body. `allowed` is asked just before it publishes, and again just before it releases scores."""
    path, project, last, files = Path(plan).absolute(), None, None, ""
    with ExitStack() as turn:
        try:
            require_lasting_paths(plan, store)
            store = absolute_store(store)
            turn.enter_context(one_at_a_time(store or str(path.parent / "store")))
            arriving = _wait_for_copies(path, store) if publish else None
            files = files_digest(path, store)
            project = open_project(path, store)
            if arriving:
                result = RunResult(project.plan.name, "AwaitingFile", arriving.reason)
                return Completed(name=result.state, message=result.message, data=result)
            (last := LastRun(path, store, project)).begin()
            # ingest, validate, moments, calibration, link, empirical Bayes, chain, checks, errors, cuts
            state = run_steps(project, prefect_tasks(project.plan.name))
            show_reuse(project.plan.name, state.reused)
            if publish := publish and allowed():
                publish_clean(project, path)
            after_steps.send_run_lineage(state)
            if publish and allowed():
                release_due(project, path)
            return _conclude(state, last)
        except Exception as error:  # noqa: BLE001 - only a safe message may reach the server
            return _fail(error, last or LastRun(path, store, project), project, files)


def flow_result(final: State[Any]) -> ProgramState | Exception:
    """What a run of the flow in this process did, or its error in full. Prefect never records a state's data."""
    data = getattr(final.data, "result", final.data)
    if isinstance(data, Failure):
        return data.error
    if isinstance(data, RunResult) and data in _states:
        return _states[data]
    return RuntimeError(f"Prefect ended the flow as {final.name}: {final.message}")


@contextmanager
def reading_states() -> Iterator[None]:
    """For a parent flow that calls `equate` with `return_state=True`: its subflows keep the colours of any run."""
    token = _reads_states.set(True)
    try:
        yield
    finally:
        _reads_states.reset(token)


def _wait_for_copies(plan_path: Path, store: str | None) -> Arriving | None:
    """Why not to run, if a file may be incomplete even after a short wait. The run itself reports any fault."""
    deadline = time.monotonic() + LONGEST_PAUSE
    with suppress(Exception):
        while arriving := still_arriving(current_state(open_project(plan_path, store)), plan_path):
            if not 0 < arriving.seconds <= deadline - time.monotonic():
                return arriving
            time.sleep(arriving.seconds)
    return None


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


def release_due(project: Project, plan_path: Path) -> None:
    """A plan that was edited during the run is left to the next."""
    wanted = project.plan.operations.scores and not _plan_changed(project, plan_path)
    if wanted and DueScores(state := current_state(project)):
        call(after_steps.release, f"{project.plan.name}: release scores", state)


def _plan_changed(project: Project, plan_path: Path) -> bool:
    return open_project(plan_path, project.store.location).plan.model_dump() != project.plan.model_dump()


def _conclude(state: ProgramState, last: LastRun) -> State[RunResult]:
    """The outcome is recorded after the report and artifacts, so a run that is killed before then is made again."""
    last.note_recovery(History(state.store))
    after = current_state(state.project)
    attention, news = Attention.of(after), last.news(after.history)
    after_steps.leave_report(
        state.project, last.plan, lambda: current_state(open_project(last.plan, state.store.location))
    )
    show_run(after, attention, [*news.drafted, *news.published, *news.signed])
    last.end(attention, after.history)
    _announce(last)
    result = RunResult(
        program=state.plan.name,
        state=attention.name,
        message=" ".join([attention.message, *(text for kind, text, _ in news.told() if kind == "released")])[:4_000],
        forms=attention.states,
        drafted=news.drafted,
        published=news.published,
        released=news.released,
        held=attention.holds,
        held_administrations=attention.held_administrations,
        not_published=attention.not_published,
        not_released=attention.not_released,
        overdue=list(attention.overdue),
    )
    _states[result] = state
    # Prefect colours a run by its state's type, so one that needs a person takes the grey of Cancelled. A flow that
    # called this one would get an exception for that type, and no result.
    grey = not attention.all_clear and (_reads_states.get() or deployment.id or not flow_run.parent_flow_run_id)
    return (Cancelled if grey else Completed)(name=result.state, message=result.message, data=result)


def _fail(error: Exception, last: LastRun, project: Project | None, files: str) -> State[Any]:
    message = safe_message(error)
    if isinstance(error, DataError) and project:
        # The plan's own words for the files are safe. The rest of the error may quote an examinee's values.
        given = dict.fromkeys(each.file for each in project.plan.administrations.values())
        lines = str(error).splitlines()
        if named := [file for file in given if file and any(line.startswith(file) for line in lines)]:
            message = f"Refused: {', '.join(named)}. `equichain run` in a terminal gives the rows and the fix."
    outcome = last.fail(error, message, files)
    if last.store:
        after_steps.report_failure(last.plan, last.store)
    _announce(last)
    return Failed(name=outcome.state, message=message, data=Failure(error))


def _announce(last: LastRun) -> None:
    """Events that the server does not take stay in the outcome, for the next run to send."""
    if last.outcome and events.send(last.name, last.outcome.unsent):
        last.mark_sent()
