"""Every check on one administration, linked or not. A finding at level "hold" stops its scoring and its pooling."""

from collections.abc import Iterator, Mapping

from equichain.program.checks import totals
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.wrong_keys import item_findings
from equichain.schemas.plan import Plan


def administration_findings(
    plan: Plan, name: str, own: AdministrationDetails, earlier: Mapping[str, AdministrationDetails]
) -> list[Finding]:
    """`earlier` has the administrations that `scope.SoundHistory` names for it, oldest first, of any form."""
    found = [*_repeats(plan, name, own, earlier), *item_findings(name, own, plan.checks)]
    return [finding for finding in found if finding.level == "hold"]


def _repeats(
    plan: Plan, name: str, own: AdministrationDetails, earlier: Mapping[str, AdministrationDetails]
) -> Iterator[Finding]:
    for other in (other for other, details in earlier.items() if totals.same_data(own, details, plan.checks)):
        yield totals.same_data_finding(name, other)
