"""What a run did or would do: each form's state, and the record that the run leaves in the store."""

import datetime
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from equichain.arrivals.unclaimed import unclaimed_files
from equichain.pipeline import digests
from equichain.pipeline.project import Project
from equichain.pipeline.steps import Redo, StepCache
from equichain.program.checks.findings import Finding
from equichain.publishing.drafts import Conversions, refs_of
from equichain.publishing.held_administrations import HeldAdministrations
from equichain.publishing.publication_status import PublicationStatus
from equichain.publishing.publications import agrees
from equichain.storage import log
from equichain.storage.form_states import form_state, held_forms
from equichain.storage.history import History
from equichain.storage.records import Record, Rekeys, Setup, Snapshot
from equichain.storage.store import Damage, ref_of
from equichain.storage.stored_steps import StoredChecks, StoredPostEquating, StoredScoring
from equichain.storage.versions import Version

if TYPE_CHECKING:
    from equichain.program.post_equating import PostEquating


class ProgramState:
    """The result of `run_steps` or `current_state`, which commands print and `publish`, `keep` and `score` act on.

    After `current_state`, which does no step, a form that needs new steps has no entry in `records` or `drafts`.
    """

    def __init__(
        self,
        project: Project,
        steps: StepCache,
        status: PublicationStatus,
        conversions: Conversions,
        files_missing: list[str],
        held_administrations: HeldAdministrations,
    ) -> None:
        self.project, self.plan, self.store, self.status = project, status.now.plan, project.store, status
        self.held_administrations = held_administrations
        self._publications, self._cache, self._files = status.publications, steps, status.now.data
        self.history, self._last_run = self._publications.history, self._publications.last_run
        self.still_valid, self.changed, self.unchecked = status.still_valid, status.changed, status.unchecked
        self.confirmed_valid = self.still_valid.keys() - self.unchecked
        """Published forms are `still_valid` or `changed`. A valid one is `unchecked` until its files are read."""
        self.plan_in_use = status.in_use.plan
        """The plan, with each valid publication's links as they were signed."""
        self.steps, self.reused = steps.redone, steps.reused
        """The steps that were done or, after a dry run, that `run` would do; and the others' subjects, by stage."""
        self.waiting, self.stored = conversions.waiting, conversions.stored
        self.records, self.refs, self.cuts = conversions.records, conversions.refs, dict(steps.refs["cuts"])
        """For each form that has a conversion: its record, that record's name, and its cuts step."""
        self.drafts = {form: record for form, record in self.records.items() if form not in self.still_valid}
        self.files_missing = files_missing
        """Administrations whose files were deleted after a publication used them. The stored data stand in."""
        self.removed = [form for form in self.history.publications if form not in self.plan.forms]
        """Published forms that are no longer in the plan."""

    @property
    def files_set_aside(self) -> list[str]:
        """Administrations whose stored data are in use, in place of a changed file."""
        files = refs_of(self._files)
        return [name for name, ref in refs_of(self.status.in_use.data).items() if ref != files[name]]

    @cached_property
    def unclaimed(self) -> dict[str, str]:
        """Each file among the data that is no administration's, and why."""
        return unclaimed_files(self.project.plan, self.project.folder)

    @property
    def unplaced(self) -> int:
        """How many files `[arrivals]` could not place."""
        return len(self.unclaimed.keys() & self.plan.arrived.unplaced.keys()) if self.plan.arrived.unplaced else 0

    @property
    def files_to_read(self) -> list[Redo]:
        """The steps that must read a file again: it has changed since the last run, or the plan or software has."""
        return [step for step in self.steps if step.stage in digests.READING_STAGES]

    @cached_property
    def holds(self) -> dict[str, list[str]]:
        """Each held form, and why. A form whose steps are still to be done is held if the last run held it."""
        undecided = (self.plan.forms.keys() - self.records.keys() - self.waiting.keys()) | self.unchecked
        before: dict[str, list[str]] = {}
        if undecided and self._last_run:
            with suppress(Damage):
                before = {form: reasons for form, reasons in self.history.holds.items() if form in undecided}
        return before | held_forms({form: change.reasons for form, change in self.changed.items()}, self.drafts)

    def of(self, form: str) -> str:
        """A form's state. A draft that `run` has yet to make is `outdated` if it had one before, or else `new`."""
        state = form_state(form, self.plan.forms, self.holds, self.history.publications, self.waiting)
        if state == "draft" and not self.has_current_draft(form):
            return "outdated" if self._last_run and form in self._last_run.forms else "new"
        return state

    def has_current_draft(self, form: str) -> bool:
        """Whether a run has stored the draft that the plan and files now call for."""
        return form in self.drafts and self.store.sound(self.refs[form])

    def draft(self, form: str) -> Version | None:
        """The draft that the plan and files now call for, if it is stored. Or else the last run's, as `outdated`."""
        if self.has_current_draft(form):
            label = "held" if form in self.holds else "draft"
            return Version(self.store, self.refs[form], self.history.inputs, self.cuts.get(form), label)
        stale = None if form in self.confirmed_valid else self.history.draft(form)
        return stale and replace(stale, state="outdated")

    def warnings(self, form: str) -> list[Finding]:
        """A draft's warnings, and any of `bank_findings`. A published form's own were seen when it was signed."""
        findings = StoredChecks(self.store, self.drafts[form].steps["checks"]).findings if form in self.drafts else ()
        return [finding for finding in (*findings, *self.bank_findings(form)) if finding.level == "warning"]

    def bank_findings(self, form: str) -> list[Finding]:
        """What was found against the bank, of a form's latest administration and of any that this run checked."""
        steps = self.held_administrations.against_bank
        names = [name for name in self.plan.administrations_of.get(form, ()) if name in steps] if steps else []
        checked = {step.subject for step in self.steps if step.stage == StoredPostEquating.stage} if names else ()
        shown = (steps[name] for name in names if name in checked or name == names[-1])
        return [finding for step in shown if not step.pending for finding in step.findings]

    def post_equating(self, administration: str) -> "PostEquating | None":
        """The stored post-equating of an administration, if it has one that is up to date."""
        step = self.held_administrations.against_bank.get(administration)
        return step.result if step and not step.pending else None

    def key_on_disk(self, form: str) -> StoredScoring | None:
        """The key in a form's item file, if a run has read that file as it is now."""
        return self.status.now.scoring[form] if form in self.reused["scoring"] else None

    def overdue(self, today: datetime.date) -> dict[str, int]:
        """Each administration whose file has not arrived, and the days since its date (negative if it is to come)."""
        administrations, arrived = self.plan.administrations.items(), {*self._files, *self.held_administrations.refused}
        return {name: (today - each.date).days for name, each in administrations if name not in arrived}

    @cached_property
    def setup(self) -> list[Record]:
        """The records that say what conversions were computed from. The last is the setup, which names the others."""
        used = self.status.in_use
        plan: dict[str, Any] = used.plan.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude={"operations"}
        )
        rekeys = {name: form["rekey"] for name, form in plan["forms"].items() if form.get("rekey")}
        for name, answers in rekeys.items():
            plan["forms"][name]["rekey"] = {item: ["(withheld)"] for item in answers}
        tables = refs_of({"": used.tables} if used.tables else {}).get("")
        secret = [Rekeys(rekeys, self.store.salt)] if rekeys else []
        return [
            *secret,
            Setup(plan, tables, refs_of(used.data), dict(self._cache.refs["moments"]), *map(ref_of, secret)),
        ]

    @cached_property
    def snapshot(self) -> Snapshot:
        files, readers = refs_of(self._files), self._publications.forms_using
        return Snapshot(
            setup=ref_of(self.setup[-1]),
            forms={form: self.refs[form] for form in self.plan.order if form in self.refs},
            cuts=self.cuts,
            waiting=self.waiting,
            changed={
                form: {"publication": self.history.register.versions[form][-1], "reasons": change.reasons}
                for form, change in self.changed.items()
            },
            files=files,
            agreed=(self._last_run.agreed if self._last_run else {})
            | {name: ref for name, ref in files.items() if agrees(self._files[name], readers[name])},
            steps={stage: steps for stage, steps in self._cache.refs.items() if steps},
            held=self.held_administrations.reasons,
        )

    @cached_property
    def recorded(self) -> bool:
        """Whether the store is up to date, so that a run would do nothing. Publishing alone calls for no new run."""
        if not (last := self._last_run) or (self.steps and self._cache.dry_run):
            return False
        now = self.snapshot
        known = all(steps.items() <= last.steps.get(stage, {}).items() for stage, steps in now.steps.items())
        whole = all(map(self.has_current_draft, self.drafts)) and all(
            self.store.sound(ref_of(each)) for each in self.setup
        )
        # A supersede settles a changed past, and its record names the readings that it agrees with.
        versions = self.history.register.versions
        changed = {form: each for form, each in last.changed.items() if each["publication"] == versions[form][-1]}
        return known and whole and replace(now, steps=last.steps, agreed=last.agreed) == replace(last, changed=changed)

    def record(self) -> bool:
        """Make these the store's drafts, in one log entry. False means that someone published or decided first."""
        if self.recorded:
            return True
        *_, snapshot = map(self.store.put, (*self.drafts.values(), *self.setup, self.snapshot))
        converted, history = {step.subject for step in self.steps if step.stage == "errors"}, self.history
        before = self._last_run.steps.get("errors", {}) if self._last_run else {}
        # A run that was killed may have left the step done, and the draft unrecorded.
        converted |= {form for form, record in self.drafts.items() if record.steps["errors"] != before.get(form)}
        details = {
            "drafted": [form for form in self.drafts if form in converted],
            "held": list(self.holds),
            "held administrations": list(self.held_administrations.reasons),
            "waiting": list(self.waiting),
            "steps done": len(self.steps),
            "steps reused": sum(map(len, self.reused.values())),
            "equichain": digests.installed("equichain"),
            "source": digests.source_digest(),
        }
        while history.register == self.history.register:
            same = history.entry and history.entry.snapshot == snapshot
            if same or log.append(self.store, history.entry, "run", details, snapshot=snapshot):
                return True
            history = History(self.store)
        return False
