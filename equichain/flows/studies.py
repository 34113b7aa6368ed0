"""A study's conditions as a Prefect flow, on whatever workers it is given."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import TaskRunner

from equichain.planning.conditions import Condition
from equichain.tasks.pending_records import flush_workers

T = TypeVar("T")


@task(name="condition", task_run_name="{title}", cache_policy=NO_CACHE, persist_result=False)
def run_one(title: str, work: Callable[[], T]) -> T:
    return work()


def map_conditions(
    runner: TaskRunner[Any], function: Callable[[Condition], T], conditions: Sequence[Condition]
) -> list[T]:
    """Given a runner, this is a `mapper` for `study`. Score patterns go to the workers, and never to Prefect."""
    results: list[T] = []

    @flow(name="study", flow_run_name="Study", task_runner=runner, persist_result=False)
    def study() -> None:
        """Compare methods on small samples, a link and a sample size to a task."""
        futures = [
            run_one.submit(f"{each.subject.name} at n = {each.n}", partial(function, each)) for each in conditions
        ]
        results.extend(future.result() for future in futures)
        flush_workers()

    study()
    return results
