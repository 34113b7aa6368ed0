"""One pass over a program's steps. `status` and `run` make the same pass, so they cannot disagree."""

import datetime
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from equichain.errors import DataError, EquichainError, PlanError
from equichain.pipeline.forms import Forms
from equichain.pipeline.ingest import ingest_step, moments_step
from equichain.pipeline.project import Project
from equichain.pipeline.steps import Cache, Call, Done, Redo
from equichain.pipeline.tables import read_tables
from equichain.publishing.basis import Ground
from equichain.publishing.deleted_files import lost_collateral, stand_in
from equichain.publishing.ownership import require_own_store
from equichain.publishing.publication_status import Past, Published
from equichain.storage.history import REMOVED, History, holds, state
from equichain.storage.records import FormRecord, Setup, Snapshot
from equichain.storage.store import Damage, ref_of
from equichain.storage.versions import Version


@dataclass(frozen=True)
class Survey:
    """The program as its plan and files now have it, as far as the steps that are done can tell."""

    project: Project
    history: History
    last: Snapshot | None
    cache: Cache
    past: Past
    forms: Forms
    gone: list[str]
    """Administrations whose files have gone since something was published from them. The stored data stand in."""

    @property
    def steps(self) -> list[Redo]:
        """The steps that were done in this pass or, if it did none, that `run` would do."""
        return self.cache.redone

    @property
    def waiting(self) -> dict[str, list[str]]:
        return self.forms.waiting

    @property
    def kept(self) -> list[str]:
        """Administrations whose stored data are in use, in place of a changed file."""
        return [name for name, data in self.past.data.items() if data and data != self.past.now.data[name]]

    @cached_property
    def removed(self) -> list[str]:
        """Published forms that are no longer in the plan."""
        return [form for form in self.history.publications if form not in self.project.plan.forms]

    @cached_property
    def holds(self) -> dict[str, list[str]]:
        """Each held form, and why. Where a file has yet to be read, the last run's word stands."""
        changed = {form: change.reasons for form, change in self.past.changed.items()}
        open_forms = self.project.plan.forms.keys() - self.forms.records.keys() - self.waiting.keys()
        before: dict[str, list[str]] = {}
        if (undecided := open_forms | self.past.unsure) and self.last:
            with suppress(Damage):
                before = {form: reasons for form, reasons in self.history.holds.items() if form in undecided}
        return before | holds(changed, self.drafts)

    @cached_property
    def drafts(self) -> dict[str, FormRecord]:
        return {form: record for form, record in self.forms.records.items() if form not in self.past.standing}

    def state(self, form: str) -> str:
        """`waiting`, `draft`, `held` or `published`; `outdated` or `new` where `run` has yet to make the draft.

        A published form that the plan no longer has is `removed`.
        """
        if form in self.removed:
            return REMOVED
        found = state(form, self.holds, self.history.publications, self.waiting)
        if found == "draft" and not self.fresh(form):
            return "outdated" if self.last and form in self.last.forms else "new"
        return found

    def fresh(self, form: str) -> bool:
        """Whether a run has stored the draft that the plan and files now call for."""
        return form in self.drafts and self.project.store.sound(self.forms.refs[form])

    def draft(self, form: str) -> Version | None:
        """The fresh draft, or else the last run's, marked as outdated."""
        if self.fresh(form):
            label = "held" if form in self.holds else "draft"
            return Version(
                self.project.store, self.forms.refs[form], self.history.inputs, self.forms.cuts.get(form), label
            )
        stale = None if form in self.past.standing.keys() - self.past.unsure else self.history.draft(form)
        return stale and replace(stale, state="outdated")

    def overdue(self, today: datetime.date) -> dict[str, int]:
        """Each administration whose file has not arrived, and the days since its date (negative if it is to come)."""
        administrations = self.project.plan.administrations.items()
        return {name: (today - each.date).days for name, each in administrations if name not in self.past.data}

    @cached_property
    def setup(self) -> Setup:
        tables = self.past.now.tables.done
        plan = self.past.plan.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude={"operations"})
        data = {name: done.ref for name, done in self.past.data.items() if done}
        return Setup(plan, tables.ref if tables else None, data, dict(self.cache.steps["moments"]))

    @cached_property
    def snapshot(self) -> Snapshot:
        published, versions = self.past.published, self.history.register.versions
        files = {name: done for name, done in self.past.now.data.items() if done}
        agreed = {name: done.ref for name, done in files.items() if published.agree(done, published.readers[name])}
        return Snapshot(
            setup=ref_of(self.setup),
            forms=self.forms.refs,
            cuts=self.forms.cuts,
            waiting=self.waiting,
            changed={
                form: {"publication": versions[form][-1], "reasons": change.reasons}
                for form, change in self.past.changed.items()
            },
            files={name: done.ref for name, done in files.items()},
            agreed=(self.last.agreed if self.last else {}) | agreed,
            steps={stage: steps for stage, steps in self.cache.steps.items() if steps},
        )

    @cached_property
    def recorded(self) -> bool:
        """Whether the last run left exactly this. Publishing only takes steps away, which needs no new run."""
        if not self.last or (self.steps and not self.cache.call):
            return False
        now, last = self.snapshot, self.last
        known = all(steps.items() <= last.steps.get(stage, {}).items() for stage, steps in now.steps.items())
        whole = all(map(self.fresh, self.drafts)) and self.project.store.sound(now.setup)
        return known and whole and replace(now, steps=last.steps) == last


def survey(project: Project, call: Call | None = None) -> Survey:
    """With a `call`, do every step that cannot be reused. Without one, write nothing and load nothing heavy."""
    history, last = History(project.store), None
    with suppress(Damage, PlanError):
        last = history.snapshot
    require_own_store(project, history)
    cache, published = Cache(project.store, last.steps if last else {}, call), Published(history, last)
    tables = read_tables(project, cache)
    if fault := lost_collateral(published, tables.done):
        if call:
            raise fault
        tables = replace(tables, done=None)
    files, gone = _read_files(project, cache, published)
    past = Past(published, Ground(project.store, project.plan, files, tables))
    for name, data in past.data.items():
        cache.get(moments_step(project.store, name, data))
    forms = Forms(past, cache)
    for form in past.plan.order:
        forms.add(form)
    return Survey(project, history, last, cache, past, forms, gone)


def _read_files(project: Project, cache: Cache, published: Published) -> tuple[dict[str, Done | None], list[str]]:
    """Every file is validated before anything is computed, and all their faults are reported together."""
    files: dict[str, Done | None] = {}
    gone, faults = [], list[EquichainError]()
    for name, administration in project.plan.administrations.items():
        try:
            if stored := stand_in(project, published, name):
                files[name] = stored
                gone.append(name)
            elif administration.file and (project.folder / administration.file).exists():
                files[name] = cache.get(ingest_step(project, name))
        except DataError as error:
            faults.append(error)
    if faults:
        raise DataError("\n".join(dict.fromkeys(map(str, faults))))
    return files, gone
