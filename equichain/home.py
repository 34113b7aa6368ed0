"""This user's Equichain folder: Prefect's database, the password, and the address of a running `serve`."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from equichain.errors import EquichainError


def home() -> Path:
    """`EQUICHAIN_HOME`, or `~/.equichain`. It is created for its owner alone.

    For a user with no home folder, it stands in for that too.
    """
    try:
        folder = Path(os.environ.get("EQUICHAIN_HOME") or "~/.equichain").expanduser().absolute()
    except RuntimeError:
        raise EquichainError(
            "This user has no home folder for Prefect's database. Set EQUICHAIN_HOME to a folder of your own."
        ) from None
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "prefect").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise EquichainError(
            f"{folder}: {error.strerror}. Prefect's database goes there. Set EQUICHAIN_HOME to a folder of your own."
        ) from None
    if os.path.expanduser("~") == "~":  # noqa: PTH111
        # Prefect and Great Expectations cannot be imported by a user with no home folder.
        os.environ["USERPROFILE" if os.name == "nt" else "HOME"] = str(folder)
    return folder


def new_password() -> str:
    """A password in the `name:secret` form that Prefect asks for."""
    return f"equichain:{secrets.token_urlsafe(24)}"


def password_file() -> Path:
    return home() / "password"


def saved_password() -> str:
    """The password of `serve`, generated on first use and readable by its owner alone."""
    path = password_file()
    path.touch(mode=0o600)
    path.chmod(0o600)
    if not path.read_text(encoding="utf-8").strip():
        path.write_text(new_password() + "\n", encoding="utf-8")
    return path.read_text(encoding="utf-8").strip()


@contextmanager
def sole_server() -> Iterator[Path]:
    """Be this user's one `serve`. Yields the file in which to announce the server's address."""
    address, lock = home() / "serve.url", FileLock(home() / "serve.lock", timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise EquichainError(
            f"`equichain serve` is already running{' at ' + url if (url := running_server()) else ''}. Stop it, "
            "put both programs under one folder, or give this one its own EQUICHAIN_HOME and --port."
        ) from None
    try:
        address.unlink(missing_ok=True)
        yield address
    finally:
        address.unlink(missing_ok=True)
        lock.release()


def running_server() -> str | None:
    """The API address of this user's `serve`.

    An address counts only while its lock is held: after a crash, the port could be anyone's.
    """
    address = home() / "serve.url"
    if not address.exists():
        return None
    try:
        with FileLock(home() / "serve.lock", timeout=0.05, poll_interval=0.01):
            address.unlink(missing_ok=True)
            return None
    except Timeout:
        return address.read_text(encoding="utf-8") or None
