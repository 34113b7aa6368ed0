"""The publications in force, and the stored data that they were computed from."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from equichain.errors import PlanError
from equichain.pipeline.resolved_inputs import written
from equichain.pipeline.views import view
from equichain.schemas.plan import Plan
from equichain.storage.history import History
from equichain.storage.records import FormRecord, Snapshot
from equichain.storage.references import Ref
from equichain.storage.store import Damage
from equichain.storage.stored_steps import StoredAdministration


class Publications:
    """Looks up what is published, for one run. A "reading" of an administration is one stored ingest of its files."""

    def __init__(self, history: History) -> None:
        self.history, self.store = history, history.store
        self.records = {form: self.store.get(each.record, FormRecord) for form, each in history.publications.items()}
        """The record of each published form's version in force."""
        self.kept = history.register.kept
        """For each form, the changes that a person has set aside with `equichain keep`."""
        self.forms_using: dict[str, list[FormRecord]] = defaultdict(list)
        """For each administration, the published forms whose own links read it, the latest first."""
        for form in sorted(self.records, key=lambda form: history.publications[form].at)[::-1]:
            for name in self.records[form].data:
                self.forms_using[name].append(self.records[form])
        self.last_run: Snapshot | None = None
        """None if there has been no run, or if its record is damaged, which the next run mends."""
        with suppress(Damage, PlanError):
            self.last_run = history.snapshot

    def readings(self, name: str) -> list[StoredAdministration]:
        """The stored readings of an administration that agree with the publications, the latest first."""
        latest = self.if_whole(self.last_run.agreed.get(name) if self.last_run else None)
        return latest + [StoredAdministration(self.store, record.data[name]) for record in self.forms_using[name]]

    def if_whole(self, ref: Ref | None) -> list[StoredAdministration]:
        """The reading at `ref`, as a list of one. It is empty if there is none, or its record is damaged."""
        return [StoredAdministration(self.store, ref)] if ref and self.store.sound(ref) else []

    def superseded_references(self, form: str) -> list[str]:
        """The reference forms of a published form whose tables in force are not those that it was signed with."""
        return [name for name, trace in self.records[form].rests_on.items() if self.records[name].trace != trace]

    def frozen_priors(self, plan: Plan, form: str) -> dict[str, set[str]]:
        """The priors with which each of a form's links was published, unless the plan now names others."""
        if not (record := self.records.get(form)):
            return {}
        return {
            link.label: set(record.priors[link.label])
            for link in plan.links_of[form]
            if link.label in record.priors and record.links[link.label].get("priors") == written(link).get("priors")
        }


def agrees(data: StoredAdministration, records: Iterable[FormRecord]) -> bool:
    """Whether an administration's data have the very scores from which these forms' links were computed."""
    views = (item for record in records for item in record.basis[f"data:{data.name}"].items())
    return all(view(data, json.loads(columns)) == digest for columns, digest in views)
