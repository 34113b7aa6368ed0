"""What goes into a step's key: digests of values, of files, of the package's source and of library versions."""

import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from equichain.errors import DataError
from equichain.readers.source_files import file_bytes
from equichain.storage.references import sha256
from equichain.storage.stored_steps import PENDING

COMPUTING = ("equating", "pipeline", "program", "readers", "schemas", "storage")
"""The parts of the package whose source can change a stored result."""
READING_STAGES = ("tables", "scoring", "ingest")
"""The stages that read users' files."""
NUMERIC_LIBRARIES = ("numpy", "scipy")
READING_LIBRARIES = ("numpy", "pandas", "pyarrow", "pyreadstat", "python-calamine", "great-expectations")


class _Pending(Exception):
    """A value holds the result of a step that has yet to be done."""


def digest_of(value: Any) -> str:
    """The digest of some JSON, whatever the order of its keys. It is `PENDING` if any part is."""
    try:
        return sha256(json.dumps(value, sort_keys=True, default=_refuse).encode())
    except _Pending:
        return cast(str, PENDING)


def file_digests(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    """Each file's SHA-256. One that cannot be read has none, and the step that needs it says why."""
    digests: dict[str, str | None] = {}
    for name in names:
        try:
            digests[name] = sha256(file_bytes(folder, name))
        except DataError:
            digests[name] = None
    return digests


def refuse_if_changed(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> None:
    """Refuse files whose digests are no longer those in a step's key."""
    for name in (name for name, digest in before.items() if after[name] != digest):
        raise DataError(f"{name}: changed while it was being read. Run again when it is complete.")


@cache
def source_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(path for part in COMPUTING for path in (package / part).rglob("*.py")):
        digest.update(f"{path.relative_to(package).as_posix()} {sha256(path.read_bytes())}\n".encode())
    return digest.hexdigest()


def libraries(stage: str) -> dict[str, str]:
    names = READING_LIBRARIES if stage in READING_STAGES else NUMERIC_LIBRARIES
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"python": python} | {name: installed(name) for name in names}


@cache
def installed(name: str) -> str:
    return version(name)


def _refuse(value: Any) -> None:
    if value is PENDING:
        raise _Pending
    raise TypeError(f"A key cannot hold a {type(value).__name__}.")
