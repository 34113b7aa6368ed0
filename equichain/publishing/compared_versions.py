"""Which two conversions of a form to compare."""

from equichain.errors import HeldError
from equichain.publishing.changes import Changes, changes
from equichain.publishing.program_state import ProgramState
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Snapshot
from equichain.storage.versions import Version


def held_changes(found: ProgramState) -> list[Changes]:
    """Each published form whose past has changed against its draft, and each later draft against its last."""
    plan, affected = found.plan, set(found.status.changed)
    if found.status.unchecked:
        raise _run_first(min(found.status.unchecked))
    for form in plan.order:
        if form not in found.waiting and not affected.isdisjoint(plan.references[form]):
            affected.add(form)
    return [each for form in plan.order if form in affected for each in latest_change(found, form)]


def latest_change(found: ProgramState, form: str, start: int | None = None, end: int | None = None) -> list[Changes]:
    """A version or the newest conversion, against another version or the conversion before it, if there is one."""
    history = found.history
    if form not in history.publications:
        found.plan.require_form(form)
    after = history.published(form, end) if end is not None else _newest(found, form)
    before: Version | None
    if start is not None:
        before = history.published(form, start)
    elif after.number:
        before = history.published(form, after.number - 1) if after.number > 1 else None
    else:
        before = history.published(form) if form in history.publications else _earlier_draft(history, after)
    return [changes(before, after)] if before else []


def _newest(found: ProgramState, form: str) -> Version:
    if form in found.history.publications and form not in found.status.changed and form not in found.status.unchecked:
        return found.history.published(form)
    if missing := found.waiting.get(form):
        reasons = " ".join(found.holds.get(form, ()))
        raise HeldError(f"Form {form} is waiting for {', '.join(missing)}, so it has no draft to compare. {reasons}")
    draft = found.history.draft(form)
    if not (draft and found.fresh(form) and draft.ref == found.refs[form]):
        raise _run_first(form)
    return draft


def _run_first(form: str) -> HeldError:
    return HeldError(
        f"Form {form}'s plan or files, or the software, have changed since the last run. Use `equichain run` first."
    )


def _earlier_draft(history: History, draft: Version) -> Version | None:
    """The last draft of the form that an earlier run left with another table."""
    store, table = history.store, draft.errors.record.facts["digest"]
    for _, entry in log.entries(store, history.entry):
        if entry.action == "run" and entry.snapshot:
            snapshot = store.get(entry.snapshot, Snapshot)
            if ref := snapshot.forms.get(draft.form):
                version = Version(
                    store, ref, history.inputs_of(snapshot.setup), snapshot.cuts.get(draft.form), "outdated"
                )
                if version.errors.record.facts["digest"] != table:
                    return version
    return None
