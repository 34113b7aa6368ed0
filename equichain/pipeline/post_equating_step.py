"""The `post-equating` stage, which sets an administration of a pre-equated form against the bank."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from equichain.pipeline.resolved_inputs import ResolvedInputs
from equichain.pipeline.steps import DATA, OPTION, UPSTREAM, Step
from equichain.schemas.reported_scale import Cut, ReportedScale
from equichain.storage.stored_steps import StoredErrors, StoredPostEquating, StoredStep

if TYPE_CHECKING:
    from equichain.program.post_equating import KnownTables


@dataclass(frozen=True, eq=False)
class PublishedTables:
    """The published tables that an administration's post-equating reads, where the plan alone does not give them."""

    tables: Mapping[str, StoredErrors]
    form: str
    scale: ReportedScale | None
    """The scale whose cuts fit the form's table."""

    def load(self) -> "KnownTables":
        from equichain.program.post_equating import KnownTables

        own = self.tables.get(self.form)
        conversions = {form: table.conversion for form, table in self.tables.items()}
        return KnownTables(conversions, (self.scale, own.reporting) if own else None)


@dataclass(frozen=True, eq=False)
class PostEquatingStep(Step[StoredPostEquating]):
    """It comes before any link, since an administration that it holds must not be pooled."""

    stored_as = StoredPostEquating
    resolved: ResolvedInputs
    published: PublishedTables

    @cached_property
    def cuts(self) -> Mapping[str, Cut]:
        scale = self.published.scale
        return scale.in_force(self.resolved.plan.administrations[self.subject].date) if scale else {}

    def ingredients(self) -> dict[str, Any]:
        resolved, form, scale = self.resolved, self.published.form, self.published.scale
        plan, data = resolved.plan, resolved.data[self.subject]
        assert resolved.tables
        # The digest of the data covers their totals and item statistics, but not each examinee's responses.
        outputs = {} if data.pending else data.record.outputs
        responses = [outputs[name].digest for name in ("examinees", "item scores") if name in outputs]
        stating = {name: plan.form_of_cut(cut, scale) for name, cut in self.cuts.items() if scale and cut.form}
        cuts = [[name, cut.score, cut.raw, stating.get(name)] for name, cut in self.cuts.items()]
        forms = sorted({form, plan.base_of(form), *stating.values()})
        scales = [[each, plan.base_of(each), astuple(plan.forms[each].scale), resolved.scale(each)] for each in forms]
        return {
            DATA: [data.digest, responses, [resolved.given(each) for each in forms]],
            OPTION: [form, plan.checks.model_dump_json(), cuts, scales],
            UPSTREAM: {each: table.digest for each, table in self.published.tables.items()},
        }

    def inputs(self) -> dict[str, StoredStep]:
        assert self.resolved.tables
        tables = {f"form {form}": table for form, table in self.published.tables.items()}
        data = self.resolved.data[self.subject]
        return {f"administration {self.subject}": data, "tables": self.resolved.tables, **tables}

    def run(self) -> StoredPostEquating:
        from equichain.program.bank_checks import check_against_bank
        from equichain.program.program import Program

        assert self.resolved.tables
        program = Program(self.resolved.plan, {}, self.resolved.tables.tables)
        result, findings = check_against_bank(
            program, self.subject, self.resolved.data[self.subject], self.published.load()
        )
        holds = [finding.message for finding in findings if finding.level == "hold"]
        return self.save(self.results(result=result, findings=tuple(findings) or None), holds=holds)
