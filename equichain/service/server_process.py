"""The process that runs a Prefect server on loopback, for as long as its standard input stays open.

It writes one line with its port and a second once it answers; a line that starts with `!` says why it cannot.
The parent's end of the pipe closes however the parent ends, so no server outlives the command that started it.
"""

import gc
import os
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, TextIO

STALLED_SECONDS = 30
_locks: list[Any] = []  # Held until the process ends.


def main(port: int, embedded: bool) -> None:
    gc.disable()  # Importing Prefect makes millions of objects and no garbage.
    parent = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        print(f"!port {port}: {os.strerror(error.errno or 0)}. Choose another with --port.", file=parent)
        return
    print(listener.getsockname()[1], file=parent)
    on_parent_exit: list[Callable[[], None]] = [lambda: os._exit(0)]
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, loading numpy hangs while a thread reads standard input.
    threading.Thread(target=lambda: (os.read(pipe, 1), on_parent_exit[-1]()), daemon=True).start()
    _serve(listener, embedded, parent, on_parent_exit)
    os._exit(0)  # Everything is written, and unloading Prefect would take a second.


def _serve(listener: socket.socket, embedded: bool, parent: TextIO, on_parent_exit: list[Callable[[], None]]) -> None:
    migrated = None
    if "PREFECT_SERVER_DATABASE_CONNECTION_URL" not in os.environ:
        migrated = _claim_database(embedded)

    import uvicorn
    from prefect.server.api.server import create_app

    from equichain.service.busy import RetryWhenBusy
    from equichain.service.last_task_states import LastTaskStates
    from equichain.service.stored_events import AnswerOnceStored

    app = create_app(ephemeral=embedded)
    prefect_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: Any) -> AsyncIterator[None]:
        async with prefect_lifespan(app):
            if migrated:
                migrated.write_text(version("prefect"), encoding="utf-8")
            gc.freeze()
            gc.set_threshold(50_000)
            gc.enable()
            os.write(parent.fileno(), b"ready\n")
            yield
            await _record_queued_events()

    app.router.lifespan_context = lifespan
    served = LastTaskStates(RetryWhenBusy(app)) if embedded else AnswerOnceStored(RetryWhenBusy(app))
    server = uvicorn.Server(uvicorn.Config(served, log_level="warning", lifespan="on", timeout_graceful_shutdown=5))
    on_parent_exit.append(lambda: setattr(server, "should_exit", True))
    server.run([listener])


def _claim_database(embedded: bool) -> Path:
    """Take an SQLite file that no other server has open. Returns the file that names its Prefect version.

    `serve` waits for the first, so that it shows earlier runs. An embedded server takes the first that is free.
    """
    from filelock import FileLock, Timeout

    for number in count(1):
        database = Path("prefect.db" if number == 1 else f"prefect-{number}.db").absolute()
        try:
            _locks.append(FileLock(f"{database}.lock"))
            _locks[-1].acquire(timeout=0 if embedded else -1)
            break
        except Timeout:
            continue
    os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = f"sqlite+aiosqlite:///{database}"
    migrated = database.with_suffix(".version")
    if not database.exists():
        for leftover in (migrated, Path(f"{database}-wal"), Path(f"{database}-shm")):
            leftover.unlink(missing_ok=True)
    elif migrated.exists() and migrated.read_text(encoding="utf-8") == version("prefect"):
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    return migrated


async def _record_queued_events() -> None:
    """Task runs reach the database through a queue, which Prefect drops when it stops. Wait until it is empty."""
    import asyncio

    from prefect.server.utilities.messaging.memory import METRICS

    events, consumed, progressed = METRICS["events"], -1, time.monotonic()
    while events["consumed"] < events["published"] and time.monotonic() - progressed < STALLED_SECONDS:
        if events["consumed"] > consumed:
            consumed, progressed = events["consumed"], time.monotonic()
        await asyncio.sleep(0.005)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "embedded")
