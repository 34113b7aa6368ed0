"""Which published forms still stand, and so which links and data later forms must use."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from equichain.pipeline.digests import UNKNOWN, fingerprint
from equichain.pipeline.ingest import form_taken, serves, view
from equichain.pipeline.steps import Done, done_at, fact
from equichain.publishing.basis import LAYOUT, Ground, describe, differences, written
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.schemas.reported_scale import ReportedScale
from equichain.storage.history import History, rests_on_change
from equichain.storage.records import Basis, FormRecord, Setup, Snapshot
from equichain.storage.references import Ref
from equichain.storage.store import Damage


@dataclass(frozen=True)
class Change:
    """How a published form's past has changed: the entries of its basis that differ, and all that in words."""

    entries: Basis
    reasons: list[str]


class Published:
    """The publications in force, and the data that they were computed from."""

    def __init__(self, history: History, last: Snapshot | None) -> None:
        self.history, self.store, self.last = history, history.store, last
        self.records = {form: self.store.get(each.record, FormRecord) for form, each in history.publications.items()}
        self.readers: dict[str, list[FormRecord]] = defaultdict(list)
        """For each administration, the published forms whose own links read it, the latest first."""
        for form in sorted(self.records, key=lambda form: history.publications[form].at)[::-1]:
            for name in self.records[form].data:
                self.readers[name].append(self.records[form])

    def stored(self, name: str) -> list[Done]:
        """The readings of an administration that publications rest on, the fullest first."""
        found = []
        with suppress(Damage):
            found += [done_at(self.store, self.last.agreed[name])] if self.last and name in self.last.agreed else []
        return found + [done_at(self.store, record.data[name]) for record in self.readers[name]]

    def stand_in(self, plan: Plan, name: str) -> Done | None:
        """What takes the place of a file that has gone since something was published from it."""
        if not (self.readers[name] or plan.administrations[name].form in self.records or name in self._behind_priors):
            return None
        found = self.stored(name)
        if not found and name in self._behind_priors:
            found = [done_at(self.store, self._behind_priors[name])]
        with suppress(Damage):
            if self.last and name in self.last.files:
                found.insert(0, done_at(self.store, self.last.files[name]))
        return next((data for data in found if fact(data, "form") == form_taken(plan, name)), None)

    @cached_property
    def _behind_priors(self) -> dict[str, Ref]:
        """The administrations of the links from which publications learned, as the latest of those read them."""
        found: dict[str, Ref] = {}
        for signed in sorted(self.history.publications.values(), key=lambda each: each.at):
            record = self.records[signed.form]
            for label in record.fits.keys() - record.links.keys():
                data = self.store.get(signed.setup, Setup).data
                inputs = done_at(self.store, record.fits[label]).record.inputs
                found |= {name: data.get(name, ref) for name, ref in inputs.items()}
        return found

    def agree(self, data: Done, records: list[FormRecord]) -> bool:
        """Whether data hold the values that those forms' links saw."""
        views = (item for record in records for item in record.basis[f"data:{data.record.subject}"].items())
        return all(view(self.store, data, json.loads(columns)) == digest for columns, digest in views)

    def frozen_priors(self, plan: Plan, form: str) -> dict[str, set[str]]:
        """Each published link's priors, unless the plan now names others."""
        if not (record := self.records.get(form)):
            return {}
        return {
            link.label: set(record.priors[link.label])
            for link in plan.links_of[form]
            if link.label in record.priors and record.links[link.label].get("priors") == written(link).get("priors")
        }


class Past:
    """The publications, judged against the plan and files as they are now.

    A form is `unsure` while a file that it rests on has yet to be read. Until then it counts as standing.
    """

    def __init__(self, published: Published, now: Ground) -> None:
        self.published, self.now = published, now
        self.standing: dict[str, FormRecord] = {}
        self.changed: dict[str, Change] = {}
        self.unsure: set[str] = set()
        self.outgrown: set[str] = set()
        """Administrations whose stored data were kept, but lack a column that a new link needs."""
        for form in now.plan.order:
            if form in published.records:
                self._judge(published.records[form])
        self.data = {name: self._in_use(name, data) for name, data in now.data.items()}

    @cached_property
    def plan(self) -> Plan:
        """The plan with published links as they were published, and with their priors frozen."""
        plan = self.now.plan
        links = [self._link(link) for link in plan.links]
        return (
            plan
            if all(ours is given for ours, given in zip(links, plan.links, strict=True))
            else plan.with_links(links)
        )

    def scale_of(self, form: str) -> ReportedScale | None:
        """The scale whose cuts fit a form's published table: its own, if the plan has moved to another."""
        history, change = self.published.history, self.changed.get(form)
        was = self.published.records[form].basis.get("scale")
        if (
            "scale" in history.register.kept.get(form, {}) | (change.entries if change else {})
            and was != self.now.tables.scale()
        ):
            return history.published(form).inputs.plan.scale
        return self.now.plan.scale

    def _judge(self, record: FormRecord) -> None:
        form, plan, published = record.form, self.now.plan, self.published
        basis = self.now.basis(form, published.frozen_priors(plan, form))
        known, kept = fingerprint(basis) is not UNKNOWN, published.history.register.kept.get(form, {})
        entries = differences(basis, record.basis, record.set_aside, kept)
        if not known:
            entries = {
                name: now
                for name, now in entries.items()
                if name in (LAYOUT, "scale") and fingerprint(now) is not UNKNOWN
            }
        reasons = [describe(name, record.basis.get(name), now) for name, now in entries.items()]
        for reference, trace in record.rests_on.items():
            if reference in self.changed:
                reasons.append(rests_on_change(reference))
            elif published.records[reference].trace != trace:
                reasons.append(f"It rests on a version of form {reference} that has been superseded.")
        if reasons:
            self.changed[form] = Change(entries, reasons)
            return
        self.standing[form] = record
        if not known or not self.unsure.isdisjoint(record.rests_on):
            self.unsure.add(form)

    def _in_use(self, name: str, now: Done | None) -> Done | None:
        """The file's data, or the stored data where a person has chosen to keep those."""
        plan, published = self.now.plan, self.published
        readers = [record for record in published.readers[name] if record.form in self.standing]
        if now is None or published.agree(now, readers):
            return now
        if not self.unsure.isdisjoint(record.form for record in readers):
            return None
        open_links = [link for link in plan.links_using[name] if plan.new_form(link) not in self.standing]
        for data in published.stored(name):
            if published.agree(data, readers) and all(serves(plan, data, link) for link in open_links):
                return data
        self.outgrown.add(name)
        return now

    def _link(self, link: Link) -> Link:
        plan = self.now.plan
        form = plan.new_form(link)
        if form in self.unsure or form not in self.published.records:
            return link
        frozen: Mapping[str, object] = self.published.frozen_priors(plan, form)
        if record := self.standing.get(form):
            frozen = record.priors
            if record.links[link.label] != written(link):
                link = Link.model_validate(record.links[link.label])
        if link.label not in frozen or link.shrink in (None, "synthetic"):
            return link
        names, offered = set(self.published.records[form].priors[link.label]), self.now.priors(link)
        if names == offered.keys():
            return link
        return link.model_copy(update={"priors": tuple(name for name in offered if name in names)})
