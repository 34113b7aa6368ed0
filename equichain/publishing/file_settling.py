"""Telling a file that has arrived from one that is still being copied."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import psutil

from equichain.pipeline.project import Project
from equichain.pipeline.steps import DATA, NEW
from equichain.pipeline.tables import table_files
from equichain.program.needs import own_administrations
from equichain.publishing.attention import clean_drafts
from equichain.publishing.program_state import ProgramState
from equichain.readers.source_files import source_spec
from equichain.schemas.operations import Operations


@dataclass(frozen=True)
class Arriving:
    """A file that may still be being copied, so that a run should wait."""

    reason: str
    seconds: float = 0
    """How much longer it must be left alone, if that is all."""


def input_files(project: Project, administrations: Iterable[str]) -> set[Path]:
    """The files that a run reads for some administrations, and for the plan's given tables, bank and collateral."""
    own = (file for name in administrations for file in source_spec(project.plan, name).files)
    return {project.folder / file for file in (*own, *table_files(project))}


def still_arriving(state: ProgramState, plan_path: Path) -> Arriving | None:
    """Why a run should wait, if a file that is new, changed or about to be published may not be whole yet."""
    plan, folder = state.plan, state.project.folder
    changed = [step for step in state.steps if NEW in step.reasons or DATA in step.reasons]
    names = {step.subject for step in changed if step.stage == "ingest"}
    names.update(name for form in clean_drafts(state) for name in own_administrations(plan, form))
    data = {folder / file for name in names if (file := plan.administrations[name].file)}
    others = {plan_path, *input_files(state.project, names)}
    doubts = [doubt for path in sorted(data | others) if (doubt := doubt_about(path, path in data, plan.operations))]
    reason = " ".join(doubt.reason for doubt in doubts[:3]) + " Other files wait too." * (len(doubts) > 3)
    return Arriving(reason, max(doubt.seconds for doubt in doubts)) if doubts else None


def doubt_about(path: Path, is_data: bool, operations: Operations) -> Arriving | None:
    """Why one file may not be whole yet."""
    if (changed := _last_change(path)) is None:
        return None
    if operations.ready_suffix and is_data:
        marker = path.with_name(path.name + operations.ready_suffix)
        if (_last_change(marker) or 0) < changed:
            return Arriving(f"{path.name} has no {marker.name} that is at least as new.")
    elif operations.settle_seconds and (left := changed + operations.settle_seconds - time.time()) > 0:
        return Arriving(f"{path.name} changed in the last {operations.settle_seconds:g} seconds.", left)
    if os.path.realpath(path) in _open_for_writing(int(time.monotonic())):
        return Arriving(f"{path.name} is still open for writing.")
    return None


@lru_cache(maxsize=1)
def _open_for_writing(second: int) -> set[str]:
    """The files that are open for writing on this machine, as far as this user may know. Only Linux tells.

    The answer is kept for the given second, so that one scan of the processes serves many files.
    """
    paths: set[str] = set()
    if sys.platform == "linux":
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                paths.update(file.path for file in process.open_files() if file.mode != "r")
    return paths


def _last_change(path: Path) -> float | None:
    """A copy can keep its source's modification time, but it cannot set the time of its own last change."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime if os.name == "posix" else max(status.st_ctime, status.st_mtime)
