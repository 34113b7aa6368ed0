"""Every check on one administration, linked or not. A finding at level "hold" stops its scoring and its pooling."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from equichain.program.checks import totals
from equichain.program.checks.changed_items import common_item_findings, form_item_findings
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.item_history import Earlier, through_anchors
from equichain.program.checks.jumps import jump_findings
from equichain.program.checks.wrong_keys import new_wrong_keys, other_answer_findings
from equichain.schemas.plan import Plan
from equichain.schemas.reading import fold

ESTABLISHED = 200
"""Until a form's history has this many examinees, its common items are compared with other forms' too."""
Check = Callable[[AdministrationDetails, Sequence[Earlier]], list[Finding]]


def administration_findings(
    plan: Plan, name: str, own: AdministrationDetails, earlier: Mapping[str, AdministrationDetails]
) -> list[Finding]:
    """`earlier` has the administrations that `scope.SoundHistory` names for it, oldest first, of any form.

    A fault is told once, by the check that says most of its cause: a wrong key also makes an item harder, and
    a leak also raises the mean.
    """
    found = [*_repeats(plan, name, own, earlier), *_items(plan, name, own, earlier)]
    explained = any(finding.check in ("swapped file", "easier items") for finding in found)
    return found if explained else found + _jumps(plan, name, own, earlier)


def scored_otherwise(plan: Plan, form: str, other: str) -> list[str] | None:
    """The folded names of the items that two editions of a form key differently. None for different printed forms."""
    if plan.printed(form) != plan.printed(other):
        return None
    one, two = ({fold(item): key for item, key in plan.forms[each].rekey.items()} for each in (form, other))
    return sorted(item for item in one.keys() | two.keys() if one.get(item) != two.get(item))


def _repeats(
    plan: Plan, name: str, own: AdministrationDetails, earlier: Mapping[str, AdministrationDetails]
) -> Iterator[Finding]:
    for other in (other for other, details in earlier.items() if totals.same_data(own, details, plan.checks)):
        yield totals.same_data_finding(name, other)


def _items(
    plan: Plan, name: str, own: AdministrationDetails, earlier: Mapping[str, AdministrationDetails]
) -> list[Finding]:
    if not own.items:
        return []
    form, limits, alike, others = plan.administrations[name].form, plan.checks, [], []
    for other, details in earlier.items():
        if (rekeyed := scored_otherwise(plan, form, plan.administrations[other].form)) is None:
            others.append(details)
        elif details.items:
            alike.append(Earlier(details, rekeyed))
    if swapped := other_answer_findings(name, own, alike):
        return swapped
    if keys := new_wrong_keys(name, own, alike, limits):
        alike = [Earlier(each.details, {*each.other_items, *keys}) for each in alike]
    changed = _unless_accepted(lambda now, before: form_item_findings(name, now, before, limits), own, alike)
    if not changed and sum(each.details.summary["examinees"] for each in alike) < ESTABLISHED:
        common = [each for each in map(partial(through_anchors, own), others) if each]
        changed = common_item_findings(name, own, common, limits)
        if changed and any(common_item_findings(name, each.details, common, limits) for each in alike):
            changed = []
    return [*keys.values(), *changed]


def _jumps(
    plan: Plan, name: str, own: AdministrationDetails, earlier: Mapping[str, AdministrationDetails]
) -> list[Finding]:
    form, scale = plan.administrations[name].form, own.summary["scales"]["total"]
    alike = [
        details
        for other, details in earlier.items()
        if plan.administrations[other].form == form and details.summary["scales"]["total"] == scale
    ]

    def check(now: AdministrationDetails, before: Sequence[Earlier]) -> list[Finding]:
        return jump_findings(name, now, [each.details for each in before], plan.checks, same_form=bool(alike))

    return _unless_accepted(check, own, [Earlier(details) for details in alike or earlier.values()])


def _unless_accepted(check: Check, own: AdministrationDetails, history: Sequence[Earlier]) -> list[Finding]:
    """What a check finds, unless a person has accepted a change and this is like what came before it, or since.

    An administration that fails the check is in the history only because it was accepted.
    """
    if found := check(own, history):
        for place in range(len(history) - 1, 0, -1):
            if check(history[place].details, history[:place]):
                return check(own, history[:place]) and check(own, history[place:])
    return found
