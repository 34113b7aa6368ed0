"""Files under one root, each written whole or not at all. All of the store's input and output comes here."""

import errno
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from equichain.errors import StoreError
from equichain.storage import placing
from equichain.storage.permissions import NEW_FOLDER, follow

SCRATCH = "tmp"
T = TypeVar("T")


class StorageFault(StoreError):
    """The disk or the storage service failed. It may pass, which damage and bad data do not."""


class Backend(Protocol):
    """Names are relative to the root, with `/` between their parts."""

    location: str

    def read(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

    def exists(self, name: str) -> bool: ...

    def list(self, folder: str) -> list[str]:
        """The names of the files below a folder, sorted."""

    def create(self, name: str, content: bytes) -> bool:
        """Write a new file. Of several writers one succeeds, and the others get False.

        A reply can be lost, so after False or a fault only the file's content tells whose it is.
        """

    def replace(self, name: str, content: bytes) -> None: ...


class LocalFiles:
    """A folder. Content is synced in a scratch file before it gets its name, and the name is synced after."""

    def __init__(self, location: str) -> None:
        self.location, self.root = location, Path(location)

    def read(self, name: str) -> bytes | None:
        try:  # A run reads thousands of small files, and `Path` would take longer than the reading.
            with open(os.path.join(self.location, name), "rb", buffering=0) as file:  # noqa: PTH118, PTH123
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise storage_fault(self.location, error) from error

    def exists(self, name: str) -> bool:
        with _faults(self.location):
            return (self.root / name).exists()

    def list(self, folder: str) -> list[str]:
        with _faults(self.location):
            found = os.walk(self.root / folder, onerror=_raise_unless_absent)
            below = ((Path(top).relative_to(self.root).as_posix(), names) for top, _, names in found)
            return sorted(f"{top}/{name}".removeprefix("./") for top, names in below for name in names)

    def create(self, name: str, content: bytes) -> bool:
        with _faults(self.location):
            place = partial(placing.create, make_folder=lambda folder: _make(folder, self.root.stat()))
            return self._write(name, content, place)

    def replace(self, name: str, content: bytes) -> None:
        with _faults(self.location):
            self._write(name, content, placing.replace)

    def _write(self, name: str, content: bytes, place: Callable[[Path, Path], T]) -> T:
        target, scratch = self.root / name, self.root / SCRATCH / secrets.token_hex(16)
        _make(self.root)
        root = self.root.stat()
        for folder in (scratch.parent, target.parent):
            _make(folder, root)
        try:
            with scratch.open("xb") as file:
                follow(file.fileno(), root)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            placed = place(scratch, target)
            _sync(target.parent)
            return placed
        finally:
            scratch.unlink(missing_ok=True)


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


def _make(folder: Path, root: os.stat_result | None = None) -> None:
    """Make a folder and its parents. Those inside a store follow the permissions of its `root`."""
    if folder.is_dir():
        return
    _make(folder.parent, root)
    folder.mkdir(NEW_FOLDER, exist_ok=True)
    if root:
        _on_folder(folder, lambda descriptor: follow(descriptor, root))
    _sync(folder.parent)


def _sync(folder: Path) -> None:
    try:
        _on_folder(folder, os.fsync)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network drives cannot sync a folder.
            raise


def _on_folder(folder: Path, action: Callable[[int], None]) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            action(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _faults(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_fault(location, error) from error


def storage_fault(location: str, error: Exception) -> StorageFault:
    cause = str(getattr(error, "strerror", None) or error).rstrip(".")
    return StorageFault(
        f"The store at {location} cannot be used: {cause}. Nothing in it is lost. Remove the cause, and try again."
    )
