"""Spreading work over Dask, through prefect-dask. Importing this loads neither."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from equichain.errors import EquichainError
from equichain.service.server import prefect_server

if TYPE_CHECKING:
    from prefect.task_runners import TaskRunner


@contextmanager
def cluster_server(workers: int | None, scheduler: str | None) -> Iterator["TaskRunner[Any]"]:
    """A Prefect server and workers, started side by side. Yields the task runner for a flow."""
    if workers and scheduler:
        raise EquichainError("Give --workers or --scheduler, not both.")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with prefect_server() as server, _task_runner(workers, scheduler) as runner:
        server.wait()
        yield runner


@contextmanager
def study_mapper(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    """The `mapper` for a study. Without workers or a scheduler, it is plain `map` and Prefect is not loaded."""
    if not workers and not scheduler:
        yield map
        return
    with cluster_server(workers, scheduler) as runner:
        from equichain.flows.studies import map_conditions

        yield partial(map_conditions, runner)


@contextmanager
def _task_runner(workers: int | None, scheduler: str | None) -> Iterator["TaskRunner[Any]"]:
    """A cluster that is already running, or local processes for the block's length, or else this process alone."""
    if not workers and not scheduler:
        from prefect.task_runners import ThreadPoolTaskRunner

        yield ThreadPoolTaskRunner(max_workers=1)
        return
    try:
        distributed = import_module("distributed")
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise EquichainError("--workers and --scheduler need Dask. Install Equichain's extra, `dask`.") from None
    with ExitStack() as stack:
        if scheduler:
            try:
                distributed.Client(scheduler, set_as_default=False).close()
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise EquichainError(f"--scheduler {scheduler}: {error}. Check that it is running.") from None
            yield DaskTaskRunner(address=scheduler)
            return
        # A Dask scheduler runs whatever it is sent. Throwaway certificates keep this machine's other users out.
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
        address = stack.enter_context(cluster).scheduler_address
        yield DaskTaskRunner(address=address, client_kwargs={"security": cluster.security})
