"""Which publications are still valid for the plan and files as they are now, and so what later forms must use."""

from dataclasses import dataclass, replace
from functools import cached_property

from equichain.pipeline.digests import digest_of
from equichain.pipeline.resolved_inputs import ResolvedInputs, written
from equichain.pipeline.views import was_read_for
from equichain.publishing.basis import LAYOUT, basis_of, describe, differences
from equichain.publishing.publications import Publications, agrees
from equichain.publishing.unfrozen_keys import scoring_changed
from equichain.schemas.links import Link
from equichain.schemas.reported_scale import ReportedScale
from equichain.storage.form_states import rests_on_change
from equichain.storage.records import Basis, FormRecord
from equichain.storage.stored_steps import PENDING, StoredAdministration, StoredLink


@dataclass(frozen=True)
class BasisChange:
    """How a published form's settings and data differ from those it was signed with, as entries and in words."""

    entries: Basis
    reasons: list[str]


class PublicationStatus:
    """Each published form in the plan is either `still_valid` or `changed`, which holds it for a person.

    `now` has the plan and data as they are on disk. `unchecked` lists the published forms that rest on a file which
    has changed, or which new software must read again, and is not ingested yet. They are treated as valid until the
    ingest step shows otherwise.
    """

    def __init__(self, publications: Publications, now: ResolvedInputs) -> None:
        self.publications, self.now = publications, now
        self.still_valid: dict[str, FormRecord] = {}
        self.changed: dict[str, BasisChange] = {}
        self.unchecked: set[str] = set()
        for form in (form for form in now.plan.order if form in publications.records):
            self._compare_with_signed(publications.records[form])
        self._data = {name: self._data_in_use(name, data) for name, data in now.data.items()}
        self.lacking_columns = [name for name, data in self._data.items() if data is None]
        """Administrations whose stored data were kept, but lack a column that a new link needs. Their files serve."""

    @cached_property
    def published_links(self) -> dict[str, StoredLink]:
        """The links of the forms that are still valid. Those of an unchecked form are pending."""
        return {
            link.label: StoredLink(self.publications.store, None if form in self.unchecked else record.fits[link.label])
            for form, record in self.still_valid.items()
            for link in self.now.plan.links_of[form]
        }

    @cached_property
    def in_use(self) -> ResolvedInputs:
        """What drafts are computed from: published links as they were signed, and data that a person chose to keep."""
        plan, links = self.now.plan, [self._link_in_use(link) for link in self.now.plan.links]
        if any(ours is not given for ours, given in zip(links, plan.links, strict=True)):
            plan = plan.with_links(links)
        data = {name: each or self.now.data[name] for name, each in self._data.items()}
        frozen = {label: step.basis for label, step in self.published_links.items()}
        return replace(self.now, plan=plan, data=data, link_digests=frozen)

    @property
    def scale_unread(self) -> bool:
        """Whether the reported scale is in a file that a run has yet to read."""
        return digest_of(self.now.scale(self.now.plan.base)) is PENDING

    def planned_basis(self, form: str) -> Basis:
        """The settings and data that the plan and files now give a form, with the priors that publishing fixed."""
        return basis_of(self.now, form, self.publications.frozen_priors(self.now.plan, form))

    def scale_for_cuts(self, form: str) -> ReportedScale | None:
        """The scale whose cuts fit the table in use for a form: a valid publication's, or else a draft's."""
        return self.published_scale(form) if form in self.still_valid else self.now.plan.scale_of(form)

    def published_scale(self, form: str) -> ReportedScale | None:
        """The scale whose cuts fit a form's published table: the plan's, unless that has moved to another scale."""
        publications, change = self.publications, self.changed.get(form)
        moved = "scale" in publications.kept.get(form, {}) | (change.entries if change else {})
        if moved and publications.records[form].basis.get("scale") != self.now.scale(form):
            return publications.history.published(form).inputs.plan.scale_of(form)
        return self.now.plan.scale_of(form)

    def _compare_with_signed(self, record: FormRecord) -> None:
        """Put a published form in `still_valid`, or in `changed` with the reasons that `status` prints for its hold."""
        form, publications = record.form, self.publications
        entries = differences(self.planned_basis(form), record.basis, record.set_aside, publications.kept.get(form, {}))
        if pending := digest_of(entries) is PENDING:
            # Until its files are read, only what the plan alone says can be judged.
            entries = {
                name: now
                for name, now in entries.items()
                if name in (LAYOUT, "scale") and digest_of(now) is not PENDING
            }
        reasons = [describe(name, record.basis.get(name), now) for name, now in entries.items()]
        if key := self._unfrozen_key_change(record):
            entries["scoring"] = key
            reasons.append(describe("scoring", "unfrozen", key))
        for reference in record.rests_on:
            if reference in self.changed:
                reasons.append(rests_on_change(reference))
            elif reference in publications.superseded_references(form):
                reasons.append(f"It rests on a version of form {reference} that has been superseded.")
        if reasons:
            self.changed[form] = BasisChange(entries, reasons)
            return
        self.still_valid[form] = record
        if pending or not self.unchecked.isdisjoint(record.rests_on):
            self.unchecked.add(form)

    def _unfrozen_key_change(self, record: FormRecord) -> str | None:
        """The digest of the form's key, if the publication froze none, and was signed with another than this."""
        key, kept = self.now.scoring.get(record.form), self.publications.kept.get(record.form, {})
        if "scoring" in record.basis or not key or key.pending or kept.get("scoring") == key.digest:
            return None
        version = self.publications.history.published(record.form)
        return key.digest if scoring_changed(version, self.now.plan, self.now.data) else None

    def _data_in_use(self, name: str, now: StoredAdministration) -> StoredAdministration | None:
        """The file's data, or the stored data where a person has chosen to keep those. None if those will not do."""
        plan = self.now.plan
        readers = [record for record in self.publications.forms_using[name] if record.form in self.still_valid]
        if now.pending or agrees(now, readers):
            return now
        if not self.unchecked.isdisjoint(record.form for record in readers):
            return StoredAdministration(now.store, None)
        open_links = [link for link in plan.links_using[name] if plan.new_form(link) not in self.still_valid]
        kept = (data for data in self.publications.readings(name) if agrees(data, readers))
        return next((data for data in kept if all(was_read_for(data, plan, link) for link in open_links)), None)

    def _link_in_use(self, link: Link) -> Link:
        """A valid publication's link as it was signed. Any published link keeps the priors that it had then."""
        form = self.now.plan.new_form(link)
        if form in self.unchecked or not (record := self.publications.records.get(form)):
            return link
        frozen = record.priors if form in self.still_valid else self.publications.frozen_priors(self.now.plan, form)
        if form in self.still_valid and record.links[link.label] != written(link):
            link = Link.model_validate(record.links[link.label])
        if link.label not in frozen or link.shrink in (None, "synthetic"):
            return link
        names, offered = set(record.priors[link.label]), self.now.priors(link)
        if names == offered.keys():
            return link
        return link.model_copy(update={"priors": tuple(name for name in offered if name in names)})
