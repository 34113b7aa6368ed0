"""The flow that equates many programs, each as a subflow, on whatever workers it is given."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from prefect import State, flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.futures import as_completed
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed
from prefect.task_runners import TaskRunner

from equichain.errors import EquichainError, HeldError
from equichain.flows.equate import equate, flow_result, reading_states
from equichain.flows.last_run import LastRun
from equichain.flows.pending_work import ProgramOutcome, pending_work
from equichain.pipeline.program_folders import ProgramFolder
from equichain.tasks import events
from equichain.tasks.markdown import table
from equichain.tasks.pending_records import flush_workers

CRASH_STATUS = 1


@task(name="program", task_run_name="{program.label}", cache_policy=NO_CACHE, persist_result=False)
def equate_one(program: ProgramFolder) -> ProgramOutcome:
    """The outcome holds an error's full text for the terminal. Prefect never records a task's result."""
    if arriving := pending_work(program).arriving:  # A copy may have begun while the program waited its turn.
        return ProgramOutcome(program.label, "AwaitingFile", arriving.reason)
    with reading_states():
        final = equate(str(program.plan), program.store, publish=True, return_state=True)
    if isinstance(error := flow_result(final), EquichainError):
        return ProgramOutcome(program.label, "Failed", str(error), error.exit_status, ran=True)
    status = {"Held": HeldError.exit_status, "Overdue": 0}.get(
        final.name or "", 0 if final.is_completed() else CRASH_STATUS
    )
    return ProgramOutcome(program.label, final.name or "", final.message or "", status, ran=True)


def run_portfolio(
    name: str, programs: Sequence[ProgramFolder], runner: TaskRunner[Any], progress: Callable[[ProgramOutcome], None]
) -> list[ProgramOutcome]:
    outcomes: list[ProgramOutcome] = []

    @flow(name="portfolio", flow_run_name=lambda: f"Portfolio {name}", task_runner=runner, persist_result=False)
    def portfolio() -> State[Any]:
        """Equate every program that has news. One that fails does not stop the others."""
        submitted = {equate_one.submit(program): program for program in programs}
        for future in as_completed(list(submitted)):
            outcomes.append(_outcome(submitted[future], future))
            progress(outcomes[-1])
        flush_workers()
        _close_lost_runs()
        return _conclude(outcomes)

    final = portfolio(return_state=True)
    if len(outcomes) < len(programs):
        raise EquichainError(f"The portfolio ended as {final.name}: {final.message} Run it again to finish.")
    return outcomes


def _outcome(program: ProgramFolder, future: Any) -> ProgramOutcome:
    try:
        outcome: ProgramOutcome = future.result()
    except Exception as error:  # noqa: BLE001 - Dask gives up on a program that has killed several workers
        message = f"Its run was lost ({type(error).__name__}). Try `equichain run` in its folder."
        events.emit("failed", LastRun(program.plan, program.store).name, message)
        return ProgramOutcome(program.label, "Crashed", message, CRASH_STATUS, ran=True)
    return outcome


def _close_lost_runs() -> None:
    """Dask runs a dead worker's program again elsewhere, which leaves its first subflow running for ever."""
    ours = FlowRunFilter.model_validate(
        {"parent_flow_run_id": {"any_": [flow_run.id]}, "state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=ours):
            client.set_flow_run_state(run.id, Crashed(message="Its worker died."), force=True)


def _conclude(outcomes: Sequence[ProgramOutcome]) -> State[Any]:
    rows = sorted((not each.exit_status, each.program, each.state) for each in outcomes)
    create_markdown_artifact(
        f"# Portfolio\n\n{table(['Program', 'State'], [row[1:] for row in rows])}", key="portfolio"
    )
    message = ", ".join(f"{final}: {count}" for final, count in Counter(each.state for each in outcomes).items()) + "."
    if any(each.exit_status not in (0, HeldError.exit_status) for each in outcomes):
        return Failed(message=message)
    if any(each.exit_status for each in outcomes):
        return Cancelled(name="Held", message=message)
    return Completed(message=message)
