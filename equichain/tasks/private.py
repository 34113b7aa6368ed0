"""Making Prefect tasks whose arguments, results and errors never reach Prefect's server.

An error's message could quote an examinee's values or a key. So a task fails with a safe form of it, and the caller
gets the error itself.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from equichain.errors import DataError, EquichainError
from equichain.storage.backend import StorageFault

P = ParamSpec("P")
T = TypeVar("T")


class Failure(Exception):
    """Says only what Prefect may record of an `error`."""

    def __init__(self, error: Exception) -> None:
        super().__init__(safe_message(error))
        self.error = error


def safe_message(error: BaseException) -> str:
    """What Prefect may record. A message about a file, or from another library, could quote an examinee's values."""
    if isinstance(error, EquichainError) and not isinstance(error, DataError):
        return str(error)
    cause = "A file was refused" if isinstance(error, DataError) else f"Unexpected {type(error).__name__}"
    return f"{cause}. `equichain run` in a terminal gives the full message."


def private_task(function: Callable[P, T]) -> Task[P, T]:
    """A task named for the function. It is retried after a storage fault. Reuse is for the store to decide."""

    @wraps(function)
    def guarded(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return function(*arguments, **named)
        except Exception as error:  # noqa: BLE001 - `call` raises it again outside the task, where it is not recorded
            failure = Failure(error)
        raise failure

    return task(
        name=function.__name__.replace("_", "-"),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=3,
        retry_delay_seconds=[1, 5, 20],
        retry_condition_fn=_met_a_storage_fault,
    )(guarded)


def call(task: Task[..., T], title: str, *arguments: Any, after: Iterable[object] = ()) -> T:
    """Run a private task, and return its result or raise its error in full.

    `after` has the results of the tasks that it rests on, from which Prefect draws the run's graph.
    """
    named = task.with_options(task_run_name=lambda: title)  # Prefect would read braces in a string as fields.
    try:
        return named(*map(quote, arguments), wait_for=list(after))
    except Failure as failure:
        raise failure.error from failure.error.__cause__


def _met_a_storage_fault(task: Any, run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, Failure) and isinstance(state.data.error, StorageFault)
