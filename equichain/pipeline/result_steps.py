"""The `checks`, `errors` and `cuts` stages: a form's findings, its table with standard errors, and its pass rates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from equichain.pipeline.digests import digest_of
from equichain.pipeline.resolved_inputs import ResolvedInputs, written
from equichain.pipeline.steps import DATA, OPTION, UPSTREAM, Step
from equichain.pipeline.stored_program import StoredProgram
from equichain.program.checks.findings import Finding, gravest_first
from equichain.program.checks.scope import checked_administrations, checked_settings, held_pool_findings
from equichain.program.form_results import FormResults
from equichain.schemas.cuts import cut_scores
from equichain.schemas.reported_scale import Cut, ReportedScale
from equichain.storage.codec import value_digest
from equichain.storage.parquet import put_table
from equichain.storage.stored_steps import S, StoredAdministration, StoredChecks, StoredCuts, StoredErrors, StoredStep


@dataclass(frozen=True, eq=False)
class _FormStep(Step[S]):
    """A step that works on a form's finished chain."""

    resolved: ResolvedInputs
    stored: StoredProgram

    def inputs(self) -> dict[str, StoredStep]:
        return {f"form {self.subject}": self.stored.chains[self.subject]}

    def computed(self) -> FormResults:
        from equichain.program.computed_results import ComputedResults

        return ComputedResults(self.stored.program, self.subject, self.resolved.data)


@dataclass(frozen=True, eq=False)
class ChecksStep(_FormStep[StoredChecks]):
    stored_as = StoredChecks
    lacking_columns: Sequence[str]
    """Administrations whose stored data a person chose to keep, but which lack a column that a later link needs."""
    held: Sequence[str]
    """The held administrations."""

    @cached_property
    def held_findings(self) -> list[Finding]:
        return list(held_pool_findings(self.resolved.plan, self.subject, self.held))

    @cached_property
    def data(self) -> dict[str, StoredAdministration]:
        checked = checked_administrations(self.resolved.plan, self.subject)
        return {name: self.resolved.data[name] for name in checked if name in self.resolved.data}

    @cached_property
    def read_though_kept(self) -> list[str]:
        links = self.resolved.plan.links_of[self.subject]
        return sorted({name for link in links for name in link.administrations if name in self.lacking_columns})

    def ingredients(self) -> dict[str, Any]:
        plan, form = self.resolved.plan, self.subject
        occasions = [
            [name, plan.administrations[name].form, str(plan.administrations[name].date)] for name in self.data
        ]
        settings = [plan.checks.model_dump(mode="json"), self.resolved.scale(form), checked_settings(plan, form)]
        held = [finding.subject for finding in self.held_findings]
        learning = any(link.shrink for link in plan.links_of[form]) and any(each.plan for each in plan.collateral)
        absent = self.resolved.tables.absent if learning and self.resolved.tables else {}
        return {
            DATA: [absent, *(data.digest for data in self.data.values())],
            OPTION: [settings, list(map(written, plan.links_of[form])), occasions, self.read_though_kept, held],
            UPSTREAM: self.stored.chains[form].trace,
        }

    def inputs(self) -> dict[str, StoredStep]:
        return super().inputs() | {f"administration {name}": data for name, data in self.data.items()}

    def run(self) -> StoredChecks:
        checks = self.computed().checks
        findings = gravest_first(
            (*map(_kept_data_finding, self.read_though_kept), *checks.findings, *self.held_findings)
        )
        outputs = self.results(checks=replace(checks, findings=findings), findings=findings)
        return self.save(outputs, holds=[finding.message for finding in findings if finding.level == "hold"])


def _kept_data_finding(name: str) -> Finding:
    message = (
        f"The stored data of {name} were kept, but lack a column that a later link needs, so this form was linked "
        "to the changed file. Check that the file is sound before you override this."
    )
    return Finding("kept data", "hold", name, message, None, "the kept data have every column")


