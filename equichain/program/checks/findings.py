"""What a check found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

Level = Literal["note", "warning", "hold"]
MOST_NAMED = 40


@dataclass(frozen=True)
class Finding:
    """One check's result for one subject: an administration, a link or a form.

    `message` is complete in itself, with the value and the limit. A hold blocks publishing, not the draft.
    """

    check: str
    level: Level
    subject: str
    message: str
    value: float | None
    limit: str


def named(names: Sequence[str]) -> str:
    """Some names for a message, and how many more there are."""
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings in order. A warning that totals are unlike earlier ones gives way to a hold that says so."""
    findings = list(findings)
    jumped = {each.subject for each in findings if each.check == "unlike earlier" and each.level == "hold"}
    findings = [
        each
        for each in findings
        if each.level == "hold" or each.check != "unlike earlier" or each.subject not in jumped
    ]
    return tuple(sorted(findings, key=lambda finding: -get_args(Level).index(finding.level)))
