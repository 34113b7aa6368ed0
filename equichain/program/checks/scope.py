"""Which administrations and settings a form's checks read. This needs the plan alone."""

import datetime
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from equichain.program.checks.findings import Finding
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan

HISTORY = 24


class SoundHistory:
    """The earlier administrations against which each is checked. `add` those that are not held, in order of date."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._places = plan, dict[str, int]()
        self._latest: list[str] = []
        self._of_form: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str) -> None:
        self._places[name] = len(self._places)
        self._latest.append(name)
        self._of_form[self._printed(name)].append(name)

    def before(self, name: str) -> list[str]:
        """The latest of its own printed form, and the latest of any form, oldest first."""
        own = self._of_form[self._printed(name)]
        return sorted({*own[-HISTORY:], *self._latest[-HISTORY:]}, key=self._places.__getitem__)

    def _printed(self, name: str) -> str:
        return self._plan.printed(self._plan.administrations[name].form)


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
    behind = [
        [link.label, link.anchor and sum(plan.anchors[name].scale.size for name in link.anchors)]
        for link in links_behind(plan, form)
    ]
    return [plan.forms[form].unconfirmed, without_cuts(plan, form), behind]


def links_behind(plan: Plan, form: str) -> list[Link]:
    """The latest links that lead to a form, oldest first. Of a form's links, that to the latest reference is taken."""

    def reference_date(link: Link) -> datetime.date:
        return max(plan.administrations[name].date for name in link.reference_administrations or link.new)

    links: list[Link] = []
    while plan.links_of[form] and len(links) < HISTORY:
        links.append(max(plan.links_of[form], key=reference_date))
        form = plan.reference_form(links[-1])
    return links[::-1]


def without_cuts(plan: Plan, form: str) -> list[str]:
    """The form's first administration, if the plan has cuts and none is in force by its date."""
    if not ((scale := plan.scale_of(form)) and scale.cuts):
        return []
    return [name for name in plan.administrations_of[form][:1] if not scale.in_force(plan.administrations[name].date)]


def held_pool_findings(plan: Plan, form: str, held: Sequence[str]) -> Iterator[Finding]:
    """A link that the plan lists by hand uses what it names, so a held administration holds the link's form."""
    for link in plan.links_of[form]:
        for name in (name for name in link.administrations if name in held):
            message = f"Link {link.label} uses {name}, which is held. Take it out of the link, or settle its hold."
            yield Finding("held administration", "hold", name, message, None, "none held")


def history(plan: Plan, name: str) -> list[str]:
    """The latest administrations dated before this one, oldest first."""
    timeline = plan.timeline
    end = bisect_left(timeline, plan.administrations[name].date, key=lambda other: plan.administrations[other].date)
    return timeline[max(0, end - HISTORY) : end]