@dataclass(frozen=True, eq=False)
class ErrorsStep(_FormStep[StoredErrors]):
    stored_as = StoredErrors
    with_comparison: bool
    """Whether to store other methods beside the table."""

    @cached_property
    def key(self) -> str:
        """`with_comparison` is in the key but is no ingredient, since users would be told that an option changed."""
        return digest_of([self.stage, self.subject, self.digests, self.with_comparison])

    def ingredients(self) -> dict[str, Any]:
        return {OPTION: self.resolved.scale(self.subject), UPSTREAM: self.stored.chains[self.subject].trace}

    def run(self) -> StoredErrors:
        from equichain.program.computed_results import quick_comparison
        from equichain.storage.shares import put_shares

        form, program = self.computed(), self.stored.program
        comparison = quick_comparison(program, self.subject) if self.with_comparison else None
        # The conversion comes last, since computing it frees the reference forms' errors, which the others use.
        outputs = self.results(drift=form.drift, comparison=comparison, reporting=form.reporting)
        columns = dict(form.conversion.columns)
        outputs |= {"table": put_table(self.store, columns), "shares": put_shares(self.store, form.conversion.shares)}
        for reference in program.plan.references[self.subject]:
            if self.stored.last_linked_to[reference] == self.subject:
                program.errors.forget(reference)
        flags = list(columns.pop("flag"))
        digest = value_digest([columns, flags, form.reporting])
        return self.save(outputs, digest=digest, unmeasured=form.conversion.unmeasured)


@dataclass(frozen=True, eq=False)
class CutsStep(Step[StoredCuts]):
    """What the cuts of `scale` decide by a stored table. For a published form that need not be the plan's scale."""

    stored_as = StoredCuts
    resolved: ResolvedInputs
    tables: Mapping[str, StoredErrors]
    """Each form's table in use: this form's own, and any on which a raw cut is stated."""
    scale: ReportedScale | None

    @cached_property
    def cuts(self) -> Mapping[str, Mapping[str, Cut]]:
        """The cuts in force at each of the form's administrations that has arrived."""
        plan = self.resolved.plan
        arrived = (name for name in plan.administrations_of[self.subject] if name in self.resolved.data)
        return {name: self.scale.in_force(plan.administrations[name].date) for name in arrived if self.scale}

    @cached_property
    def tables_read(self) -> dict[str, StoredErrors]:
        raw_cuts = {cut for cuts in self.cuts.values() for cut in cuts.values() if cut.form}
        stating = sorted(self.resolved.plan.form_of_cut(cut, self.scale) for cut in raw_cuts if self.scale)
        return {form: self.tables[form] for form in (self.subject, *stating) if form in self.tables}

    def ingredients(self) -> dict[str, Any]:
        stated = [[name, [[cut, c.score, c.raw] for cut, c in cuts.items()]] for name, cuts in self.cuts.items()]
        forms = [[str(cut.form), str(cut.since)] for cuts in self.cuts.values() for cut in cuts.values() if cut.form]
        return {
            DATA: {name: self.resolved.data[name].totals for name in self.cuts},
            OPTION: [stated, forms],
            UPSTREAM: {form: table.digest for form, table in self.tables_read.items()},
        }

    def inputs(self) -> dict[str, StoredStep]:
        data = {f"administration {name}": self.resolved.data[name] for name in self.cuts}
        return {**{f"form {form}": table for form, table in self.tables_read.items()}, **data}

    def run(self) -> StoredCuts:
        from equichain.program.computed_results import decisions

        plan, own, scale = self.resolved.plan, self.tables[self.subject], self.scale
        if not (scale and own.reporting):
            return self.save(self.results(decisions=()))
        columns = {form: table.conversion.columns for form, table in self.tables_read.items()}
        cuts = {name: cut_scores(plan, scale, plan.administrations[name].date, columns.get) for name in self.cuts}
        summaries = {name: self.resolved.data[name].summary for name in self.cuts}
        # A kept table goes by the cuts of its stored plan, which nobody can correct, so those are not refused.
        in_plan = scale == plan.scale_of(self.subject)
        return self.save(self.results(decisions=decisions(own.conversion, own.reporting, cuts, summaries, in_plan)))
