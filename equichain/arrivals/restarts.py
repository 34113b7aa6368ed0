"""Putting each form on the reported scale that is in force when it is given."""

import datetime
from collections import defaultdict
from collections.abc import Mapping

from equichain.arrivals.file_patterns import NotPlaced
from equichain.arrivals.forms import Forms
from equichain.errors import PlanError
from equichain.schemas.forms import Administration
from equichain.schemas.reported_scale import Restart


def restarted(
    forms: Forms, administrations: Mapping[str, Administration]
) -> tuple[dict[str, Administration], list[Restart]]:
    """The administrations, each with its form's edition, and the restarts, each with the edition that is its base.

    A form that is given both before and after a restart gets an edition from that date, with a table of its own.
    """
    given, restarts = dict(administrations), list[Restart]()
    for restart in sorted(forms.written.restarts, key=lambda each: each.since):
        since = restart.since
        try:
            base = forms.on(restart.form, since)
        except NotPlaced as reason:
            raise PlanError(f"restarts: {reason}") from None
        names: dict[str, list[str]] = defaultdict(list, {base: []})
        for name, each in given.items():
            if each.form in forms.entries:
                names[each.form].append(name)
        on_earlier_scale = {forms.written.base, *(each.form for each in restarts)}
        for form, own in names.items():
            later = [name for name in own if given[name].date >= since]
            if not later and form != base:
                continue
            edition = form
            if len(later) < len(own) or form in on_earlier_scale or forms.entries[form].get("conversion"):
                edition = _edition(forms, form, since)
                given |= {name: given[name].model_copy(update={"form": edition}) for name in later}
            forms.entries[edition]["scale_from"] = since
            if form == base:
                forms.entries[edition] |= {"continues": form} if edition != form else {}
                restarts.append(restart.model_copy(update={"form": edition}))
    return given, restarts


def _edition(forms: Forms, form: str, since: datetime.date) -> str:
    printed, own = forms.printed(form), ("conversion", "average", "continues")
    entry = {key: value for key, value in forms.entries[form].items() if key not in own}
    forms.entries[edition := f"{printed} from {since}"] = entry | {"edition_of": printed, "since": since}
    if form in forms.items:
        forms.items[edition] = forms.items[form]
    return edition
