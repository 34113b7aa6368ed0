"""Giving a finished scratch file its name in one step, on any kind of drive."""

import errno
import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_NO_HARD_LINKS = {errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, errno.EXDEV}
_IN_USE = (5, 32)
"""Windows' errors for replacing a file that is open, as it is for a moment to a reader or a virus scanner."""
PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)
MAX_CLAIMS = 1_000


def replace(scratch: Path, target: Path) -> None:
    """Take the name, whether or not a file has it."""
    for pause in PAUSES:
        try:
            scratch.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    scratch.replace(target)


def create(scratch: Path, target: Path, make_folder: Callable[[Path], None]) -> bool:
    """Take the name only if no file has it. Of several writers, one gets True. `scratch` is in the store's `tmp/`.

    A hard link does that. Once a writer has had to do without, the others do too: on a network drive, some
    machines can make hard links and some cannot.
    """
    claims = scratch.with_name("claims")
    if not claims.exists():
        try:
            os.link(scratch, target)
            return True
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
    content = scratch.read_bytes()
    make_folder(claims)
    make_folder(own := claims / scratch.name)
    scratch.rename(own / scratch.name)
    name = hashlib.sha256(target.relative_to(scratch.parents[1]).as_posix().encode()).hexdigest()[:16]
    return _create_by_claim(own, claims / name, target) and target.read_bytes() == content


def _create_by_claim(own: Path, claim: Path, target: Path) -> bool:
    """`own` is a folder with one file, which has the folder's own unique name.

    No system renames a folder over one that holds a file, so `claim` holds one writer's file at a time. Any writer
    moves that file into place, so one that is killed blocks nobody.
    """
    try:
        for _ in range(MAX_CLAIMS):
            if target.exists():
                break
            with suppress(OSError):
                claim.rmdir()  # Windows renames over no folder, even an empty one.
            try:
                if own.exists():
                    own.rename(claim)
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.ENOTEMPTY) and not (claim.exists() or target.exists()):
                    raise
            _move_claimed(claim, target)
        else:
            raise OSError(errno.EBUSY, f"the folder {claim} is in the way, and can be deleted")
    finally:
        withdrawn = [_withdraw(folder / own.name) for folder in (own, claim)]
    return not any(withdrawn)


def _move_claimed(claim: Path, target: Path) -> None:
    """The target is looked for after the claim is read: a claim that is made too late is thus never moved."""
    for file in _files_in(claim):
        try:
            if not target.exists():
                file.rename(target)
        except OSError:
            if file.exists() and not target.exists():
                raise


def _files_in(claim: Path) -> list[Path]:
    try:
        return [file for file in claim.iterdir() if file.name.isalnum()]  # macOS adds a `._` file for each.
    except FileNotFoundError:
        return []


def _withdraw(file: Path) -> bool:
    """Remove a writer's file, and its folder if that is then empty. False if the file was not there."""
    try:
        file.unlink()
        return True
    except FileNotFoundError:
        return False
    finally:
        with suppress(OSError):
            file.parent.rmdir()
