"""The checks on every administration of a program that is in memory. A run does the same as its `screening` stage."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from equichain.program.checks.administration_checks import administration_findings
from equichain.program.checks.findings import Finding
from equichain.program.checks.scope import SoundHistory
from equichain.schemas.plan import Plan
from equichain.schemas.rules import Ingested


@dataclass(frozen=True, eq=False)
class Screenings:
    """`refused` has a finding for each arrived file that could not be read. The rest is worked out when asked for."""

    plan: Plan
    details: Mapping[str, Ingested]
    refused: Mapping[str, list[Finding]]
    against_bank: Callable[[str], list[Finding]] = lambda name: []
    """The findings of a run's `post-equating` stage on an administration."""
    folder: Path = Path()
    """Where the plan's files are."""

    @cached_property
    def findings(self) -> dict[str, list[Finding]]:
        """By administration."""
        found, history = dict(self.refused), SoundHistory(self.plan)
        for name in (name for name in self.plan.timeline if name in self.details):
            earlier = {other: self.details[other] for other in history.before(name)}
            found[name] = administration_findings(self.plan, name, self.details[name], earlier)
            found[name] += self.against_bank(name)
            if not _holds(found[name]):
                history.add(name)
        return found

    @cached_property
    def held(self) -> dict[str, list[str]]:
        """Each held administration, and why."""
        return {name: holds for name, findings in self.findings.items() if (holds := _holds(findings))}


def _holds(findings: list[Finding]) -> list[str]:
    return [finding.message for finding in findings if finding.level == "hold"]
