"""The `screening` stage, which checks every administration, and the `refusal` stage, which notes a file's faults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from equichain.pipeline.ingest import IngestStep
from equichain.pipeline.steps import DATA, OPTION, Step
from equichain.schemas.plan import Plan
from equichain.storage.stored_steps import StoredAdministration, StoredRefusal, StoredScreening, StoredStep


@dataclass(frozen=True, eq=False)
class ScreeningStep(Step[StoredScreening]):
    """An administration, against its key and against the `earlier` ones that are not held."""

    stored_as = StoredScreening
    plan: Plan
    data: StoredAdministration
    earlier: Mapping[str, StoredAdministration]

    def ingredients(self) -> dict[str, Any]:
        from equichain.program.checks.administration_checks import scored_otherwise

        plan, data = self.plan, {**self.earlier, self.subject: self.data}
        form, forms = plan.administrations[self.subject].form, {plan.administrations[name].form for name in data}
        editions = [[other, scored_otherwise(plan, form, other)] for other in sorted(forms)]
        return {
            DATA: [[name, plan.administrations[name].form, each.digest] for name, each in data.items()],
            OPTION: [plan.checks.model_dump_json(), editions],
        }

    def inputs(self) -> dict[str, StoredStep]:
        return {f"administration {name}": data for name, data in {**self.earlier, self.subject: self.data}.items()}

    def run(self) -> StoredScreening:
        from equichain.program.checks.administration_checks import administration_findings

        findings = tuple(administration_findings(self.plan, self.subject, self.data, self.earlier))
        holds = [finding.message for finding in findings if finding.level == "hold"]
        return self.save(self.results(findings=findings or None), holds=holds)


@dataclass(frozen=True, eq=False)
class RefusalStep(Step[StoredRefusal]):
    """Notes that an arrived file cannot be ingested as it is, so that the others go on and it is not tried again.

    The faults are not stored, since they may quote an examinee's cells.
    """

    stored_as = StoredRefusal
    ingest: IngestStep

    def ingredients(self) -> dict[str, Any]:
        return {DATA: self.ingest.key}

    def run(self) -> StoredRefusal:
        return self.save({})
