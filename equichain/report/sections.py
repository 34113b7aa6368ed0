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
    found = []
    for number, form in reversed([*enumerate(dict.fromkeys([*_dropped(program), *program.references]), 1)]):
        if form not in program.forms:
            continue
        view, draft, holds = program.forms[form], history.draft(form), history.holds.get(form, [])
        current, signed = view.result, history.register.versions.get(form, [])
        assert isinstance(current, Version)
        shown = [
            (current, view),
            *([(draft, stored_form(draft, own_data(history, draft)))] if draft and signed else []),
        ]
        for extra, (version, own) in enumerate(shown):
            stale = form in outdated and not version.publication
            earlier = [history.store.get(ref, Publication) for ref in (signed if extra else signed[:-1])]
            data = own_data(history, version) | version.data
            version = replace(version, state="outdated") if stale else version
            version = replace(version, state=REMOVED) if form in removed and version.publication else version
            anchor, removal = (
                f"form-{number}{'-draft' * extra}",
                history.removal(form) if version.state == REMOVED else [],
            )
            found.append(Section(anchor, version, own, data, holds, earlier, bool(extra), removal))
    return found


def _dropped(program: ProgramView) -> list[str]:
    return [form for form in program.forms if form not in program.references]
