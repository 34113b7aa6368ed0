"""What goes into a step's key: digests of values, of the package's source and of library versions."""

import hashlib
import json
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from equichain.storage.references import sha256

COMPUTING = ("equating", "pipeline", "program", "readers", "schemas", "storage")
"""The parts of the package whose source can change a stored result."""
NUMERIC_LIBRARIES = ("numpy", "scipy")
READING_LIBRARIES = ("numpy", "pandas", "pyarrow", "python-calamine", "great-expectations")


class _Unknown:
    """Stands for the result of a step that has yet to be done."""


class _HoldsUnknown(Exception):
    pass


UNKNOWN: Any = _Unknown()


def fingerprint(value: Any) -> Any:
    """The digest of some JSON, whatever the order of its keys. It is UNKNOWN if any part is."""
    try:
        return sha256(json.dumps(value, sort_keys=True, default=_refuse).encode())
    except _HoldsUnknown:
        return UNKNOWN


@cache
def source_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(path for part in COMPUTING for path in (package / part).rglob("*.py")):
        digest.update(f"{path.relative_to(package).as_posix()} {sha256(path.read_bytes())}\n".encode())
    return digest.hexdigest()


def libraries(stage: str) -> dict[str, str]:
    names = READING_LIBRARIES if stage in ("ingest", "tables") else NUMERIC_LIBRARIES
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"python": python} | {name: installed(name) for name in names}


@cache
def installed(name: str) -> str:
    return version(name)


def _refuse(value: Any) -> None:
    if value is UNKNOWN:
        raise _HoldsUnknown
    raise TypeError(f"A key cannot hold a {type(value).__name__}.")
