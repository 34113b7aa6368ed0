"""Having Prefect's background threads send the task runs, events and logs that they hold. This loads no Prefect."""

import sys


def send_pending_records() -> None:
    """Wait until this process has sent its queued events and logs to Prefect's server."""
    for module, worker in (("prefect.events.worker", "EventsWorker"), ("prefect.logging.handlers", "APILogWorker")):
        if module in sys.modules:
            getattr(sys.modules[module], worker).drain_all(timeout=120)


def flush_workers() -> None:
    """From inside a flow, have each Dask worker send its queued events and logs."""
    from prefect.context import FlowRunContext

    if client := getattr(getattr(FlowRunContext.get(), "task_runner", None), "client", None):
        client.run(_flush, on_error="ignore")


async def _flush() -> None:
    import asyncio

    await asyncio.to_thread(send_pending_records)
