"""Each form's conversion during a run: its publication if that is still valid, or else a draft made of its steps."""

from collections.abc import Mapping
from functools import cached_property

from equichain.pipeline.digests import digest_of
from equichain.pipeline.resolved_inputs import link_settings, written
from equichain.pipeline.stored_program import StoredProgram
from equichain.pipeline.views import was_read_for
from equichain.program.needs import own_links, waiting
from equichain.publishing.basis import basis_of, differences
from equichain.publishing.publication_status import PublicationStatus
from equichain.storage.records import FormRecord
from equichain.storage.references import Ref
from equichain.storage.store import ref_of
from equichain.storage.stored_steps import PENDING, StoredChain, StoredChecks, StoredErrors, StoredStep


class Conversions:
    """Starts with the publications that are still valid. The run calls `add_draft` for each form in `to_draft`."""

    def __init__(self, status: PublicationStatus) -> None:
        self._status, valid, publications = status, status.still_valid, status.publications
        plan, data, store = status.in_use.plan, status.in_use.data, publications.store
        self.waiting = waiting(plan, lambda name, link: name in data and was_read_for(data[name], plan, link), valid)
        self.to_draft = [form for form in plan.order if form not in valid and form not in self.waiting]
        self.records = dict(valid)
        """Each form's record. In a dry run, a draft that needs a new step has none."""
        self.refs = {form: publications.history.publications[form].record for form in valid}
        self.errors = {form: StoredErrors(store, record.steps["errors"]) for form, record in valid.items()}
        self.stored = StoredProgram(
            plan, data, status.in_use.tables, publications.readings, dict(status.published_links)
        )
        for form, record in valid.items():
            self.stored.chains[form] = StoredChain(store, None if form in status.unchecked else record.steps["chain"])

    def tables_for_cuts(self, form: str) -> Mapping[str, StoredErrors]:
        """A valid publication's raw cuts are read from published tables, as in scoring, and not from held drafts."""
        return self._in_force if form in self._status.still_valid else self.errors

    @cached_property
    def _in_force(self) -> dict[str, StoredErrors]:
        publications = self._status.publications
        signed = {form: publications.records[form].steps["errors"] for form in self._status.changed}
        return self.errors | {form: StoredErrors(publications.store, ref) for form, ref in signed.items()}

    def add_draft(self, form: str, checks: StoredChecks, errors: StoredErrors) -> None:
        """Put a form's steps together as the record that publishing would freeze."""
        now, used, chain = self._status.now, self._status.in_use, self.stored.chains[form]
        links, references = used.plan.links_of[form], used.plan.references[form]
        self.errors[form] = errors
        steps: dict[str, StoredStep] = {"chain": chain, "errors": errors, "checks": checks}
        steps |= {"scoring": used.scoring[form]} if form in used.scoring else {}
        in_a_file = ((scale := used.plan.scale_of(form)) and scale.file) or used.plan.forms[form].has_own_table
        steps |= {"tables": used.tables} if used.tables and (in_a_file or any(map(used.collateral, links))) else {}
        if any(step.pending for step in steps.values()) or not self.refs.keys() >= set(references):
            return
        as_written = {link.label: now.plan.link[link.label] for link in links}
        basis = basis_of(used, form, {})
        basis |= {f"link:{label}": link_settings(now.plan, link) for label, link in as_written.items()}
        planned = self._status.planned_basis(form)
        self.records[form] = FormRecord(
            form=form,
            links={label: written(link) for label, link in as_written.items()},
            priors={link.label: list(used.priors(link)) for link in links if link.shrink not in (None, "synthetic")},
            basis=basis,
            set_aside=differences(planned, basis) if digest_of(planned) is not PENDING else {},
            trace=chain.trace,
            rests_on={name: self.records[name].trace for name in references},
            references={name: self.refs[name] for name in references},
            data=refs_of({name: used.data[name] for link in links for name in link.administrations}),
            fits=refs_of({link.label: self.stored.links[link.label] for link in own_links(used.plan, form)}),
            steps=refs_of(steps),
            holds=checks.holds,
        )
        self.refs[form] = ref_of(self.records[form])


def refs_of(steps: Mapping[str, StoredStep]) -> dict[str, Ref]:
    """The reference to each step's stored record, leaving out the steps that a dry run has not done."""
    return {name: step.ref for name, step in steps.items() if not step.pending}
