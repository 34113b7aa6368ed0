"""Tasks that are no step of the computation, such as publishing and verifying."""

from collections.abc import Callable
from typing import TypeVar, cast

from equichain.tasks.stages import Job, perform

T = TypeVar("T")


def as_task(kind: str, title: str, action: Callable[[], T]) -> T:
    """Like a step, it is retried after a storage fault, and Prefect records only a safe form of its error."""
    job = Job(action)
    state = perform.with_options(name=kind, task_run_name=lambda: title)(job, return_state=True)
    return cast(T, job.outcome(title, state))
