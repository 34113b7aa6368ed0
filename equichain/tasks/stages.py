"""A program's steps as Prefect tasks. Reuse is decided by the store, never by Prefect's own cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed

from equichain.errors import DataError, EquichainError
from equichain.pipeline.steps import STAGES, Step
from equichain.storage.backend import StorageFault

Progress = Callable[[str, str], None]
"""Told each action and its subject, as it starts."""


class Job:
    """Keeps an action, its result and its error away from Prefect, which would record them."""

    def __init__(self, action: Callable[[], Any]) -> None:
        self.action, self.result = action, None
        self.error: Exception | None = None

    def outcome(self, title: str, state: State[Any]) -> Any:
        """Once its task has ended: its result, or its error in full."""
        if self.error:
            raise self.error
        if not state.is_completed():
            raise EquichainError(f"Prefect ended the task '{title}' as {state.name}: {state.message}")
        return self.result


def _is_passing(task: Any, run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StorageFault)


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=3,
    retry_delay_seconds=[1, 5, 20],
    retry_condition_fn=_is_passing,
)
def perform(job: Job) -> State[Any] | None:
    """The one task behind every step."""
    job.error = None
    try:
        job.result = job.action()
    except StorageFault as fault:
        job.error = fault
        raise
    except Exception as error:  # noqa: BLE001 - it is raised again outside the task, where it is not recorded
        job.error = error
        return Failed(message=safe_message(error))
    return job.result if isinstance(job.result, State) else None


_BY_ACTION = {name: perform.with_options(name=name) for name in (*STAGES, "validate")}


def safe_message(error: BaseException) -> str:
    """What Prefect may record. A message about a file, or from another library, could quote an examinee's values."""
    if isinstance(error, EquichainError) and not isinstance(error, DataError):
        return str(error)
    cause = "A file was refused" if isinstance(error, DataError) else f"Unexpected {type(error).__name__}"
    return f"{cause}. `equichain run` in a terminal gives the full message."


@dataclass
class Tasks:
    """Runs one program's steps as tasks, each shown as depending on the tasks that made its inputs."""

    program: str
    progress: Progress

    def __post_init__(self) -> None:
        self._states: dict[tuple[str, str], State[Any]] = {}

    def __call__(self, name: str, step: Step, action: Callable[[], Any]) -> Any:
        self.progress(name, step.subject)
        before = [(done.record.stage, done.record.subject) for done in step.inputs.values() if done]
        upstream = [self._states[each] for each in (*before, (step.stage, step.subject)) if each in self._states]
        job = Job(action)
        state = self._run(name, step.subject, job, upstream)
        self._states[step.stage, step.subject] = state
        return job.outcome(f"{name} {step.subject}", state)

    def show_reuse(self, reused: Mapping[str, Sequence[str]]) -> None:
        """One Cached task for each stage, however many of its steps were reused."""
        for stage, subjects in reused.items():
            subject = subjects[0] if len(subjects) == 1 else f"{len(subjects)} unchanged"
            message = "Reused from the store: " + ", ".join(subjects)
            for name in (stage, "validate") if stage == "ingest" else (stage,):
                self._run(name, subject, Job(lambda: Completed(name="Cached", message=message[:2000])), [])  # noqa: B023

    def _run(self, name: str, subject: str, job: Job, upstream: list[State[Any]]) -> State[Any]:
        # A function, since Prefect would read braces in a name as fields.
        named = _BY_ACTION[name].with_options(task_run_name=lambda: f"{self.program}: {name} {subject}")
        state: State[Any] = named(job, wait_for=upstream, return_state=True)
        return state
