"""Each form's steps, in order, and their keys. A form's keys cover only what its own chain reads."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from equichain.pipeline import work
from equichain.pipeline.digests import UNKNOWN, fingerprint
from equichain.pipeline.ingest import serves, view
from equichain.pipeline.steps import DATA, OPTION, UPSTREAM, Cache, Done, Step, done_at, fact
from equichain.pipeline.stored_program import Workbench
from equichain.program.checks.scope import checked_administrations, checked_settings
from equichain.program.needs import own_links
from equichain.publishing.basis import Ground, differences, fit_settings, link_layout, link_settings, written
from equichain.publishing.publication_status import Past
from equichain.schemas.links import Link
from equichain.storage.records import FormRecord
from equichain.storage.references import Ref
from equichain.storage.store import ref_of


class Forms:
    """Takes the forms in the plan's order. `records` has each whose steps are all done, or that stands published."""

    def __init__(self, past: Past, cache: Cache) -> None:
        self.past, self.cache, self.store, self.plan = past, cache, cache.store, past.plan
        self.records: dict[str, FormRecord] = {}
        self.refs: dict[str, Ref] = {}
        self.cuts: dict[str, Ref] = {}
        self.waiting: dict[str, list[str]] = {}
        self._fits: dict[str, Done | None] = {}
        self._chains: dict[str, Done | None] = {}
        self._bits = {link.label: 1 << position for position, link in enumerate(self.plan.links)}
        self._reach: dict[str, int] = {}
        """The links that each form rests on or learns from, as bits."""
        self._joint: dict[str, Any] = {}
        """A digest of the samples behind each form as they are now, which a publication's trace does not follow."""
        data, self.tables = {name: done for name, done in past.data.items() if done}, past.now.tables
        tables = self.tables.done.ref if self.tables.done else None
        self.bench = Workbench(self.store, self.plan, data, tables, past.published.stored)
        self.used = Ground(self.store, self.plan, past.data, self.tables, dict(self._take_published_links()))

    def add(self, form: str) -> None:
        links = own_links(self.plan, form)
        self._reach[form] = sum(self._bits[link.label] for link in links)
        for reference in self.plan.references[form]:
            self._reach[form] |= self._reach[reference]
        behind = [self._joint[reference] for reference in self.plan.references[form][:1]]
        self._joint[form] = fingerprint([behind, self._joint_views(form)])
        if form in self.past.standing:
            self._decide(form, self._stand(self.past.standing[form]))
        elif missing := self._missing(form, links):
            self.waiting[form] = missing
        else:
            self._decide(form, self._draft(form, links))

    def _take_published_links(self) -> Iterator[tuple[str, Any]]:
        for form, record in self.past.standing.items():
            for link in self.plan.links_of[form]:
                if form in self.past.unsure:
                    self._fits[link.label] = None
                    yield link.label, UNKNOWN
                else:
                    self._fits[link.label] = done = done_at(self.store, record.fits[link.label])
                    self.bench.use_fit(link.label, done.ref)
                    yield link.label, fact(done, "basis")

    def _stand(self, record: FormRecord) -> Done:
        form = record.form
        self.records[form], self.refs[form] = record, self.past.published.history.publications[form].record
        self._chains[form] = None if form in self.past.unsure else done_at(self.store, record.steps["chain"])
        self.bench.use_estimate(form, record.steps["chain"])
        return done_at(self.store, record.steps["errors"])

    def _missing(self, form: str, links: list[Link]) -> list[str]:
        inherited = [name for reference in self.plan.references[form] for name in self.waiting.get(reference, ())]
        own = [
            name
            for link in links
            if link.label not in self._fits
            for name in link.administrations
            if name not in self.past.data or not serves(self.plan, self.past.data[name], link)
        ]
        return list(dict.fromkeys(inherited + own))

    def _draft(self, form: str, links: list[Link]) -> Done | None:
        fits = {link.label: self._fit(link) for link in links}
        self._chains[form] = chain = self.cache.get(self._chain_step(form, fits))
        if chain:
            self.bench.use_estimate(form, chain.ref)
        # Checks come first because converting a form frees errors that they use.
        checks = self.cache.get(self._checks_step(form, chain))
        ingredients = {OPTION: self.tables.scale(), UPSTREAM: fact(chain, "trace")}
        errors = self.cache.get(
            Step("errors", form, ingredients, partial(work.errors, self.bench, form), {form: chain})
        )
        if chain and errors and checks and all(name in self.refs for name in self.plan.references[form]):
            self.records[form] = self._record(form, fits, {"chain": chain, "errors": errors, "checks": checks})
            self.refs[form] = ref_of(self.records[form])
        return errors

    def _fit(self, link: Link) -> Done | None:
        if link.label not in self._fits:
            views, data = self.used.views(link), {name: self.past.data[name] for name in link.administrations}
            options = [fit_settings(self.plan, link), link.columns(), self._ignored_anchors(link)]
            fit = partial(work.link, self.bench, link, views, self.used.link_digest(link))
            step = Step("link", link.label, {DATA: views, OPTION: options}, fit, data)
            self._fits[link.label] = done = self.cache.get(step)
            if done:
                self.bench.use_fit(link.label, done.ref)
        return self._fits[link.label]

    def _ignored_anchors(self, link: Link) -> list[str]:
        """Anchors that a link with no stated design would ignore. Fitting refuses any."""
        data = [self.past.data[name] for name in link.administrations]
        if link.anchor or link.design or not all(data):
            return []
        return sorted(set.intersection(*(set(fact(each, "anchors")) for each in data)))

    def _chain_step(self, form: str, fits: Mapping[str, Done | None]) -> Step:
        plan, given, own = self.plan, self.plan.forms[form], self.plan.links_of[form]
        references = {name: self._chains[name] for name in plan.references[form]}
        collateral = [[name, each["digest"]] for link in own for name, each in self.tables.collateral(link).items()]
        settings = [
            [link.label, link_layout(plan, link), link_settings(plan, link), self._priors(link)] for link in own
        ]
        ingredients = {
            DATA: [self._joint[form], self.tables.given(form), collateral],
            OPTION: [form == plan.base, given.min, given.max, given.step, given.average, settings],
            UPSTREAM: [
                {label: fact(done, "digest") for label, done in fits.items()},
                {name: fact(done, "trace") for name, done in references.items()},
            ],
        }
        inputs = {f"link {label}": done for label, done in fits.items()}
        inputs |= {f"form {name}": done for name, done in references.items()}
        return Step("chain", form, ingredients, partial(work.chain, self.bench, form, ingredients), inputs)

    def _priors(self, link: Link) -> list[str]:
        return [other.label for other in self.plan.prior_links(link)]

    def _joint_views(self, form: str) -> dict[str, Any]:
        """Links that share a sample have errors that depend on its joint patterns over all of their columns.

        The first reference form's digest covers every sample that this form adds no link to.
        """
        plan, reach = self.plan, self._reach[form]
        added = reach & ~self._reach[plan.references[form][0]] if plan.references[form] else 0
        names: set[str] = set()
        while added:
            names.update(plan.links[added.bit_length() - 1].administrations)
            added ^= 1 << (added.bit_length() - 1)
        views = {}
        for name in names & self.past.data.keys():
            columns = {
                column for link in plan.links_using[name] if reach & self._bits[link.label] for column in link.columns()
            }
            data = self.past.data[name]
            views[name] = view(self.store, data, sorted(columns & set(fact(data, "columns")) if data else columns))
        return views

    def _checks_step(self, form: str, chain: Done | None) -> Step:
        plan, links = self.plan, self.plan.links_of[form]
        data = {name: self.past.data[name] for name in checked_administrations(plan, form) if name in self.past.data}
        outgrown = sorted(self.past.outgrown.intersection(name for link in links for name in link.administrations))
        occasions = [
            [name, plan.administrations[name].form, plan.administrations[name].date.isoformat()] for name in data
        ]
        settings = [plan.checks.model_dump(mode="json"), self.tables.scale(), checked_settings(plan, form)]
        ingredients = {
            DATA: [fact(done, "digest") for done in data.values()],
            OPTION: [settings, [written(link) for link in links], occasions, outgrown],
            UPSTREAM: fact(chain, "trace"),
        }
        inputs = {f"form {form}": chain} | {f"administration {name}": done for name, done in data.items()}
        return Step("checks", form, ingredients, partial(work.checks, self.bench, form, outgrown), inputs)

    def _decide(self, form: str, errors: Done | None) -> None:
        plan = self.plan
        arrived = [name for name in plan.administrations_of[form] if name in self.past.data]
        scale = self.past.scale_of(form) if form in self.past.standing else plan.scale
        in_force = {name: scale.cuts_on(plan.administrations[name].date) for name in arrived if scale}
        if any(in_force.values()):
            data = {name: self.past.data[name] for name in arrived}
            totals = {name: view(self.store, done, ["total"]) for name, done in data.items()}
            in_order = [[name, *scores.items()] for name, scores in in_force.items()]
            ingredients = {DATA: totals, OPTION: in_order, UPSTREAM: fact(errors, "digest")}
            decide = partial(work.cuts, self.bench, form, errors.ref if errors else None, in_force)
            inputs = {f"form {form}": errors} | {f"administration {name}": done for name, done in data.items()}
            if done := self.cache.get(Step("cuts", form, ingredients, decide, inputs)):
                self.cuts[form] = done.ref

    def _record(self, form: str, fits: Mapping[str, Done | None], steps: dict[str, Done]) -> FormRecord:
        now, links = self.past.now, self.plan.links_of[form]
        basis = self.used.basis(form, {})
        said = now.basis(form, self.past.published.frozen_priors(now.plan, form))
        as_written = {link.label: now.plan.link[link.label] for link in links}
        basis |= {f"link:{label}": link_settings(now.plan, link) for label, link in as_written.items()}
        in_a_file = self.plan.scale and self.plan.scale.file
        if self.tables.done and (in_a_file or "given" in basis or any(map(self.tables.collateral, links))):
            steps = steps | {"tables": self.tables.done}
        data = {name: self.past.data[name] for link in links for name in link.administrations}
        return FormRecord(
            form=form,
            links={label: written(link) for label, link in as_written.items()},
            priors={
                link.label: list(self.used.priors(link)) for link in links if link.shrink not in (None, "synthetic")
            },
            basis=basis,
            set_aside=differences(said, basis) if fingerprint(said) is not UNKNOWN else {},
            trace=fact(steps["chain"], "trace"),
            rests_on={name: self.records[name].trace for name in self.plan.references[form]},
            references={name: self.refs[name] for name in self.plan.references[form]},
            data=_refs(data),
            fits=_refs(fits),
            steps=_refs(steps),
            holds=fact(steps["checks"], "holds"),
        )


def _refs(steps: Mapping[str, Done | None]) -> dict[str, Ref]:
    return {name: done.ref for name, done in steps.items() if done}
