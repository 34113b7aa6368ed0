"""The flow that verifies the store of every program under a folder."""

from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, Failed

from equichain.errors import StoreError
from equichain.pipeline.program_folders import find_programs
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
        except Exception as error:  # noqa: BLE001 - one bad store must not stop the others
            rows.append([program.label, safe_message(error)])
            damaged.append(program.label)
            events.emit("failed", program.label, f"Its store did not verify. {safe_message(error)}")
    create_markdown_artifact(f"# Verification\n\n{table(['Program', 'Result'], rows)}", key="verification")
    if damaged:
        return Failed(message=f"{len(damaged)} of {len(rows)} stores did not verify: {', '.join(damaged[:10])}.")
    return Completed(message=f"Stores verified: {len(rows)}.")


@private_task
def verify(location: str) -> str:
    """Rehash one store, and say how it is."""
    from equichain.audit.verify import verify_at

    result = verify_at(location)
    if result.lines:
        more = ["`equichain verify` lists the rest."] * (len(result.lines) > PROBLEMS_SHOWN)
        raise StoreError(" ".join([*result.lines[:PROBLEMS_SHOWN], *more]))
    return f"Sound: {result.objects:,} objects. The head of its log is {result.head}." if result.head else "Empty."
