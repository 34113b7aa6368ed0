"""What each form's conversion rests on. This reads the plan alone, and imports nothing heavy."""

import datetime
from collections.abc import Callable, Collection, Container, Mapping

from equichain.errors import PlanError
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan

LATEST = 12


def own_links(plan: Plan, form: str) -> list[Link]:
    """The form's links, and the program's links from which they learn."""
    links = [each for link in plan.links_of[form] for each in (link, *plan.prior_links(link))]
    return list({link.label: link for link in links}.values())


def own_administrations(plan: Plan, form: str) -> list[str]:
    """The administrations that the form needs besides those of its reference forms."""
    return list(dict.fromkeys(name for link in own_links(plan, form) for name in link.administrations))


def waiting(plan: Plan, has_data: Callable[[str, Link], bool], published: Collection[str] = ()) -> dict[str, list[str]]:
    """Each form that cannot be converted yet, and the administrations for which it waits, or else its `waits_for`.

    `has_data` says whether an administration has arrived with what a link needs. A `published` form needs nothing.
    """
    missing: dict[str, list[str]] = {}
    for form in (form for form in plan.order if form not in published):
        inherited = [name for reference in plan.references[form] for name in missing.get(reference, ())]
        links = [link for link in own_links(plan, form) if plan.new_form(link) not in published]
        own = [name for link in links for name in link.administrations if not has_data(name, link)]
        own += filter(None, [plan.forms[form].waits_for])
        if inherited or own:
            missing[form] = list(dict.fromkeys(inherited + own))
    return missing


def require_arrived(plan: Plan, form: str, waits: Mapping[str, list[str]]) -> None:
    """Refuse a request about a form that is waiting."""
    if form in waits:
        missing = ", ".join(
            f"{name} ({each.file or 'no file'})" if (each := plan.administrations.get(name)) else name
            for name in waits[form]
        )
        advice = " Add the data, and try again." * (waits[form][-1] in plan.administrations)
        raise PlanError(f"Form {form} is waiting for {missing}.{advice}")


def oldest_first(plan: Plan) -> list[str]:
    """The forms by the date of their first administration, but each after the forms that it rests on."""
    keys = dict[str, tuple[datetime.date, int]]()
    for place, form in enumerate(plan.order):
        own = [plan.administrations[name].date for name in plan.administrations_of[form][:1]]
        keys[form] = max([datetime.date.min, *own, *(keys[other][0] for other in plan.references[form])]), place
    return sorted(keys, key=keys.__getitem__)


def latest_forms(plan: Plan, still_waiting: Container[str]) -> list[str]:
    """The newest forms that have a table. A run compares other methods for these alone."""
    return [form for form in oldest_first(plan) if form not in still_waiting][-LATEST:]
