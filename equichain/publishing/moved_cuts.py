"""Forms whose tables stay, but whose raw cuts would move because the form on which a cut is stated would change."""

from collections.abc import Collection

from equichain.publishing.changes import Changes, CutChange, at_cut
from equichain.publishing.item_changes import ItemChanges
from equichain.publishing.program_state import ProgramState
from equichain.schemas.cuts import Table, cut_scores
from equichain.schemas.examinee_data import scored_frequencies
from equichain.storage.versions import Version


def moved_cuts(state: ProgramState, forms: Collection[str], drafts: Collection[Version]) -> list[Changes]:
    """What publishing `drafts`, which replace published tables, would do to the pass decisions of other `forms`."""
    plan, history, found = state.plan, state.history, []
    replaced = {draft.form: draft.conversion.columns for draft in drafts}

    def in_force(form: str) -> Table | None:
        version = history.current(form)
        return version.conversion.columns if version else None

    for form in forms:
        version, scale = history.current(form), plan.scale_of(form)
        if not (version and scale and version.reporting) or state.status.scale_for_cuts(form) != scale:
            continue
        outcomes, reasons = [], []
        for name in (name for name in plan.administrations_of[form] if name in history.inputs.data):
            date, data = plan.administrations[name].date, history.inputs.data[name]
            before = cut_scores(plan, scale, date, in_force)
            after = cut_scores(plan, scale, date, lambda each: replaced.get(each) or in_force(each))
            for cut in (cut for cut in before if before[cut] != after[cut]):
                (was, passed), (now, passing) = at_cut(version, data, before[cut]), at_cut(version, data, after[cut])
                if was != now:
                    assert passed is not None and passing is not None
                    stated = plan.form_of_cut(scale.in_force(date)[cut], scale)
                    reasons.append(
                        f"Its table stays. Cut {cut} is a raw score on form {stated}, so superseding that form would "
                        f"move the cut from {before[cut]:g} to {after[cut]:g}."
                    )
                    gained, lost = max(passing - passed, 0), max(passed - passing, 0)
                    examinees = int(scored_frequencies(data.summary).sum())
                    outcomes.append(CutChange(name, cut, was, now, examinees, gained, lost, passed, passing, True))
        if outcomes:
            names, inputs = ("the cuts in force", "the moved cuts"), list(dict.fromkeys(reasons))
            found.append(Changes(form, *names, inputs, [], 0.0, [], outcomes, ItemChanges([], [], []), []))
    return found
