"""Where a store can be: in a folder, or on S3."""

import re
from pathlib import Path
from urllib.request import url2pathname

from equichain.errors import PlanError

MARKER = "equichain-store.json"
ATOMIC_SCHEMES = ("s3", "s3a")
"""s3fs creates a file with one conditional request. fsspec's default looks and then writes, so two writers can win."""
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)  # One letter is a Windows drive.


def plain_location(given: str) -> str:
    """A folder's path or an S3 URL, to either of which names can be joined with `/`. No connection is made."""
    scheme = found[1].lower() if (found := _SCHEME.match(given)) else None
    if not scheme and "://" not in given:
        return given
    rest = given.partition(":")[2]
    if scheme == "file" and "://" not in rest:
        return _folder(given, rest)
    if scheme not in ATOMIC_SCHEMES or "::" in given:
        # The URL is not repeated, since it may hold a password.
        kind = f"at {scheme}://" if scheme and "::" not in given else "at a chained or malformed URL"
        raise PlanError(
            f"--store: a store cannot be {kind}. It needs an atomic create, without which two people could both "
            "publish and one signature be lost. Name a folder, or s3://BUCKET/PATH."
        )
    if not re.match(r"//[^/@]+(/|$)", rest) or re.match(r"//[^/]*:", rest):
        raise PlanError("--store: write it as s3://BUCKET/PATH. The server and the credentials go in AWS_* variables.")
    return f"{scheme}:{rest}"


def is_remote(location: str) -> bool:
    """Whether a plain location is on S3."""
    return location.startswith(tuple(f"{scheme}://" for scheme in ATOMIC_SCHEMES))


def _folder(url: str, path: str) -> str:
    if path.startswith("//"):
        host, slash, rest = path[2:].partition("/")
        if host.lower() not in ("", "localhost") or not slash:
            raise PlanError(f"--store {url}: is not a folder on this machine. Give its path, or file:///FULL/PATH.")
        path = slash + rest
    folder = url2pathname(path)
    if "\0" in folder:
        raise PlanError(f"--store {url}: a folder's name cannot hold %00. Give its path.")
    if Path(folder) != Path(path) and Path(path, MARKER).exists() and not Path(folder, MARKER).exists():
        raise PlanError(f"--store {url}: means the folder {folder}, but the store is in {path}. Give that path.")
    return folder
