"""Keeping the report beside the plan true, from the terminal. `--help` imports this, so it loads the rest on use."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from equichain.errors import EquichainError, StoreError
from equichain.report import NAME

if TYPE_CHECKING:
    from pathlib import Path
    from typing import Protocol

    from equichain.pipeline.project import Project
    from equichain.publishing.program_state import ProgramState
    from equichain.storage.records import Entry
    from equichain.storage.store import Store

    class Paths(Protocol):
        @property
        def plan(self) -> Path: ...
        def open_store(self) -> Store: ...
        def current_state(self) -> ProgramState: ...


def refresh_report(project: "Project", just_run: bool = False) -> None:
    """Renew report.html, and say where it is. A failure is only a note, since the command's own work is done."""
    from equichain.cli.output import note
    from equichain.flows.order import current_state
    from equichain.report.plan_check import DEFAULT_PLAN
    from equichain.report.report_file import refresh, shows_last_run

    context = click.get_current_context(silent=True)
    name = given.name if context and (given := context.params.get("plan_path")) else DEFAULT_PLAN
    # A file that cannot be placed leaves no trace in the store.
    true = just_run and not project.plan.arrived.unplaced and shows_last_run(project.folder / name, project.store)
    check = partial(current_state, project)
    if problem := None if true else refresh(project.folder, project.store, check, plan_name=name):
        note(problem)
    else:
        click.echo(f"\nReport: {project.folder / NAME}")


def keeps_report_true(command: Callable[..., Any]) -> Callable[..., Any]:
    """After a command that is refused, or that changes drafts or decisions, the report says what is true."""

    @wraps(command)
    def corrected(paths: "Paths", **others: Any) -> Any:
        before = _last_entry(paths)
        try:
            result = command(paths=paths, **others)
        except EquichainError as error:
            if not isinstance(error, StoreError):  # No report could be made from that store.
                correct_report(paths)
            raise
        if (
            before
            and (now := _last_entry(paths))
            and (now.snapshot, now.register) != (before.snapshot, before.register)
        ):
            correct_report(paths, only_if_logged=True)
        return result

    return corrected


def correct_report(paths: "Paths", only_if_logged: bool = False) -> None:
    """Renew the report beside the plan, if there is one of this plan and store and it is no longer true."""
    with suppress(EquichainError, OSError):  # The command's own message says what is wrong.
        if not paths.plan.with_name(NAME).exists():
            return
        from equichain.report.report_file import head_shown, refresh
        from equichain.storage.history import History

        shown = head_shown(paths.plan, store := paths.open_store())
        if shown and (not only_if_logged or ((head := History(store).head) and head.digest != shown)):
            refresh(paths.plan.parent, store, paths.current_state, plan_name=paths.plan.name)


def _last_entry(paths: "Paths") -> "Entry | None":
    """None if there is no report to keep true, or no log that can be read."""
    with suppress(EquichainError, OSError):
        if paths.plan.with_name(NAME).exists():
            from equichain.storage.log import latest

            return latest(paths.open_store())
    return None
