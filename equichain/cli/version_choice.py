"""Choosing which of a form's conversions a command is about."""

from dataclasses import replace

import click

from equichain.cli.options import ProgramPaths
from equichain.cli.output import note
from equichain.cli.summary import awaited
from equichain.errors import EquichainError, HeldError, PlanError
from equichain.publishing.ownership import OtherProgram
from equichain.publishing.program_state import ProgramState
from equichain.storage.form_states import REMOVED
from equichain.storage.history import History
from equichain.storage.store import Damage
from equichain.storage.versions import Version


def chosen_version(paths: ProgramPaths, form: str, draft: bool, number: int | None) -> Version:
    """A publication needs only the store. A draft is checked against the plan and files. Notes say what is amiss."""
    if draft and number is not None:
        raise click.UsageError("Give --draft or --version, not both.")
    history = History(paths.open_store())
    if number is not None or (form in history.publications and not draft):
        return published_version(history, form, number, _state_if_possible(paths))
    if not paths.plan.exists() and history.entry:
        history.require_form(form)
        if version := history.draft(form):
            note(f"There is no {paths.plan}, so this is the last run's draft, unchecked.")
            return replace(version, state="outdated")
    state = paths.current_state()
    state.plan.require_form(form)
    if version := state.draft(form):
        if version.state == "outdated":
            note(f"This draft of form {form} is outdated. `equichain status` says why, and `equichain run` redoes it.")
        elif version.state == "held":
            note(f"This draft of form {form} is held. {' '.join(state.holds[form])}")
        return version
    if form in state.waiting:
        raise PlanError(
            f"Form {form} is waiting for {', '.join(awaited(state, name) for name in state.waiting[form])}."
        )
    if form in state.confirmed_valid:
        raise PlanError(f"Form {form} is published and its past is unchanged, so it has no draft. Leave out --draft.")
    raise PlanError(f"Form {form} has no draft yet. Use `equichain run` first.")


def published_version(history: History, form: str, number: int | None, state: ProgramState | None) -> Version:
    """A publication, with notes if it is held or removed: by `state`, or without one by the last run.

    Damage to the drafts does not keep a publication from being read.
    """
    version = history.published(form, number)
    if version.state == "superseded":
        note(f"Version {number} of form {form} has been superseded.")
        return version
    try:
        version = version if number else history.current(form) or version
        if (state.of(form) if state else history.state(form)) == REMOVED:
            note(" ".join(history.removal(form)))
            return replace(version, state=REMOVED)
        if reasons := (state or history).holds.get(form):
            note(f"This table stays in force, but form {form} is held. {' '.join(reasons)} See `equichain diff`.")
        elif state and form in state.unchecked and any(not step.only_for_software for step in state.files_to_read):
            note(
                "This table is in force, but files, or how the plan reads them, have changed since the last run. "
                f"Use `equichain run` to see whether that holds form {form}."
            )
    except Damage as damage:
        note(f"This table is as it was signed, but whether form {form} is held is not known. {damage}")
    return replace(version, state="published")


def _state_if_possible(paths: ProgramPaths) -> ProgramState | None:
    """A publication is printed without a sound plan, but never for another program's."""
    if not paths.plan.exists():
        return None
    try:
        return paths.current_state()
    except OtherProgram:
        raise
    except EquichainError as error:
        note(f"The publication was not checked against the plan and files. {error}")
        return None


def exit_status(version: Version) -> int:
    return HeldError.exit_status if version.state in ("held", "outdated") else 0


def title(version: Version) -> str:
    if signed := version.publication:
        label = "removed from the plan" if version.state == REMOVED else version.state
        heading = f"Form {version.form}, version {signed.version}: {label}. Signed by {signed.by} at {signed.at}."
        behind = History(version.store).superseded_behind(version) if version.state == REMOVED else []
        return heading + (f"\nIt rests on a version of form {behind[0]} that has been superseded." if behind else "")
    return f"Form {version.form}: {'draft' if version.state == 'draft' else version.state + ' draft'}, not signed."
