"""Choosing the two conversions of a form that `equichain diff` compares."""

from dataclasses import replace

from equichain.errors import HeldError
from equichain.publishing.changes import Changes, changes
from equichain.publishing.moved_cuts import moved_cuts
from equichain.publishing.program_state import ProgramState
from equichain.publishing.unfrozen_keys import signed_data
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Snapshot
from equichain.storage.stored_steps import StoredAdministration, StoredScoring
from equichain.storage.versions import Version


def held_changes(state: ProgramState) -> list[Changes]:
    """What would move in each published form whose past changed, in drafts that rest on it, and through its cuts."""
    if state.unchecked:
        raise _run_first(min(state.unchecked))
    affected = _affected(state)
    own = [each for form in state.plan.order if form in affected for each in latest_change(state, form)]
    return own + cut_moves(state)


def cut_moves(state: ProgramState) -> list[Changes]:
    """The other forms whose raw cuts would move, since a cut is stated as a raw score on a form whose past changed."""
    plan = state.plan
    stating = [
        form
        for form in state.changed
        if (scale := plan.scale_of(form))
        and any(
            cut.raw is not None and plan.form_of_cut(cut, scale) == form
            for name in scale.cuts
            for cut in scale.history(name)
        )
    ]
    if not (drafts := [newest(state, form) for form in stating if form not in state.waiting]):
        return []
    affected = _affected(state)
    return moved_cuts(state, [form for form in plan.order if form not in affected], drafts)


def _affected(state: ProgramState) -> set[str]:
    affected = set(state.changed)
    for form in state.plan.order:
        if form not in state.waiting and not affected.isdisjoint(state.plan.references[form]):
            affected.add(form)
    return affected


def latest_change(state: ProgramState, form: str, start: int | None = None, end: int | None = None) -> list[Changes]:
    """Compare version `start` with `end`, by default the newest conversion with the one before. Empty if none is."""
    history = state.history
    if form not in history.publications:
        state.plan.require_form(form)
    after = history.published(form, end) if end is not None else newest(state, form)
    before: Version | None
    if start is not None:
        before = history.published(form, start)
    elif after.number:
        before = history.published(form, after.number - 1) if after.number > 1 else None
    else:
        before = history.published(form) if form in history.publications else _earlier_draft(history, after)
    return [changes(before, after, _read_under(history, before))] if before else []


def _read_under(history: History, version: Version) -> dict[str, StoredAdministration]:
    """A form's administrations as a version scored them: when it was signed, and those that came while it stood."""
    store, form, data = history.store, version.form, signed_data(version)
    for _, entry in log.entries(store, history.entry) if version.publication else ():
        if version.publication and entry.at < version.publication.at:
            break
        if entry.action == "run" and entry.snapshot:
            snapshot = store.get(entry.snapshot, Snapshot)
            key = snapshot.steps.get("scoring", {}).get(form)
            same_key = not (key and version.scoring) or StoredScoring(store, key).digest == version.scoring.digest
            if snapshot.forms.get(form) == version.ref and same_key:
                return data | signed_data(replace(version, inputs=history.inputs_of(snapshot.setup)))
    return data


def newest(state: ProgramState, form: str) -> Version:
    """The form's draft or, if its past is unchanged, its publication."""
    if form in state.confirmed_valid or form in state.removed:
        return state.history.published(form)
    if missing := state.waiting.get(form):
        reasons = " ".join(state.holds.get(form, ()))
        raise HeldError(f"Form {form} is waiting for {', '.join(missing)}, so it has no draft to compare. {reasons}")
    draft = state.history.draft(form)
    if not (draft and state.has_current_draft(form) and draft.ref == state.refs[form]):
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
                inputs = history.inputs_of(snapshot.setup)
                version = Version(store, ref, inputs, snapshot.cuts.get(draft.form), "outdated")
                if version.errors.record.facts["digest"] != table:
                    return version
    return None
