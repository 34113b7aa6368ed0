"""The conversions that a report shows, a section for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from equichain.program.needs import LATEST
from equichain.publishing.basis import describe
from equichain.publishing.keeping import Kept, decisions_to_keep
from equichain.report.consequences import ChangedCut, changed_cuts, pending_changes
from equichain.report.form_views import FormView, ProgramView, last_post_equatings, own_data, stored_form
from equichain.report.offers import Choices, choices
from equichain.report.plan_check import PlanCheck
from equichain.storage.form_states import REMOVED
from equichain.storage.history import History
from equichain.storage.records import Publication
from equichain.storage.stored_steps import StoredAdministration, StoredPostEquating
from equichain.storage.versions import Version

if TYPE_CHECKING:
    from equichain.publishing.changes import Changes


@dataclass(frozen=True, eq=False)
class Section:
    """A form's conversion in force or, if `replacement`, the draft that would supersede it."""

    anchor: str
    version: Version
    view: FormView
    data: dict[str, StoredAdministration]
    """The administrations that its links read, and the form's own."""
    holds: list[str]
    earlier: list[Publication]
    replacement: bool
    removal: Sequence[str]
    """What to say of a published form that is no longer in the plan."""
    latest: StoredAdministration | None
    """The form's latest administration."""
    latest_held: bool
    choices: Choices
    change: "Changes | None"
    """What superseding would do: to this form or, if it is not held, through a cut that is stated on another."""
    changed_cuts: Sequence[ChangedCut]
    kept: Sequence[Kept]
    against_bank: Mapping[str, StoredPostEquating]
    """The check of each of a pre-equated form's administrations, oldest first."""

    @property
    def form(self) -> str:
        return self.version.form

    @property
    def state(self) -> str:
        """As `equichain status` gives it."""
        return "held" if self.holds and self.version.state == "published" else self.version.state

    @property
    def status(self) -> str:
        if self.removal:
            return f"Version {self.version.number}, removed from the plan"
        if self.version.publication:
            return f"Published, version {self.version.number}"
        return (
            "Draft, not signed" if self.version.state == "draft" else f"{self.version.state.title()} draft, not signed"
        )

    @property
    def cautions(self) -> list[str]:
        """What must be said wherever `status` is."""
        signed, blockers = self.version.publication, self.choices.blocked_by
        said = ["Held: its past has changed"] if signed and self.holds else []
        said += ["Rests on a held form"] if blockers and self.version.state == "draft" else []
        return said + ["Cut changed since signing"] * bool(self.changed_cuts)

    @property
    def set_aside(self) -> list[str]:
        """The changes that this conversion leaves out, because a person kept an earlier form's data."""
        record = self.version.record
        return [describe(name, record.basis.get(name), now) for name, now in record.set_aside.items()]

    @property
    def file_name(self) -> str:
        label = f"version-{self.version.number}" if self.version.publication else "draft"
        name = re.sub(r"[^\w-]+", "_", self.version.form)[:60]
        return f"form-{name}-{label}.csv"


def sections(history: History, program: ProgramView, check: PlanCheck) -> list[Section]:
    """The newest form first. Published forms that have left the plan come last.

    Holds are those that the plan and files now call for or, if they could not be checked, the last run's.
    """
    found, dropped = [], [form for form in program.forms if form not in program.references]
    state, kept = check.state, decisions_to_keep(history)
    holds, changes = (state or history).holds, pending_changes(state)
    for number, form in reversed([*enumerate([*dropped, *program.references], 1)]):
        if not (view := program.forms.get(form)):
            continue
        signed = [history.store.get(ref, Publication) for ref in history.register.versions.get(form, [])]
        shown, offered = [(f"form-{number}", view, signed[:-1])], choices(check, form)
        if signed and form in holds and (draft := history.draft(form)):
            shown.append((f"form-{number}-draft", stored_form(draft, own_data(history, draft)), signed))
        for anchor, own, earlier in shown:
            assert isinstance(own.result, Version)
            version, given = _as_it_stands(own.result, check), own_data(history, own.result)
            latest = next(reversed(given), "")
            section = Section(
                anchor,
                version,
                own,
                data=given | own.result.data,
                holds=holds.get(form, []),
                earlier=earlier,
                replacement=own is not view,
                removal=history.removal(form) if version.state == REMOVED else [],
                latest=given.get(latest),
                latest_held=latest in history.snapshot.held,
                choices=offered,
                change=changes.get(form),
                changed_cuts=changed_cuts(history, version),
                kept=kept.get(form, []),
                against_bank=_against_bank(history, check, form) if own is view else {},
            )
            found.append(section)
    return found


def forms_to_draw(shown: Sequence[Section]) -> set[str]:
    """The forms whose sections have figures: the latest, and any earlier one that is held."""
    forms = list(dict.fromkeys(each.form for each in shown))
    return {*forms[:LATEST], *(each.form for each in shown if each.holds)}


def _against_bank(history: History, check: PlanCheck, form: str) -> dict[str, StoredPostEquating]:
    """The checks that are up to date or, if the plan and files could not be read, the last run's."""
    if state := check.state:
        steps, names = state.held_administrations.against_bank, state.plan.administrations_of.get(form, ())
        return {name: steps[name] for name in names if name in steps and not steps[name].pending}
    return last_post_equatings(history, form)


def _as_it_stands(version: Version, check: PlanCheck) -> Version:
    """The version, in the state that the plan and files have given it since the last run."""
    if not ((state := check.state) and check.behind):
        return version
    if version.publication:
        now = REMOVED if version.form in state.removed else "published"
    elif state.refs.get(version.form) != version.ref:
        now = "outdated"
    else:
        now = "held" if version.form in state.holds else "draft"
    return version if now == version.state else replace(version, state=now)
