"""The process in which `serve` runs one flow run. It ends at once when its standard input closes.

The store is safe against a kill at any moment, so a run needs no tidier end than that.
"""

import gc
import os
import subprocess
import sys
import threading
from pkgutil import resolve_name
from typing import Any
from uuid import UUID


def start_run(flow: Any, flow_run_id: UUID) -> "subprocess.Popen[bytes]":
    """The flow is named by this process, never by the server, so no record there can choose the code that runs."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, f"{flow.fn.__module__}:{flow.fn.__name__}", str(flow_run_id)],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


def main(flow_name: str, flow_run_id: UUID) -> None:
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
    gc.disable()
    from prefect.engine import handle_engine_signals
    from prefect.flow_engine import load_flow_run, run_flow

    from equichain.tasks.pending_records import send_pending_records

    flow = resolve_name(flow_name)
    gc.freeze()
    gc.enable()
    with handle_engine_signals(flow_run_id):
        run_flow(flow, load_flow_run(flow_run_id), return_type="state")
    send_pending_records()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], UUID(sys.argv[2]))
