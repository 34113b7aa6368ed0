"""Writing reports, and keeping `report.html` beside the plan in step with the store. This loads nothing heavy."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from equichain.errors import EquichainError, PlanError
from equichain.publishing.program_state import ProgramState
from equichain.report import NAME
from equichain.report.plan_check import DEFAULT_PLAN, PlanCheck, check_plan, location_options
from equichain.report.stamp import Stamp, location_digest, stamp
from equichain.storage.history import History
from equichain.storage.store import Store
from equichain.storage.user_files import write_whole

MARK = b'<meta name="equichain-log" content="'


def write_report(path: Path, html: str) -> None:
    """The file is replaced whole, and only if it is a report."""
    try:
        _stamp_in(path)
        write_whole(path, [html.encode()])
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}. Use `equichain report --out FILE` with another name.") from None


def refresh(
    folder: Path,
    store: Store,
    current_state: Callable[[], ProgramState] | None = None,
    *,
    failure: str | None = None,
    plan_name: str = DEFAULT_PLAN,
) -> str | None:
    """Make the folder's report say what is true now, or return why it could not be written.

    After a run or a decision, give `current_state`, such as `partial(flows.order.current_state, project)`. After a
    failed run, give `failure` instead: a sentence such as `RUN_FAILED`, which must quote no data. With a `failure`, or
    if `current_state` is missing or raises, the page says at the top that it was not checked, and offers no sign-off.
    `plan_name` is the plan's file name, for the commands that the page offers.

    A report that cannot be renewed is removed, since it might show a signed table that has been superseded.
    """
    path, stale, options = folder / NAME, False, location_options(folder / plan_name, store)
    try:
        # Another process may add an entry while this one writes, so look again afterwards.
        shown = None
        while (history := History(store)).entry and history.entry.snapshot and history.head != shown:
            found, stale = _stamp_in(path), True
            check = check_plan(current_state, options, failure)
            history = check.state.history if check.state else history
            if found != stamp(history, check):
                from equichain.report.page import report_html

                write_report(path, report_html(history, check))
            stale, shown = False, history.head
    except (EquichainError, OSError) as error:
        return f"The report was not written. {error}"
    finally:
        if stale:
            with suppress(OSError):
                path.unlink()
    return None


def shows_last_run(plan_path: Path, store: Store) -> bool:
    """Whether the report beside a plan is of the log's last entry, and found nothing changed since the run."""
    with suppress(EquichainError, OSError):
        unchanged = PlanCheck(None, None, location_options(plan_path, store))
        return _stamp_in(plan_path.with_name(NAME)) == stamp(History(store), unchanged)
    return False


def head_shown(plan_path: Path, store: Store) -> str | None:
    """The log's head in the report beside a plan. None unless there is a report, and it is of this plan and store."""
    found = _stamp_in(plan_path.with_name(NAME))
    return found.head if found and found.location == location_digest(location_options(plan_path, store)) else None


def _stamp_in(path: Path) -> Stamp | None:
    """None if there is no such file. One that holds anything but a report is refused."""
    if not path.exists():
        return None
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if MARK in start or not start:
            return Stamp(*start.partition(MARK)[2].partition(b'"')[0].decode(errors="replace").split(":")[:3])
    raise PlanError(f"{path} is not an Equichain report, so it was left as it is. Move it, or name another file.")
