"""The flow that verifies the store of every program under a folder."""

import time
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, Failed

from equichain.errors import StoreError
from equichain.flows.last_run import LastRun
from equichain.home import home
from equichain.pipeline.digests import digest_of
from equichain.pipeline.program_folders import ProgramFolder, find_programs
from equichain.storage.backend import LocalFiles
from equichain.storage.outcomes import Notice, Outcome, read_outcome, write_outcome
from equichain.tasks import events
from equichain.tasks.markdown import table
from equichain.tasks.private import call, private_task, safe_message

PROBLEMS_SHOWN = 20


@flow(name="verify", persist_result=False)
def verify_stores(folder: str, store: str | None = None) -> State[Any]:
    """Rehash each program's store and follow every reference. Nothing is changed.

    Args:
        folder: The folder that holds the programs.
        store: Where their stores are, if not beside each plan.
    """
    rows, damaged = [], []
    for program in find_programs(Path(folder), store):
        try:
            rows.append([program.label, call(verify, f"{program.label}: verify", program.store)])
            _alert_once(program, "")
        except Exception as error:  # noqa: BLE001 - one bad store must not stop the others
            rows.append([program.label, safe_message(error)])
            damaged.append(program.label)
            _alert_once(program, f"Its store did not verify. {safe_message(error)}")
    create_markdown_artifact(f"# Verification\n\n{table(['Program', 'Result'], rows)}", key="verification")
    if damaged:
        return Failed(message=f"{len(damaged)} of {len(rows)} stores did not verify: {', '.join(damaged[:10])}.")
    return Completed(message=f"Stores verified: {len(rows)}.")


def _alert_once(program: ProgramFolder, fault: str) -> None:
    """A fault is told when it is first found. The note of that is in the user's folder, as the store may be unsound."""
    notes, name = LocalFiles(str(home())), f"verified/{digest_of(program.store)[:32]}.json"
    last = read_outcome(notes, name) or Outcome(program.label)
    if fault != last.message:
        notice = Notice(str(uuid5(NAMESPACE_URL, ascii([name, last.at, fault]))), "failed", fault, [])
        if not fault or events.send(LastRun(program.plan, program.store).name, [notice]):
            write_outcome(notes, Outcome(program.label, "Failed" if fault else "Completed", fault, time.time()), name)


@private_task
def verify(location: str) -> str:
    """Rehash one store, and say how it is."""
    from equichain.audit.verify import verify_at

    result = verify_at(location)
    if result.lines:
        more = ["`equichain verify` lists the rest."] * (len(result.lines) > PROBLEMS_SHOWN)
        raise StoreError(" ".join([*result.lines[:PROBLEMS_SHOWN], *more]))
    return f"Sound: {result.objects:,} objects. The head of its log is {result.head}." if result.head else "Empty."
