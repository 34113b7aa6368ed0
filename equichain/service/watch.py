"""Watching a program for pending work, tick after tick. Importing this loads nothing of Prefect."""

import datetime
import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from equichain.arrivals.file_patterns import FilePattern
from equichain.errors import EquichainError
from equichain.flows.pending_work import PendingWork, pending_work
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import Project, open_project
from equichain.publishing.attention import Attention
from equichain.publishing.file_settling import input_files
from equichain.storage.log import HEAD

TRANSIENT = ("StorageFault", "Crashed")
"""The final states of a run that are tried again even though nothing has changed."""
LONGEST_PAUSE = 3_600


class Watch:
    """Tells `serve`, at each tick of the schedule, whether one program needs a run.

    It remembers the last run, so that a failure is not repeated on the same files, nor an alert sent twice.
    """

    def __init__(self, program: ProgramFolder) -> None:
        self.program = program
        self._files: list[Path] = []
        self._project: Project | None = None
        self._seen: tuple[object, PendingWork] | None = None
        self._reported: Attention | None = None
        self._tried: object = None
        self._failures, self._retry_at = 0, math.inf

    def check(self) -> PendingWork:
        signature, pending = self._find_work()
        if pending.needs_run and (signature, pending.error) == self._tried and time.monotonic() < self._retry_at:
            return replace(
                pending, needs_run=False, arriving=None, error="The last run failed, and nothing has changed."
            )
        if not pending.needs_run and pending.attention:
            self._reported = self._reported or (pending.attention if pending.all_clear else None)
            return replace(pending, needs_run=pending.attention != self._reported)
        return pending

    def started(self) -> None:
        assert self._seen
        self._tried, self._retry_at = (self._seen[0], self._seen[1].error), math.inf

    def ended(self, state: str) -> None:
        """Bad data wait for a change. A transient fault is tried again, after a pause that doubles each time."""
        self._failures = self._failures + 1 if state in TRANSIENT else 0
        if self._failures:
            self._retry_at = time.monotonic() + min(15 * 2 ** min(self._failures, 10) - 30, LONGEST_PAUSE)
        elif not (pending := self._find_work()[1]).needs_run:
            self._reported, self._tried = pending.attention, None

    def _find_work(self) -> tuple[object, PendingWork]:
        """The files are hashed once a day, and whenever their sizes or times, or the store's head, have changed."""
        if self._seen and not self._seen[1].needs_run and self._signature(_status(self.program.plan)) == self._seen[0]:
            return self._seen
        self._project, self._files, plan = None, [], _status(self.program.plan)
        with suppress(Exception):
            self._project = open_project(self.program.plan, self.program.store)
            self._files = sorted(input_files(self._project, self._project.plan.administrations))
        self._seen = self._signature(plan), pending_work(self.program)
        return self._seen

    def _arrivals(self) -> list[tuple[str, tuple[int, ...]]]:
        """The files where `[arrivals]` looks, for data and for item lists."""
        if not self._project:
            return []
        patterns, folder = map(FilePattern, self._project.plan.arrived.patterns), self._project.folder
        return [(file, _status(folder / file)) for pattern in patterns for file in pattern.candidates(folder)]

    def _signature(self, plan: tuple[int, ...]) -> object:
        head = None
        with suppress(EquichainError):
            head = self._project and self._project.store.files.read(HEAD)
        return datetime.date.today(), head, plan, self._arrivals(), [_status(path) for path in self._files]


def _status(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
