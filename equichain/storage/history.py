"""Reading a store: each form's state, its draft and its publications. It needs neither the plan nor the files."""

from dataclasses import replace
from functools import cached_property

from equichain.errors import PlanError, suggest
from equichain.storage import log
from equichain.storage.form_states import REMOVED, form_state, held_forms
from equichain.storage.records import FormRecord, Publication, Register, Snapshot
from equichain.storage.references import Ref
from equichain.storage.store import Store
from equichain.storage.versions import Inputs, Version


class History:
    """The store as its last log entry left it. Later writes do not show."""

    def __init__(self, store: Store) -> None:
        self.store, self.entry = store, log.latest(store)
        self._inputs: dict[Ref, Inputs] = {}

    @cached_property
    def head(self) -> Ref | None:
        """The last entry's name, whose digest covers everything that the store has recorded."""
        return self.store.pointer(log.slot(self.entry.number)) if self.entry else None

    @cached_property
    def register(self) -> Register:
        return self.store.get(self.entry.register, Register) if self.entry and self.entry.register else Register()

    @cached_property
    def publications(self) -> dict[str, Publication]:
        """Each published form's version in force."""
        return {form: self.store.get(refs[-1], Publication) for form, refs in self.register.versions.items()}

    @cached_property
    def snapshot(self) -> Snapshot:
        """What the last run left."""
        if not (self.entry and self.entry.snapshot):
            raise PlanError(f"The store at {self.store.location} has no conversions yet. Use `equichain run` first.")
        return self.store.get(self.entry.snapshot, Snapshot)

    @property
    def inputs(self) -> Inputs:
        """The last run's plan and data."""
        return self.inputs_of(self.snapshot.setup)

    @cached_property
    def forms(self) -> list[str]:
        """The last run's forms, each after those that it rests on, then published forms that it did not have."""
        return list(dict.fromkeys([*self.inputs.plan.order, *self.publications]))

    @cached_property
    def holds(self) -> dict[str, list[str]]:
        """Each form that is held for a person, and why."""
        changed = {
            form: change["reasons"]
            for form, change in self.snapshot.changed.items()
            if change["publication"] == self.register.versions[form][-1]
        }
        drafts = {form: self.store.get(ref, FormRecord) for form, ref in self._drafts.items()}
        return held_forms(changed, drafts)

    def state(self, form: str) -> str:
        """`waiting`, `draft`, `held`, `published` or `removed`."""
        return form_state(form, self.inputs.plan.forms, self.holds, self.publications, self.snapshot.waiting)

    def draft(self, form: str) -> Version | None:
        """The last run's draft. A published form has one only when its past has changed."""
        if form not in self._drafts:
            return None
        cuts, label = self.snapshot.cuts.get(form), "held" if form in self.holds else "draft"
        return Version(self.store, self._drafts[form], self.inputs, cuts, label)

    def versions(self, form: str) -> list[Version]:
        """Every publication of a form, oldest first."""
        return [self.published(form, number + 1) for number in range(len(self.register.versions.get(form, ())))]

    def published(self, form: str, number: int | None = None) -> Version:
        """A publication: the one in force unless a number is given."""
        refs = self.register.versions.get(form)
        if not refs:
            self.require_form(form)
            raise PlanError(f"Form {form} is not published. Review its draft, then use `equichain publish`.")
        if number is not None and not 1 <= number <= len(refs):
            raise PlanError(f"Form {form} has no version {number}. Its latest is version {len(refs)}.")
        publication = self.store.get(refs[-1 if number is None else number - 1], Publication)
        label = "published" if publication.version == len(refs) else "superseded"
        return Version(
            self.store, publication.record, self.inputs_of(publication.setup), publication.cuts, label, publication
        )

    def current(self, form: str) -> Version | None:
        """The publication in force, with the last run's cuts if it stood then, or else the draft."""
        if form not in self.publications:
            return self.draft(form)
        version = self.published(form)
        if self.snapshot.forms.get(form) != version.ref:
            return replace(version, state=REMOVED) if self.state(form) == REMOVED else version
        return Version(
            self.store, version.ref, version.inputs, self.snapshot.cuts.get(form), "published", version.publication
        )

    def superseded_behind(self, version: Version) -> list[str]:
        """The forms, anywhere in a publication's chain, whose tables in force are not those that it rests on."""
        return [
            form
            for form, record in list(version.lineage.items())[1:]
            if self.store.get(self.publications[form].record, FormRecord).trace != record.trace
        ]

    def removal(self, form: str) -> list[str]:
        """What to say of a published form that is no longer in the plan."""
        said = [f"Form {form} was published, but is no longer in the plan, so changes to its past are not checked."]
        if behind := self.superseded_behind(self.published(form)):
            said.append(
                f"It rests on a version of form {behind[0]} that has been superseded, so its scores are not "
                "comparable with those of the forms in force. To renew it, put it back in the plan and supersede it."
            )
        return said

    def require_form(self, form: str) -> None:
        if form not in self.forms:
            raise PlanError(f"The store has no form '{form}'. {suggest(form, self.forms)}")

    def inputs_of(self, setup: Ref) -> Inputs:
        return self._inputs.setdefault(setup, Inputs(self.store, setup))

    @cached_property
    def _drafts(self) -> dict[str, Ref]:
        changed = {form: change["publication"] for form, change in self.snapshot.changed.items()}
        return {
            form: ref
            for form, ref in self.snapshot.forms.items()
            if form not in self.publications or changed.get(form) == self.register.versions[form][-1]
        }
