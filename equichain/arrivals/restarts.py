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

    A form that is given both before and after a restart gets an edition from that date, with a table of its own. A
    pre-equated form that has no administration yet is on the latest scale.
    """
    given, restarts = dict(administrations), list[Restart]()
    sat = {each.form for each in administrations.values()}
    not_yet_given = [form for form, entry in forms.entries.items() if entry.get("pre_equated") and form not in sat]
    for restart in sorted(forms.written.restarts, key=lambda each: each.since):
        since = restart.since
        try:
            base = forms.on(restart.form, since)
        except NotPlaced as reason:
            raise PlanError(f"restarts: {reason}") from None
        names: dict[str, list[str]] = defaultdict(list, {form: [] for form in (base, *not_yet_given)})
        for name, each in given.items():
            if each.form in forms.entries:
                names[each.form].append(name)
        on_earlier_scale = {forms.written.base, *(each.form for each in restarts)}
        for form, own in names.items():
            later = [name for name in own if given[name].date >= since]
            if not later and form != base and form not in not_yet_given:
                continue
            edition, entry = form, forms.entries[form]
            keeps_its_table = entry.get("conversion") or (entry.get("pre_equated") and form == base)
            if len(later) < len(own) or form in on_earlier_scale or keeps_its_table:
                edition = _edition(forms, form, since)
                given |= {name: given[name].model_copy(update={"form": edition}) for name in later}
            forms.entries[edition]["scale_from"] = since
            if form == base:
                forms.entries[edition].pop("pre_equated", None)
                not_yet_given = [each for each in not_yet_given if each != form]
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
