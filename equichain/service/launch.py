"""Starting and stopping a Prefect server of our own: loopback only, with a password and no foreign origins."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from equichain.errors import EquichainError
from equichain.home import home

NO_USAGE_DATA = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "GX_ANALYTICS_ENABLED": "false"}


# Nobody watches an embedded server, so it keeps no events and writes task runs in bulk.
_EMBEDDED = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "300",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "86400",
}
_WATCHED = {
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_UI_STATIC_DIRECTORY": "ui",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "600",  # It plans an hour ahead, and new schedules at once.
}


@dataclass(frozen=True)
class OwnServer:
    """A server process that this command started."""

    process: "subprocess.Popen[str]"
    log: IO[bytes] | None
    port: int

    @property
    def api_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/api"

    def wait(self) -> None:
        """Block until the server answers."""
        assert self.process.stdout
        if not self.process.stdout.closed:
            _next_line(self.process, self.log)
            self.process.stdout.close()


@contextmanager
def own_server(password: str, *, port: int = 0, embedded: bool = True) -> Iterator[OwnServer]:
    """Start a server and return at once. On exit it records what it has been sent, and stops."""
    with tempfile.TemporaryFile() as file:
        log, mode = (file, "embedded") if embedded else (None, "ui")
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "equichain.service.server_process", str(port), mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
            cwd=home() / "prefect",  # Prefect reads settings from files in its working folder.
            env=_environment(password, embedded),
            # Ctrl-C must not stop it before the interrupted run is recorded. The second line is for Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        ) as process:
            try:
                yield OwnServer(process, log, int(_next_line(process, log)))
            finally:
                _stop(process)


def _environment(password: str, embedded: bool) -> dict[str, str]:
    """The server's settings. `serve` takes the operator's PREFECT_SERVER_* too, but for those that open it up."""
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("PREFECT_")}
    chosen = {name: value for name, value in os.environ.items() if name.startswith("PREFECT_SERVER_")}
    return {
        **inherited,
        **(_EMBEDDED if embedded else _WATCHED | chosen),
        **NO_USAGE_DATA,
        "PREFECT_HOME": str(home() / "prefect"),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "",
    }


def _next_line(process: "subprocess.Popen[str]", log: IO[bytes] | None) -> str:
    assert process.stdout
    line: str = process.stdout.readline().strip()
    if line.startswith("!"):
        raise EquichainError(line[1:])
    if line:
        return line
    cause = "see its messages above"
    if log:
        log.seek(0)
        errors = [line for line in log.read().decode(errors="replace").splitlines() if "Error" in line]
        cause = errors[-1].strip() if errors else f"exit status {process.wait()}"
    raise EquichainError(
        f"Prefect's server did not start: {cause}. If its database is at fault, delete {home() / 'prefect'}; "
        "no result is kept there."
    )


def _stop(process: "subprocess.Popen[str]") -> None:
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(timeout=120)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
