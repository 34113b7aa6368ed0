"""The mark by which a report that is on disk is known to be up to date."""

from typing import NamedTuple

from equichain.pipeline.digests import digest_of
from equichain.report.plan_check import PlanCheck
from equichain.storage.history import History


class Stamp(NamedTuple):
    """What a report is of: the log's head, and digests of the check's result and of where the program is."""

    head: str = ""
    checked: str = ""
    location: str = ""

    def __str__(self) -> str:
        return ":".join(self)


def stamp(history: History, check: PlanCheck, whole: bool = True) -> Stamp:
    assert history.head
    found: list[object] = [check.failure, check.behind, whole]
    if check.state and check.state.unplaced:
        found.append(check.state.unplaced)
    if check.behind and (state := check.state):
        forms = {form: state.refs[form].digest for form in state.refs}
        steps = [[step.stage, step.subject] for step in state.steps]
        found += [forms, steps, state.holds, state.waiting, state.held_administrations.reasons, state.removed]
    return Stamp(history.head.digest, str(digest_of(found))[:16], location_digest(check.options))


def location_digest(options: tuple[str, ...]) -> str:
    return str(digest_of(list(options)))[:16] if options else ""
