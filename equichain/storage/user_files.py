"""Writing a file for a user, such as scores or a report: whole or not at all, and closed to other users."""

import os
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from equichain.storage import placing
from equichain.storage.permissions import NEW_FILE, follow


def write_whole(path: Path, chunks: Iterable[bytes], then: Callable[[], None] = lambda: None) -> None:
    """Write the chunks under a scratch name, put them in place, and call `then`, which may record that.

    If any of this fails, the path is left as it was. A file that is replaced keeps its group and its permissions,
    except that other users get none. A device or a pipe, such as /dev/stdout, is written to directly.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return then()
    path = path.resolve()
    scratch, earlier = (path.with_name(f".{secrets.token_hex(8)}.tmp") for _ in range(2))
    try:
        _write_like(scratch, chunks, path)
        if existed := path.exists():
            try:
                earlier.hardlink_to(path)
            except OSError:  # The drive has no hard links.
                _write_like(earlier, [path.read_bytes()], path)
        placing.replace(scratch, path)
        try:
            return then()
        except BaseException:
            if existed:
                placing.replace(earlier, path)
            else:
                path.unlink()
            raise
    finally:
        for leftover in (scratch, earlier):
            with suppress(OSError):
                leftover.unlink()


def _write_like(scratch: Path, chunks: Iterable[bytes], model: Path) -> None:
    with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, NEW_FILE)) as file:
        with suppress(FileNotFoundError):
            follow(file.fileno(), model.stat())
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
