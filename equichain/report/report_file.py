"""Writing reports, and keeping `report.html` beside the plan in step with the store. This loads nothing heavy."""

from contextlib import suppress
from pathlib import Path

from equichain.errors import EquichainError, PlanError
from equichain.publishing.program_state import ProgramState
from equichain.report.stamp import stamp
from equichain.storage.history import History
from equichain.storage.store import Store
from equichain.storage.user_files import write_whole

NAME = "report.html"
MARK = b'<meta name="equichain-log" content="'


def write_report(path: Path, html: str) -> None:
    """The file is replaced whole, and only if it is a report."""
    try:
        _stamp_in(path)
        write_whole(path, [html.encode()])
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}. Use `equichain report --out FILE` with another name.") from None


def refresh(folder: Path, store: Store, state: ProgramState | None = None) -> str | None:
    """Bring the folder's report up to the store's last entry, or say why that could not be done.

    A report that cannot be renewed is removed, since it might show a signed table that has been superseded.
    """
    path, stale = folder / NAME, False
    try:
        # Another process may add an entry while this one writes, so look again afterwards.
        while (history := History(store)).entry and _stamp_in(path) != stamp(history, state):
            from equichain.report.page import report_html

            stale = True
            write_report(path, report_html(history, state))
            stale = False
    except (EquichainError, OSError) as error:
        return f"The report was not written. {error}"
    finally:
        if stale:
            with suppress(OSError):
                path.unlink()
    return None


def _stamp_in(path: Path) -> str | None:
    """None if there is no such file. One that holds anything but a report is refused."""
    if not path.exists():
        return None
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if MARK in start or not start:
            return start.partition(MARK)[2].partition(b'"')[0].decode(errors="replace")
    raise PlanError(f"{path} is not an Equichain report, so it was left as it is. Move it, or name another file.")
