"""Failures of the disk under a local store, and a worker for tests to kill."""

import errno
import io
import os
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.story import Folder


class Disk:
    """Counts what is done below `root`. Operation number `fail_at` fails, and so does a write past `room` bytes.

    With `stays_down`, nothing works after the first failure, so nothing is cleaned up: that is a crash.
    `kinds` are the operations to count, if not all. With `since`, the count starts at the first operation of that kind.
    """

    def __init__(self, root, fail_at=None, stays_down=False, room=None, kinds=None, since=None):
        self.root, self.fail_at, self.stays_down, self.room = root, fail_at, stays_down, room
        self.kinds, self.operations, self.written, self.failed = kinds, [], 0, False
        self.since = since

    def step(self, name):
        started = self.operations or self.since in (None, name)
        if counted := started and (self.kinds is None or name in self.kinds):
            self.operations.append(name)
        if (counted and len(self.operations) - 1 == self.fail_at) or (self.failed and self.stays_down):
            self.failed = True
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    @contextmanager
    def in_use(self):
        with pytest.MonkeyPatch.context() as patch:
            for name in ("link", "replace", "rename", "mkdir", "unlink"):
                patch.setattr(os, name, self._counted(name, getattr(os, name)))
            patch.setattr(os, "fsync", lambda descriptor: self.step("fsync"))
            patch.setattr(Path, "open", self._opener(Path.open))
            yield self

    def _counted(self, name, real):
        def counted(path, *arguments, **named):
            if Path(path).is_relative_to(self.root):
                self.step(name)
            return real(path, *arguments, **named)

        return counted

    def _opener(self, real):
        def opened(path, mode="r", *arguments, **named):
            if "r" in mode or not path.is_relative_to(self.root):
                return real(path, mode, *arguments, **named)
            self.step("open")
            return _File(self, path, mode)

        return opened


class _File(io.FileIO):
    """A write that fails leaves half of its bytes behind."""

    def __init__(self, disk, path, mode):
        super().__init__(path, mode)
        self.disk = disk

    def write(self, content):
        disk, half = self.disk, len(content) // 2
        super().write(content[:half])
        disk.step("write")
        disk.written += len(content)
        if disk.room is not None and disk.written > disk.room:
            disk.failed = True
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return half + super().write(content[half:])


def run_and_publish(path, form):
    """Waits to be killed once it is done."""
    folder = Folder(path)
    folder.run()
    folder.publish(form)
    (path / "finished").touch()
    time.sleep(600)
