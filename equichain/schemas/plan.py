"""The plan: a program's forms, administrations and links, checked against each other."""

import datetime
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, InstanceOf, model_validator
from pydantic.json_schema import SkipJsonSchema

from equichain.errors import PlanError, suggest
from equichain.schemas.bank import BankFile
from equichain.schemas.forms import Administration, Anchor, Form
from equichain.schemas.limits import Limits
from equichain.schemas.links import Collateral, Link
from equichain.schemas.model import Model, Name
from equichain.schemas.operations import Operations
from equichain.schemas.reading import Reading
from equichain.schemas.reported_scale import Cut, ReportedScale, Restart

MAX_FORMS = 2_000
RESERVED_COLUMNS = ("total", "id", "count")


@dataclass(frozen=True)
class Arrived:
    """What `[arrivals]` made of the files. None of this is stored: the links that result are."""

    patterns: tuple[str, ...] = ()
    """Those of the data files and of the item lists."""
    administrations: frozenset[str] = frozenset()
    examinees: Mapping[str, int] = field(default_factory=dict)
    """For each link whose administrations are still to be chosen, the examinees that its new group needs."""
    unplaced: Mapping[str, str] = field(default_factory=dict)
    """Each file that makes no administration, and why."""


class PlanSettings(Model):
    """The keys that a written plan and a completed one have alike."""

    name: Name = "Testing program"
    base: Name
    """The form on whose raw scale every form is put."""
    administrations: dict[Name, Administration] = Field(default_factory=dict, max_length=10 * MAX_FORMS)
    links: tuple[Link, ...] = Field(default=(), max_length=5 * MAX_FORMS)
    collateral: tuple[Collateral, ...] = ()
    bank: BankFile | None = None
    scale: ReportedScale | None = None
    restarts: tuple[Restart, ...] = ()
    data: Reading = Field(default_factory=Reading)
    checks: Limits = Field(default_factory=Limits)
    operations: Operations = Field(default_factory=Operations)


