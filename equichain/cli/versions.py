"""Choosing which of a form's conversions a command is about."""

from dataclasses import replace
from pathlib import Path

import click

from equichain.cli.output import note
from equichain.cli.summary import awaited
from equichain.errors import HeldError, PlanError
from equichain.steps.project import open_project, open_store
from equichain.steps.survey import survey
from equichain.storage.history import History
from equichain.storage.results import Version
from equichain.storage.store import Damage


def chosen_version(plan_path: Path, store_url: str | None, form: str, draft: bool, number: int | None) -> Version:
    """A publication needs only the store. A draft is checked against the plan and files. Notes say what is amiss."""
    if draft and number is not None:
        raise click.UsageError("Give --draft or --version, not both.")
    history = History(open_store(plan_path, store_url))
    if number is not None or (form in history.publications and not draft):
        return published_version(history, form, number)
    if not plan_path.exists() and history.entry:
        history.require_form(form)
        if version := history.draft(form):
            note(f"There is no {plan_path}, so this is the last run's draft, unchecked.")
            return replace(version, state="outdated")
    found = survey(open_project(plan_path, store_url))
    found.project.plan.require_form(form)
    if version := found.draft(form):
        if version.state == "outdated":
            note(f"This draft of form {form} is outdated. `equichain status` says why, and `equichain run` redoes it.")
        elif version.state == "held":
            note(f"This draft of form {form} is held. {' '.join(found.holds[form])}")
        return version
    if form in found.waiting:
        raise PlanError(
            f"Form {form} is waiting for {', '.join(awaited(found, name) for name in found.waiting[form])}."
        )
    if form in found.past.standing.keys() - found.past.unsure:
        raise PlanError(f"Form {form} is published and its past is unchanged, so it has no draft. Leave out --draft.")
    raise PlanError(f"Form {form} has no draft yet. Use `equichain run` first.")


def published_version(history: History, form: str, number: int | None = None) -> Version:
    """Damage to the drafts does not keep a publication from being read."""
    version = history.published(form, number)
    try:
        reasons = history.holds.get(form)
        version = version if number else history.current(form) or version
    except Damage:
        reasons = None
    if version.state == "superseded":
        note(f"Version {number} of form {form} has been superseded.")
    elif reasons:
        note(f"This table stays in force, but form {form} is held. {' '.join(reasons)} See `equichain diff`.")
    return version


def exit_status(version: Version) -> int:
    return HeldError.exit_status if version.state in ("held", "outdated") else 0


def title(version: Version) -> str:
    if signed := version.publication:
        return f"Form {version.form}, version {signed.version}: {version.state}. Signed by {signed.by} at {signed.at}."
    return f"Form {version.form}: {'draft' if version.state == 'draft' else version.state + ' draft'}, not signed."
