"""The conversions that a report shows, a section for each."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from equichain.report.form_views import FormView, ProgramView, own_data, stored_form
from equichain.storage.form_states import REMOVED
from equichain.storage.history import History
from equichain.storage.records import Publication
from equichain.storage.stored_steps import StoredAdministration
from equichain.storage.versions import Version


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
    replacement: bool = False
    removal: Sequence[str] = ()
    """What to say of a published form that is no longer in the plan."""
    latest: StoredAdministration | None = None
    """The form's latest administration."""
    latest_held: bool = False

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
    def file_name(self) -> str:
        label = f"version-{self.version.number}" if self.version.publication else "draft"
        name = re.sub(r"[^\w-]+", "_", self.version.form)[:60]
        return f"form-{name}-{label}.csv"


def sections(
    history: History, program: ProgramView, outdated: Collection[str], removed: Collection[str] = ()
) -> list[Section]:
    """The newest form first. Published forms that have left the plan come last.

    `outdated` and `removed` have the forms that the plan and files have made so since the last run.
    """
    found, dropped = [], [form for form in program.forms if form not in program.references]
    for number, form in reversed([*enumerate([*dropped, *program.references], 1)]):
        if not (view := program.forms.get(form)):
            continue
        holds = history.holds.get(form, [])
        signed = [history.store.get(ref, Publication) for ref in history.register.versions.get(form, [])]
        shown = [(f"form-{number}", view, signed[:-1])]
        if signed and (draft := history.draft(form)):
            shown.append((f"form-{number}-draft", stored_form(draft, own_data(history, draft)), signed))
        for anchor, own, earlier in shown:
            version = own.result
            assert isinstance(version, Version)
            given = own_data(history, version)
            data, latest = given | version.data, next(reversed(given), "")
            if form in (removed if version.publication else outdated):
                version = replace(version, state=REMOVED if version.publication else "outdated")
            removal = history.removal(form) if version.state == REMOVED else []
            section = Section(anchor, version, own, data, holds, earlier, own is not view, removal)
            found.append(replace(section, latest=given.get(latest), latest_held=latest in history.snapshot.held))
    return found
