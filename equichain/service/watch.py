"""Asking cheaply, tick after tick, whether a program has news. Importing this loads nothing of Prefect."""

import datetime
from contextlib import suppress
from pathlib import Path

from equichain.arrivals.file_patterns import FilePattern
from equichain.errors import EquichainError
from equichain.flows.pending_work import PendingWork, pending_work
from equichain.pipeline.program_folders import ProgramFolder
from equichain.pipeline.project import Project, open_project
from equichain.publishing.file_settling import input_files
from equichain.storage.log import HEAD


class Watch:
    """`pending_work`, asked again only on a new day, or when the store's head or a file's size or time has changed."""

    def __init__(self, program: ProgramFolder) -> None:
        self.program = program
        self.inputs: object = None
        """The day, and the sizes and times of the plan and its files, at the last check."""
        self.head: bytes | None = None
        self._files: list[Path] = []
        self._project: Project | None = None
        self._pending: PendingWork | None = None

    def check(self, afresh: bool = False) -> PendingWork:
        """A failure, or a file that is arriving, may pass with time alone, so neither is remembered."""
        plan, known = _status(self.program.plan), None if afresh else self._pending
        if known and not (known.error or known.arriving) and (self.inputs, self.head) == self._signature(plan):
            return known
        self._project, self._files = None, []
        with suppress(Exception):
            self._project = open_project(self.program.plan, self.program.store)
            self._files = sorted(input_files(self._project, self._project.plan.administrations))
        self.inputs, self.head = self._signature(plan)
        self._pending = pending_work(self.program)
        return self._pending

    def _arrivals(self) -> list[tuple[str, tuple[int, ...]]]:
        """The files where `[arrivals]` looks, for data and for item lists."""
        if not self._project:
            return []
        patterns, folder = map(FilePattern, self._project.plan.arrived.patterns), self._project.folder
        return [(file, _status(folder / file)) for pattern in patterns for file in pattern.candidates(folder)]

    def _signature(self, plan: tuple[int, ...]) -> tuple[object, bytes | None]:
        head = None
        with suppress(EquichainError):
            head = self._project.store.files.read(HEAD) if self._project else None
        return (datetime.date.today(), plan, self._arrivals(), [_status(path) for path in self._files]), head


def _status(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
