"""Keeping the report beside the plan true, from the terminal. `--help` imports this, so it loads the rest on use."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from equichain.errors import EquichainError

if TYPE_CHECKING:
    from pathlib import Path
    from typing import Protocol

    from equichain.pipeline.project import Project
    from equichain.publishing.program_state import ProgramState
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
    from equichain.report.report_file import NAME, refresh, shows_last_run

    context = click.get_current_context(silent=True)
    name = given.name if context and (given := context.params.get("plan_path")) else DEFAULT_PLAN
    true, check = just_run and shows_last_run(project.folder / name, project.store), partial(current_state, project)
    if problem := None if true else refresh(project.folder, project.store, check, plan_name=name):
        note(problem)
    else:
        click.echo(f"\nReport: {project.folder / NAME}")


def keeps_report_true(command: Callable[..., Any]) -> Callable[..., Any]:
    """After a command that is refused, or that adds to the log, the report beside the plan says what is true."""

    @wraps(command)
    def corrected(paths: "Paths", **others: Any) -> Any:
        try:
            result = command(paths=paths, **others)
        except EquichainError:
            correct_report(paths)
            raise
        correct_report(paths, only_if_logged=True)
        return result

    return corrected


def correct_report(paths: "Paths", only_if_logged: bool = False) -> None:
    """Renew the report beside the plan, if there is one of this plan and store and it is no longer true."""
    from equichain.report.report_file import NAME, head_shown, refresh
    from equichain.storage.history import History

    with suppress(EquichainError, OSError):  # The command's own message says what is wrong.
        if not paths.plan.with_name(NAME).exists() or not (
            shown := head_shown(paths.plan, store := paths.open_store())
        ):
            return
        if not only_if_logged or ((head := History(store).head) and head.digest != shown):
            refresh(paths.plan.parent, store, paths.current_state, plan_name=paths.plan.name)
