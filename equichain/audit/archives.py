"""A package's files, in a zip file or a folder. A zip file is read where it lies: nothing is ever extracted."""

import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from equichain.errors import PlanError, StoreError
from equichain.storage import placing
from equichain.system_files import is_system_file

MAX_FILES = 1_000_000
MAX_FILE_BYTES = 256 * 2**20
MAX_RECORD_BYTES = 32 * 2**20
MAX_EXPANSION = 30
"""A zip file's content may be this many times its size, and 16 MiB more. Real packages stay far below that."""
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)

Files = Iterable[tuple[str, bytes]]


@dataclass(frozen=True)
class Archive:
    """`sizes` has every file, by its path below the top. `read` gives None for one that cannot be unpacked."""

    sizes: dict[str, int]
    read: Callable[[str], bytes | None]


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    if path.is_dir():
        yield _within_limits(path, _folder(path))
        return
    if not path.is_file():
        raise PlanError(f"{path}: there is no such file or folder. Name a package that `equichain export` wrote.")
    try:
        zipped = zipfile.ZipFile(path)
    except _UNREADABLE as error:
        raise StoreError(f"{path}: is not a whole zip file ({error}). Ask for another copy of the package.") from None
    with zipped:
        yield _within_limits(path, _zipped(path, zipped))


def write_archive(path: Path, files: Files) -> None:
    """A zip file with one top folder if the name ends in .zip, or else a folder. It appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(prefix=".equichain-", dir=path.parent) as scratch:
            built = Path(scratch) / "package"
            (_write_zip if path.suffix.lower() == ".zip" else _write_folder)(built, path.stem, files)
            placing.replace(built, path)
    except OSError as error:
        raise PlanError(f"--out {path}: {error.strerror}. Name a place that can be written.") from None


def _write_zip(path: Path, top: str, files: Files) -> None:
    path.touch(0o600)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, content in files:
            zipped.writestr(f"{top}/{name}", content, zipfile.ZIP_STORED if name.endswith(".parquet") else None)


def _write_folder(path: Path, top: str, files: Files) -> None:
    path.mkdir(0o700)
    for name, content in files:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)


def _folder(path: Path) -> Archive:
    sizes = {}
    for found in path.rglob("*"):
        name = found.relative_to(path).as_posix()
        if found.is_symlink() or not (found.is_dir() or found.is_file()):
            raise _refused(path, f"{name!r} is a link or a device")
        if found.is_file() and not is_system_file(found.name):
            sizes[name] = found.stat().st_size

    def read(name: str) -> bytes:
        try:
            return (path / name).read_bytes()
        except OSError as error:
            raise PlanError(f"{path / name}: {error.strerror}. Make the package readable.") from None

    return Archive(sizes, read)


def _zipped(path: Path, zipped: zipfile.ZipFile) -> Archive:
    members: dict[str, zipfile.ZipInfo] = {}
    for member in zipped.infolist():
        _check_member(path, member, members)
        if not member.is_dir() and not is_system_file(PurePosixPath(member.filename).name):
            members[member.filename] = member
    if sum(member.file_size for member in members.values()) > MAX_EXPANSION * path.stat().st_size + 2**24:
        raise _refused(path, f"it would unpack to more than {MAX_EXPANSION} times its size")

    def read(name: str) -> bytes | None:
        try:
            with zipped.open(members[name]) as file:
                return file.read(members[name].file_size + 1)  # With no size given, zlib would inflate 1 GB at once.
        except _UNREADABLE:
            return None

    return Archive({name: member.file_size for name, member in members.items()}, read)


def _check_member(path: Path, member: zipfile.ZipInfo, earlier: dict[str, zipfile.ZipInfo]) -> None:
    """These could harm an auditor who unpacks the file with another program, or show two readers different things."""
    name = member.filename
    if name.startswith("/") or ".." in PurePosixPath(name).parts or "\\" in name or name[1:2] == ":" or not name:
        raise _refused(path, f"{name!r} would land outside its own folder")
    if member.external_attr >> 28 == 0o12:
        raise _refused(path, f"{name!r} is a link")
    if name in earlier:
        raise _refused(path, f"{name!r} is in it twice")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _refused(path, f"{name!r} is compressed by a method other than Deflate")


def _within_limits(path: Path, archive: Archive) -> Archive:
    if len(archive.sizes) > MAX_FILES:
        raise _refused(path, f"it has more than {MAX_FILES:,} files")
    for name, size in archive.sizes.items():
        if size > (limit := MAX_RECORD_BYTES if name.endswith(".json") else MAX_FILE_BYTES):
            raise _refused(path, f"{name!r} is larger than {limit >> 20} MiB")
    return archive


def _refused(path: Path, why: str) -> StoreError:
    return StoreError(f"{path}: is refused, since {why}. Equichain did not write it so. Ask for another copy.")