class Plan(PlanSettings):
    """A plan that lists every form, anchor, administration and link, as it was written or as it was completed."""

    forms: dict[Name, Form] = Field(max_length=MAX_FORMS)
    anchors: dict[Name, Anchor] = Field(default_factory=dict)
    arrived: SkipJsonSchema[InstanceOf[Arrived]] = Field(default=Arrived(), exclude=True)

    @property
    def title(self) -> str:
        later = (f", and from {each.since} on that of form {self.printed(each.form)}" for each in self.restarts)
        return f"{self.name}, on the scale of form {self.base}{''.join(later)}"

    def without_link(self, form: str) -> str:
        """What stands in place of the methods of a form that has no link."""
        given = self.forms[form]
        if given.pre_equated:
            return "pre-equated from the bank"
        return "no link yet" if given.waits_for else "given table" if given.conversion else "base"

    def printed(self, form: str) -> str:
        """The name on a form's booklet: its own, or that of the form of which it is an edition."""
        return self.forms[form].edition_of or form

    def edition(self, form: str, date: datetime.date) -> str:
        """The edition of a printed form that is in force on a date."""
        editions = {each.since: name for name, each in self.forms.items() if each.edition_of == form}
        return next((editions[day] for day in sorted(filter(None, editions), reverse=True) if day <= date), form)

    def new_form(self, link: Link) -> str:
        return self.administrations[link.new[0]].form

    def reference_form(self, link: Link) -> str:
        first = link.reference[0] if link.single_group else self.administrations[link.reference[0]].form
        return self._as_reference(first, self.new_form(link))

    def other_form(self, link: Link, form: str) -> str | None:
        """The other form that a link's examinees on `form` took, if its design has them take both."""
        if link.counterbalanced:
            return self.administrations[(link.reference if form == self.new_form(link) else link.new)[0]].form
        return link.other_form

    def _as_reference(self, form: str, new_form: str) -> str:
        """After a restart, a link to the restart's form goes to the new base, whenever its examinees sat."""
        return base if self.restarts and self.forms[base := self.base_of(new_form)].continues == form else form

    def base_of(self, form: str) -> str:
        """The form on whose raw scale a form is put: the plan's base, or that of a restart."""
        return scale.form if isinstance(scale := self.scale_of(form), Restart) else self.base

    def scale_of(self, form: str) -> ReportedScale | None:
        """The scale on which a form is reported."""
        return next((each for each in self.restarts if each.since == self.forms[form].scale_from), self.scale)

    def form_of_cut(self, cut: Cut, scale: ReportedScale) -> str:
        """The form, or its edition, on which a raw cut is stated: that of the day when the cut takes effect."""
        start = scale.since if isinstance(scale, Restart) else datetime.date.min
        return self.edition(str(cut.form), max(start, cut.since or start))

    def date(self, link: Link) -> datetime.date:
        """The date of the last administration in the link's new group."""
        return max(self.administrations[name].date for name in link.new)

    def with_links(self, links: Iterable[Link]) -> "Plan":
        """The same plan with other links."""
        return self.changed(links=(*links,))

    def changed(self, **keys: object) -> "Plan":
        """The same plan with other values for some keys, checked again."""
        return Plan.model_validate({name: getattr(self, name) for name in self.model_fields_set} | keys)

    def require_form(self, form: str) -> None:
        """Refuse a request about a form that the plan does not have."""
        if form not in self.forms:
            raise PlanError(f"The plan has no form '{form}'. {suggest(form, self.forms)}")

    @cached_property
    def link(self) -> dict[str, Link]:
        """Each link by its label."""
        return {link.label: link for link in self.links}

    @cached_property
    def links_of(self) -> dict[str, list[Link]]:
        """Each form's own links, in the plan's order."""
        links: dict[str, list[Link]] = {form: [] for form in self.forms}
        for link in self.links:
            links[self.new_form(link)].append(link)
        return links

    @cached_property
    def links_using(self) -> dict[str, list[Link]]:
        """The links that read each administration."""
        links: dict[str, list[Link]] = {name: [] for name in self.administrations}
        for link in self.links:
            for name in link.administrations:
                links[name].append(link)
        return links

    @cached_property
    def timeline(self) -> list[str]:
        """The administrations, by date and then by name."""
        return sorted(self.administrations, key=lambda name: (self.administrations[name].date, name))

    @cached_property
    def administrations_of(self) -> dict[str, list[str]]:
        """Each form's administrations, by date."""
        names: dict[str, list[str]] = {form: [] for form in self.forms}
        for name in self.timeline:
            names[self.administrations[name].form].append(name)
        return names

    @cached_property
    def forms_in_file(self) -> dict[tuple[str | None, str | None], set[str]]:
        """The forms whose administrations name each file and sheet."""
        forms: dict[tuple[str | None, str | None], set[str]] = {}
        for each in self.administrations.values():
            forms.setdefault((each.file, each.sheet), set()).add(each.form)
        return forms

    @cached_property
    def references(self) -> dict[str, list[str]]:
        """The forms to which each form is linked."""
        return {form: list(dict.fromkeys(map(self.reference_form, links))) for form, links in self.links_of.items()}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """Every form, after the forms that it rests on."""
        return tuple(TopologicalSorter({self.base: [], **self.references}).static_order())

    def chain(self, form: str) -> list[str]:
        """The forms that a form rests on, in order, and then the form itself."""
        needed, pending = {form: self.references[form]}, [form]
        while pending:
            for reference in self.references[pending.pop()]:
                if reference not in needed:
                    needed[reference] = self.references[reference]
                    pending.append(reference)
        return list(TopologicalSorter(needed).static_order())

    def prior_links(self, link: Link) -> list[Link]:
        """The program's own links from which a shrunk link learns, oldest first."""
        if link.shrink in (None, "synthetic"):
            return []
        earlier = self._links_by_date[: bisect_left(self._links_by_date, self.date(link), key=self.date)]
        if link.priors is None:
            return earlier
        return [other for other in earlier if not {other.label, *other.new}.isdisjoint(link.priors)]

    @cached_property
    def _links_by_date(self) -> list[Link]:
        """The links that can be priors, oldest first."""
        measured = (link for link in self.links if link.method != "identity")
        return sorted(measured, key=lambda link: (self.date(link), link.label))

    def learns_from(self, link: Link, name: str, date: datetime.date) -> bool:
        """Whether a collateral equating of this name and date is among a link's priors."""
        wanted = link.priors is None or name in link.priors
        return link.shrink not in (None, "synthetic") and date < self.date(link) and wanted

    @cached_property
    def banked_forms(self) -> list[str]:
        """The forms whose scored items must be in the bank: each pre-equated form, and its base form."""
        pre_equated = [name for name, form in self.forms.items() if form.pre_equated]
        return list(dict.fromkeys([*pre_equated, *map(self.base_of, pre_equated)]))

    @cached_property
    def ragged_forms(self) -> set[str]:
        """The forms that rest on unsmoothed percentile ranks, or on a given table, which is often rounded."""
        ragged: set[str] = set()
        for form in self.order:
            unsmoothed = any(
                link.definition.stages and not (link.presmooth or link.postsmooth) for link in self.links_of[form]
            )
            if unsmoothed or self.forms[form].conversion or not ragged.isdisjoint(self.references[form]):
                ragged.add(form)
        return ragged

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _known("base", self.base, "form", self.forms)
        for name, administration in self.administrations.items():
            _known(f"administrations.{name}.form", administration.form, "form", self.forms)
        self._check_anchor_names()
        self._check_scales()
        labels: set[str] = set()
        for number, link in enumerate(self.links, 1):
            self._check_link(f"links[{number}]", link)
            if link.label in labels:
                raise ValueError(
                    f"links[{number}]: another link is also called '{link.label}'. "
                    'Remove the repeat, or give this one its own name = "…".'
                )
            labels.add(link.label)
        for name in (name for name, form in self.forms.items() if form.pre_equated):
            self._check_pre_equated(name)
        self._check_routes()
        return self

    def _check_pre_equated(self, name: str) -> None:
        form, base, key = self.forms[name], self.base_of(name), f"forms.{self.printed(name)}"
        if name == base:
            raise ValueError(f"{key}: is the base, which needs no table. Delete pre_equated, or choose another base.")
        if form.conversion or self.links_of[name]:
            other = "a given conversion" if form.conversion else "a link of its own"
            raise ValueError(f"{key}: is pre-equated, and also has {other}. Keep one.")
        if not self.bank:
            raise ValueError(f'{key}: is pre-equated, but the plan has no bank. Add [bank], with file = "bank.csv".')
        for each in (each for each in (name, base) if self.forms[each].items is None):
            raise ValueError(
                f"forms.{self.printed(each)}: pre-equating {name} to {base} needs the items of both, to find them in "
                'the bank. Add items = "…".'
            )

    def _check_scales(self) -> None:
        if len({each.since for each in self.restarts}) < len(self.restarts):
            raise ValueError("restarts: two have the same from. Give each its own date.")
        for restart in self.restarts:
            _known("restarts.form", restart.form, "form", self.forms)
        for scale in filter(None, (self.scale, *self.restarts)):
            for name, cut in ((each, cut) for each in scale.cuts for cut in scale.history(each) if cut.form):
                _known(key := f"cuts.{name}.form", form := self.form_of_cut(cut, scale), "form", self.forms)
                if self.scale_of(form) != scale:
                    raise ValueError(f"{key}: form {form} is not on this cut's scale. Name a form that is.")
                if abs(self.forms[form].scale.points - cut.raw).min() > 1e-9:
                    raise ValueError(f"cuts.{name}.raw: {cut.raw:g} is not a possible score on form {form}.")

    def _check_anchor_names(self) -> None:
        first = {name: name for name in RESERVED_COLUMNS}
        for name in self.anchors:
            if clash := first.get(column := name.strip().casefold()):
                raise ValueError(f"anchors.{name}: its column would clash with '{clash}'. Rename it.")
            first[column] = name

    def _check_link(self, key: str, link: Link) -> None:
        if link.single_group:
            _known(f"{key}.reference", link.reference[0], "form", self.forms)
        for side, names in (("new", link.new), ("reference", link.reference_administrations)):
            for name in names:
                self._check_administration(f"{key}.{side}", name)
                forms = {self.administrations[each].form for each in (name, names[0])}
                if len({self._as_reference(form, self.new_form(link)) for form in forms}) > 1:
                    raise ValueError(
                        f"{key}.{side}: pooled administrations must be of one form, but {names[0]} "
                        f"and {name} are not. Give each form its own link."
                    )
        if self.new_form(link) == self.reference_form(link):
            raise ValueError(
                f"{key}: both sides are form {self.new_form(link)}, which needs no equating to itself. "
                "Remove the link, or correct an administration's form."
            )
        if (base := self.base_of(self.new_form(link))) != self.base_of(self.reference_form(link)):
            raise ValueError(
                f"{key}: form {self.new_form(link)} is on the scale of form {base}, and form "
                f"{self.reference_form(link)} is not. Link it to a form on its own scale, or correct a date."
            )
        for name in link.anchors:
            _known(f"{key}.anchor", name, "anchor", self.anchors)
            anchor = self.anchors[name]
            if getattr(link.presmooth, "impossible", None) == "empty" and not anchor.internal:
                raise ValueError(
                    f"{key}.presmooth: with external anchor {name}, no cell is impossible. Remove impossible."
                )
            for form in (self.new_form(link), self.reference_form(link)):
                if anchor.internal and anchor.scale.span > self.forms[form].scale.span:
                    raise ValueError(
                        f"{key}.anchor: internal anchor {name} is longer than form {form}. "
                        "Correct a max, or say internal = false."
                    )

    def _check_administration(self, key: str, name: str) -> None:
        if name not in self.administrations and (given := self.administrations_of.get(name)):
            raise ValueError(f"{key}: '{name}' is a form. Name one of its administrations, such as '{given[0]}'.")
        _known(key, name, "administration", self.administrations)

    def _check_routes(self) -> None:
        for form, links in self.links_of.items():
            given = self.forms[form].has_own_table
            if form == (base := self.base_of(form)) and (links or given):
                raise ValueError(
                    f"base: form {form} is the base, so it takes no link or conversion of its own. "
                    "Swap that link's new and reference, or choose another base."
                )
            if given and links:
                raise ValueError(f"forms.{form}: has both a given conversion and a link. Keep one.")
            methods = [link.method for link in links]
            if self.forms[form].average == "minimum-variance" and len(links) > 1 and "identity" in methods:
                raise ValueError(
                    f"forms.{form}.average: an identity link has no variance, so it would take all the weight. "
                    'Use "equal", or shrink = "synthetic" on the other link.'
                )
            if form != base and not (given or links or self.forms[form].waits_for):
                raise ValueError(
                    f"forms.{form}: has no route to the base form {base}. "
                    "Add a link whose new administration is of this form, give its conversion, or pre-equate it."
                )
        try:
            _ = self.order
        except CycleError as error:
            cycle = " -> ".join(reversed(error.args[1]))
            raise ValueError(f"links: {cycle} is a cycle. Point every link toward the base.") from None


def _known(key: str, name: str, kind: str, declared: Collection[str]) -> None:
    if name not in declared:
        raise ValueError(f"{key}: there is no {kind} '{name}'. {suggest(name, declared)}")
