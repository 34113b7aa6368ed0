"""A link for each form that the plan gives none, through the items that it shares with an earlier form.

Each link here names every administration that it could pool, so that all are read with its anchor.
`program/pooling.py` chooses among them once they have been checked.
"""

import datetime
from collections import defaultdict
from collections.abc import Mapping

from equichain.arrivals.forms import Entry, Forms
from equichain.errors import PlanError, suggest
from equichain.readers.answer_keys import same_key
from equichain.readers.item_lists import Item
from equichain.schemas.forms import Administration
from equichain.schemas.links import Link
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import item_file
from equichain.schemas.written_plan import Arrivals

EDITIONS = Arrivals.model_construct(files="", method="chained-linear")
"""An edition shares nearly all its items with the one before, so a line joins them, and needs no priors."""
_BY_HAND = "list its link and anchor by hand"


class NoLink(Exception):
    """What a form waits for, to follow the words "is waiting for"."""


class NewLinks:
    """`links` and `anchors` are to be added to the plan's own. `waits` has each form that cannot be linked yet.

    `examinees` says how many each link's new group needs.
    """

    def __init__(self, forms: Forms, administrations: Mapping[str, Administration], new_bases: list[str]) -> None:
        """`new_bases` are the forms on which the scale restarts."""
        self._forms, self._written, self._administrations = forms, forms.written, administrations
        self.links: list[Link] = []
        self.anchors: dict[str, Entry] = {}
        self.examinees: dict[str, int] = {}
        self.waits: dict[str, str] = {}
        self._given: dict[str, list[str]] = defaultdict(list)
        """Each form's administrations, by date. A restart's base also has those of the same form before it."""
        for name in sorted(administrations, key=lambda name: (administrations[name].date, name)):
            self._given[administrations[name].form].append(name)
        for base in new_bases:
            self._given[base][:0] = self._given[forms.entries[base].get("continues", "")]
        bases, new = {self._written.base, *new_bases}, (link.new[0] for link in self._written.links)
        linked = bases | {administrations[name].form for name in new if name in administrations}
        order = sorted(forms.entries, key=lambda form: (self._first_date(form), form not in bases, form))
        for place, form in enumerate(order):
            if form not in linked and not any(map(forms.entries[form].get, ("conversion", "pre_equated"))):
                try:
                    self._link(form, [other for other in order[:place] if self._same_scale(form, other)])
                except NoLink as reason:
                    self.waits[form] = str(reason)

    def _link(self, form: str, earlier: list[str]) -> None:
        editions = [other for other in earlier if self._forms.printed(other) == self._forms.printed(form)]
        entry, arrivals = self._forms.entries[form], self._written.arrivals
        if not (arrivals or "edition_of" in entry) or self._add_signed(form):
            return
        if any(self._given[edition] for edition in editions):
            self._add(form, editions, EDITIONS)
        elif arrivals:
            self._add(form, earlier, arrivals)
        else:
            raise NoLink("a link, since it has no earlier edition on its scale to link to. Add one under [[links]]")

    def _same_scale(self, form: str, other: str) -> bool:
        return bool(self._forms.entries[form].get("scale_from") == self._forms.entries[other].get("scale_from"))

    def _add_signed(self, form: str) -> bool:
        """A published form keeps its reference form and its options, if it still has the administrations."""
        links, references = self._forms.remembered.signed_links.get(form, ()), []
        candidates = [other for other in self._forms.entries if self._same_scale(form, other)]
        for link in links:
            having = (other for other in candidates if {*link.reference} <= {*self._given[other]})
            references.append(link.reference[0] if link.single_group else next(having, ""))
        if not (links and all(references) and all({*link.new} <= {*self._given[form]} for link in links)):
            return False
        for link, reference in zip(links, references, strict=True):
            made_here = link.anchor == _anchor_name(reference, form)
            if link.anchor and made_here and {form, reference} <= self._forms.items.keys():
                self._add_anchor(form, reference, self._left_out_as_signed(form, reference))
            elif link.anchor and (before := self._forms.remembered.anchors.get(link.anchor)):
                own = self._written.anchors.get(link.anchor)
                self.anchors |= {} if own and own.max else {link.anchor: before.model_dump(exclude_unset=True)}
            if link.name == _link_name(reference, form):
                pool = dict.fromkeys([*self._references(form, reference, link), *link.reference])
                link = link.model_copy(update={"new": (*self._given[form],), "reference": (*pool,)})
                self.examinees[link.label] = 1
            self.links.append(link)
        return True

    def _add(self, form: str, earlier: list[str], arrivals: Arrivals) -> None:
        if not self._given[form]:
            raise NoLink("its first administration")
        # A form whose scoring has since changed, as after a leak, gives way to its latest edition.
        earlier = list({self._forms.printed(other): other for other in earlier if self._given[other]}.values())
        if not earlier:
            raise NoLink(f"an earlier form to link to, since none was given before it. Check the dates, or {_BY_HAND}")
        if arrivals.design == "random-groups":
            reference, anchor = max(earlier, key=lambda other: self._last_date_by(other, form)), None
        else:
            reference = self._sharing_most(form, earlier)
            if arrivals is not EDITIONS:
                self._doubt_names(form, reference)
            anchor = self._add_anchor(form, reference, self._withdrawn(form, reference))
        references = self._references(form, reference, arrivals)
        self.links.append(arrivals.link(_link_name(reference, form), (*self._given[form],), references, anchor))
        self.examinees[self.links[-1].label] = arrivals.examinees

    def _sharing_most(self, form: str, earlier: list[str]) -> str:
        """Among equals, the latest. A form that has no link itself comes last."""
        if form not in self._forms.items:
            raise NoLink(f"its item list, by which to find its common items. Add that, or {_BY_HAND}")
        shared = {other: len(self._shared(form, other)) for other in earlier if other in self._forms.items}
        if not any(shared.values()):
            lost = [other for other in earlier if other not in shared and self._forms.entries[other].get("items")]
            if lost:
                raise NoLink(f"the item list of form {lost[-1]}, which has gone. Put it back, or {_BY_HAND}")
            raise NoLink(
                f"a link: it has no common items, since it shares no scored item with an earlier form. "
                f"Give a common item the same name in both item lists, or {_BY_HAND}"
            )
        sharing = sorted((other for other in shared if shared[other]), key=self._first_date, reverse=True)
        return max(sharing, key=lambda other: (other not in self.waits, shared[other]))

    def _doubt_names(self, form: str, reference: str) -> None:
        new, old = sides = self._forms.items[form], self._forms.items[reference]
        advice = f"so the names may only be positions. Name items by their ids in the bank, or {_BY_HAND}"
        if any(all(key in new and key in old for key in side if side[key].scored) for side in sides):
            raise NoLink(f"a link: the item names that it shares with form {reference} cover a whole form, {advice}")
        printed = [self._forms.listed(self._forms.entries[each]["items"]) for each in (form, reference)]
        differing = [
            new[key].name
            for key in self._shared(form, reference)
            if not _alike(new[key], old[key]) and not _alike(printed[0][key], printed[1][key])
        ]
        if differing:
            raise NoLink(
                f"a link: its key or points differ from form {reference}'s on {len(differing)} of the items that they "
                f"share, such as {differing[0]}, {advice}. If a key is wrong, correct it"
            )

    def _withdrawn(self, form: str, reference: str) -> set[str]:
        """The items that any form had dropped from a date, as after a leak, by the time that this one was first given.

        They cannot anchor it, even if the form that dropped them was never given again, or is not its reference.
        """
        if self._forms.printed(form) == self._forms.printed(reference):
            return set()
        changes = (change for each in self._written.forms.values() for change in each.changes)
        return {fold(item) for each in changes if each.since <= self._first_date(form) for item in each.dropped}

    def _left_out_as_signed(self, form: str, reference: str) -> set[str]:
        """A published anchor keeps an item that was withdrawn only afterwards."""
        withdrawn, before = self._withdrawn(form, reference), self._forms.remembered.anchors
        if not (withdrawn and (anchor := before.get(_anchor_name(reference, form)))):
            return withdrawn
        if anchor.items is None or item_file(anchor.items):
            return set()
        return withdrawn - self._forms.listed(anchor.items).keys()

    def _add_anchor(self, form: str, reference: str, left_out: set[str]) -> str:
        """The items that both forms score, and score alike, less those `left_out` and any that the plan takes out."""
        name, new, old = _anchor_name(reference, form), self._forms.items[form], self._forms.items[reference]
        if (own := self._written.anchors.get(name)) and own.max is not None:
            return name
        for item in (item for item in (own.without if own else ()) if fold(item) not in new):
            known = [each.name for each in new.values()]
            raise PlanError(f"anchors.{name}.without: there is no item '{item}'. {suggest(item, known)}")
        without = left_out | set(map(fold, own.without if own else ()))
        common = [
            new[key] for key in self._shared(form, reference) if key not in without and _alike(new[key], old[key])
        ]
        if not common:
            raise NoLink(f"a link: no item is left that it scores as form {reference} does. So {_BY_HAND}")
        ends = {end: round(sum(getattr(item, end) for item in common), 9) for end in ("max", "min")}
        step = self._forms.entries[form].get("step", 1.0)
        self.anchors[name] = ends | {"step": step, "internal": True, "items": [item.name for item in common]}
        return name

    def _shared(self, form: str, other: str) -> list[str]:
        new, old = self._forms.items[form], self._forms.items[other]
        return sorted(key for key in new.keys() & old.keys() if new[key].scored and old[key].scored)

    def _references(self, form: str, reference: str, options: Arrivals | Link) -> tuple[str, ...]:
        """The reference form's administrations before the form's first. Random groups are those of the same day."""
        start, dates = self._first_date(form), {n: self._administrations[n].date for n in self._given[reference]}
        before, same_day = ([n for n in dates if test(dates[n])] for test in (start.__gt__, start.__eq__))
        return tuple(same_day or before if options.design == "random-groups" else before or same_day)

    def _first_date(self, form: str) -> datetime.date:
        return self._administrations[self._given[form][0]].date if self._given[form] else datetime.date.max

    def _last_date_by(self, other: str, form: str) -> datetime.date:
        dates = (self._administrations[name].date for name in self._given[other])
        return max(date for date in dates if date <= self._first_date(form))


def _link_name(reference: str, form: str) -> str:
    return f"{form} -> {reference}"


def _anchor_name(reference: str, form: str) -> str:
    return f"{reference}-{form}"


def _alike(one: Item, other: Item) -> bool:
    keyed_alike = not (one.key and other.key) or same_key(one.key, other.key)
    return keyed_alike and (one.min, one.max) == (other.min, other.max)
