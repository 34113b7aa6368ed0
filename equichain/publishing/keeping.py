"""Keeping what was published, and the stored data behind it, when the plan or files now say otherwise."""

import shlex
from dataclasses import replace

from equichain.errors import HeldError, PlanError
from equichain.pipeline.project import Project
from equichain.publishing.basis import LAYOUT, describe
from equichain.publishing.program_state import ProgramState
from equichain.publishing.publication_status import BasisChange
from equichain.publishing.publications import Publications
from equichain.publishing.signing import signature
from equichain.schemas.plan import Plan
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Basis


def keep(state: ProgramState, form: str | None, by: str, reason: str) -> dict[str, list[str]]:
    """Set aside the changes to a form and those it rests on, or to every form. Returns them, in words.

    Only these very changes are set aside: another edit holds the forms again.
    """
    by, reason = signature("--by", by), signature("--reason", reason)
    publications = Publications(state.history)
    entries = _set_aside(state.plan, state.changed, _forms_to_keep(state, publications, form))
    changes = {
        name: [describe(entry, publications.records[name].basis.get(entry), now) for entry, now in changed.items()]
        for name, changed in entries.items()
    }
    kept = publications.kept | {name: publications.kept.get(name, {}) | changed for name, changed in entries.items()}
    _record(state.history, "keep", {"changes": changes}, by, reason, kept)
    return changes


def withdraw(project: Project, form: str | None, by: str, reason: str) -> list[str]:
    """Take back earlier decisions to keep, so that the changes hold their forms again. Returns those forms."""
    by, reason, history = signature("--by", by), signature("--reason", reason), History(project.store)
    kept = history.register.kept
    if form:
        project.plan.require_form(form)
    shared = {entry for entry in kept.get(form or "", {}) if entry.startswith("data:")}
    forms = [name for name, entries in kept.items() if form in (None, name) or shared & entries.keys()]
    if not forms:
        raise PlanError(f"No change{f' to form {form}' if form else ''} has been set aside, so none can be withdrawn.")
    _record(history, "withdraw", {"forms": forms}, by, reason, {name: kept[name] for name in kept if name not in forms})
    return forms


def _forms_to_keep(state: ProgramState, publications: Publications, form: str | None) -> list[str]:
    plan = state.plan
    if form:
        plan.require_form(form)
    chain = plan.chain(form) if form else list(plan.order)
    if state.files_to_read:
        raise HeldError(
            "Files or the software have changed since the last run. Use `equichain run` and `equichain diff` first."
        )
    if not (forms := [name for name in chain if name in state.changed]):
        raise PlanError(f"The past of {f'form {form} has not' if form else 'no published form has'} changed.")
    for name in forms:
        remedy = f"`equichain publish {shlex.quote(name)} --supersede`"
        if LAYOUT in state.changed[name].entries:
            raise HeldError(
                f"Form {name} cannot be kept: the plan gives it another base, score range or set of links, so later "
                f"forms could not chain through its table. Restore those in the plan, or use {remedy}."
            )
        if superseded := publications.superseded_references(name):
            raise HeldError(
                f"Form {name} cannot be kept: it rests on a version of form {superseded[0]} that has been superseded, "
                f"and one scale cannot hold both. Use {remedy}."
            )
    return forms


def _set_aside(plan: Plan, changed: dict[str, BasisChange], forms: list[str]) -> dict[str, Basis]:
    """Stored data are kept for every form that reads them, and a link for every form that learns from it."""
    shared: set[str] = set()
    for entry in (entry for form in forms for entry in changed[form].entries):
        kind, _, subject = entry.partition(":")
        if kind == "data":
            shared |= {entry, *(f"prior:{link.label}" for link in plan.links_using[subject])}
        elif kind == "link":
            shared.add(f"prior:{subject}")
    entries = {
        form: {entry: now for entry, now in change.entries.items() if form in forms or entry in shared}
        for form, change in changed.items()
    }
    return {form: kept for form, kept in entries.items() if kept}


def _record(
    history: History, action: str, details: dict[str, object], by: str, reason: str, kept: dict[str, Basis]
) -> None:
    if not log.decide(history.store, history.entry, replace(history.register, kept=kept), action, details, by, reason):
        raise HeldError("Someone else recorded a decision first, so this one was not. See `equichain status`.")
