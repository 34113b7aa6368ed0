"""Keeping what was published, and the stored data behind it, when the plan or files now say otherwise."""

from dataclasses import dataclass, replace

from equichain.errors import HeldError, PlanError
from equichain.pipeline.project import Project
from equichain.publishing.basis import LAYOUT, describe
from equichain.publishing.program_state import ProgramState
from equichain.publishing.publication_status import BasisChange
from equichain.publishing.signing import signature
from equichain.schemas.plan import Plan
from equichain.shell import quoted
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Basis


@dataclass(frozen=True)
class Kept:
    """A person's decision to keep a form as it was signed, and the changes that it set aside, in words."""

    by: str
    at: str
    reason: str
    changes: list[str]


def keep(state: ProgramState, form: str | None, by: str, reason: str) -> dict[str, list[str]]:
    """Set aside the changes to a form and those it rests on, or to every form. Returns them, in words.

    Only these very changes are set aside: another edit holds the forms again.
    """
    by, reason = signature("--by", by), signature("--reason", reason)
    publications = state.status.publications
    entries = _set_aside(state.plan, state.changed, forms_to_keep(state, form))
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
    forms = forms_to_withdraw(kept, form)
    _record(history, "withdraw", {"forms": forms}, by, reason, {name: kept[name] for name in kept if name not in forms})
    return forms


def decisions_to_keep(history: History) -> dict[str, list[Kept]]:
    """For each form, the decisions to keep it that are in force, oldest first."""
    found: dict[str, list[Kept]] = {form: [] for form in history.register.kept}
    open_forms = set(found)
    for _, entry in log.entries(history.store, history.entry) if found else ():
        if entry.action == "keep":
            for form in open_forms & entry.details["changes"].keys():
                found[form].insert(0, Kept(str(entry.by), entry.at, str(entry.reason), entry.details["changes"][form]))
        elif entry.action in ("withdraw", "publish"):
            open_forms.difference_update(entry.details["forms" if entry.action == "withdraw" else "versions"])
        if not open_forms:
            break
    return found


def forms_to_withdraw(kept: dict[str, Basis], form: str | None) -> list[str]:
    """The forms that withdrawing would hold again, or else the refusal."""
    shared = {entry for entry in kept.get(form or "", {}) if entry.startswith("data:")}
    forms = [name for name, entries in kept.items() if form in (None, name) or shared & entries.keys()]
    if not forms:
        raise PlanError(f"No change{f' to form {form}' if form else ''} has been set aside, so none can be withdrawn.")
    return forms


def forms_to_keep(state: ProgramState, form: str | None) -> list[str]:
    """The forms that `keep` would keep. Every refusal that the state calls for is raised here."""
    plan, publications = state.plan, state.status.publications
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
        remedy = f"`equichain publish {quoted(name)} --supersede`"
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
