"""Which administrations and settings a form's checks read. This needs the plan alone."""

from bisect import bisect_left

from equichain.schemas.plan import Plan

HISTORY = 24


def checked_administrations(plan: Plan, form: str) -> list[str]:
    """Every administration that the form's findings may depend on. Earlier ones need not have arrived."""
    linked = [name for link in plan.links_of[form] for name in link.administrations]
    earlier = [other for name in introduced_administrations(plan, form) for other in history(plan, name)]
    return list(dict.fromkeys(linked + earlier))


def introduced_administrations(plan: Plan, form: str) -> list[str]:
    """Those whose own findings go with this form: its new groups, and reference groups that no form has as new."""
    names = []
    for link in plan.links_of[form]:
        introduced = {name for other in plan.links_of[plan.reference_form(link)] for name in other.new}
        names += [name for name in link.administrations if name not in introduced]
    return list(dict.fromkeys(names))


def checked_settings(plan: Plan, form: str) -> list[object]:
    """What the form's findings read of the plan, besides its links, the checks' limits and the reported scale."""
    return [plan.forms[form].unconfirmed, without_cuts(plan, form)]


def without_cuts(plan: Plan, form: str) -> list[str]:
    """The form's first administration, if the plan has cuts and none is in force by its date."""
    if not (plan.scale and plan.scale.cuts):
        return []
    return [
        name for name in plan.administrations_of[form][:1] if not plan.scale.cuts_on(plan.administrations[name].date)
    ]


def history(plan: Plan, name: str) -> list[str]:
    """The latest administrations dated before this one, oldest first."""
    timeline = plan.timeline
    end = bisect_left(timeline, plan.administrations[name].date, key=lambda other: plan.administrations[other].date)
    return timeline[max(0, end - HISTORY) : end]
