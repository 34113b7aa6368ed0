"""Digests of what a run meets, by which a failure is known to stand. Importing this loads nothing of Prefect."""

from contextlib import suppress
from pathlib import Path

from equichain.flows.order import current_state
from equichain.pipeline import digests
from equichain.pipeline.project import open_project, open_store
from equichain.publishing.file_settling import input_files
from equichain.storage.history import History


def files_digest(plan: Path, store: str | None) -> str:
    """Of the software, the plan and the files that it names. If the plan is refused, the reason stands for those."""
    found: list[object] = [digests.installed("equichain"), digests.source_digest()]
    try:
        found.append(list(digests.file_digests(plan.parent, [plan.name]).values()))
        project = open_project(plan, store)
        paths = input_files(project, project.plan.administrations)
        found.append(digests.file_digests(project.folder, map(str, paths)))
    except Exception as error:  # noqa: BLE001 - the run reports it
        found.append(repr(error))
    return digests.digest_of(found)


def store_digest(history: History) -> str:
    """Of the drafts and decisions in force. The log's entry of a failed run, or of a scoring by hand, leaves it."""
    refs = (history.entry.snapshot, history.entry.register) if history.entry else (None, None)
    return digests.digest_of([ref and ref.name for ref in refs])


def failure_digest(plan: Path, store: str | None, files: str) -> str:
    """Of some `files_digest`, the store, and any fault that `status` would meet, such as damage to the store."""
    found = [files]
    with suppress(Exception):
        found.append(store_digest(History(open_store(plan, store))))
    try:
        current_state(open_project(plan, store))
    except Exception as error:  # noqa: BLE001 - the run reports it
        found.append(repr(error))
    return digests.digest_of(found)
