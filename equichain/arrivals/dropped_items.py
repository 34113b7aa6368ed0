"""Taking a form's `dropped` items out of the anchors that the plan lists."""

from collections.abc import Mapping

from equichain.arrivals.forms import Entry, Forms
from equichain.schemas.forms import Administration
from equichain.schemas.reading import fold


def listed_anchor(name: str, forms: Forms, administrations: Mapping[str, Administration]) -> Entry:
    """The anchor as it is written, less the items that any form of its links has dropped, with its `max` lowered."""
    anchor, written = forms.written.anchors[name], forms.written
    entry = anchor.model_dump(exclude_unset=True)
    links = [link for link in written.links if name in link.anchors and {*link.administrations} <= {*administrations}]
    links.sort(key=lambda link: max(administrations[each].date for each in link.new))
    users = [administrations[each].form for link in links for each in (link.new[0], link.reference[0])]
    dropped = {fold(item): form for form in users if form in written.forms for item in written.forms[form].dropped}
    if not (dropped and anchor.internal and anchor.max is not None and forms.items.keys() >= set(users[:2])):
        return entry
    if anchor.items is not None:
        members, gone_already = set(forms.listed(anchor.items)), set[str]()
    else:
        # Such an anchor is the scored items that the two forms of its first link share.
        own = [set(map(fold, written.forms[form].dropped if form in written.forms else ())) for form in users[:2]]
        sides = [{key for key, item in forms.items[form].items() if item.scored} for form in users[:2]]
        members, gone_already = (sides[0] | own[0]) & (sides[1] | own[1]), own[0] | own[1]
    without = {fold(item): item for item in anchor.without}
    lost = {key: forms.items[dropped[key]][key] for key in sorted(members & dropped.keys() - without.keys())}
    without |= {key: item.name for key, item in lost.items()}
    return entry | {
        "max": anchor.max - sum(item.max for item in lost.values()),
        "min": (anchor.min or 0) - sum(item.min for item in lost.values()),
        "without": [item for key, item in without.items() if key not in gone_already],
    }
