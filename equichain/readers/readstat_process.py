"""Calls pyreadstat in a process of its own, because some damaged files crash its C library.

The process runs this file as a script, so nothing here imports Equichain.
"""

import io
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

Variables = tuple[dict[str, Any], dict[str, Any]]
"""Some variables' values, as floats or else as lists, and pyreadstat's metadata."""
SECONDS = 120
BYTES_A_SECOND = 10_000
"""A request that takes `SECONDS` more than the file would at this very slow rate has hung."""
EXTENDED_MISSING = {letter: float(-(10**14) - at) for at, letter in enumerate("abcdefghijklmnopqrstuvwxyz")}
"""The numbers that stand for Stata's missing values .a to .z, so that their variables stay numeric."""


class Unreadable(Exception):
    """The library refused the file, or crashed or hung on it."""


class Undecodable(Unreadable):
    """The file's text is not in the encoding that was used."""


@contextmanager
def opened(content: bytes, function: str) -> Iterator[Callable[..., Variables]]:
    """A function that passes its keywords to one of pyreadstat's, such as "read_sav", to read this file."""
    pipe = subprocess.PIPE
    process = subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    requests, replies = process.stdin, process.stdout
    assert requests and replies

    def ask(request: Any) -> Any:
        limit = threading.Timer(SECONDS + len(content) / BYTES_A_SECOND, process.kill)
        limit.start()
        try:
            pickle.dump(request, requests)
            requests.flush()
            reply = pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise Unreadable from None
        finally:
            limit.cancel()
        if isinstance(reply, str):
            raise Undecodable if reply == "encoding" else Unreadable
        return reply

    try:
        try:
            ask((content, function))
        except Unreadable:
            raise ImportError("pyreadstat could not be started. Install it again.") from None
        yield lambda **options: ask(options)
    finally:
        process.kill()
        process.wait()
        replies.close()
        with suppress(OSError):
            requests.close()


def _values(column: Any, has_letters: bool) -> Any:
    import numpy as np

    if not isinstance(column, list):
        if column.dtype.kind in "iuf":
            return column.to_numpy(float)
        column = [None if value != value else value for value in column.tolist()]
    if has_letters:
        column = [EXTENDED_MISSING.get(value, value) for value in column]
    return np.array(column, float) if set(map(type, column)) <= {int, float, type(None)} else column


def _serve() -> None:
    import pyreadstat

    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    content, function = pickle.load(requests)
    reply: Any = None
    while True:
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        options = pickle.load(requests)
        try:
            values, about = getattr(pyreadstat, function)(io.BytesIO(content), **options)
            lettered = about.missing_user_values if function == "read_dta" else ()
            reply = {name: _values(column, name in lettered) for name, column in values.items()}, vars(about)
        except (pyreadstat.ReadstatError, UnicodeError) as error:  # Any other ends the process, to the same effect.
            reply = "encoding" if isinstance(error, UnicodeError) or "encoding" in str(error) else "damaged"


if __name__ == "__main__":
    _serve()
