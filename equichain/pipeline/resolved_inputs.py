"""A plan together with the results of reading its files, and digests of the parts that steps and publications use."""

import datetime
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from equichain.pipeline.digests import digest_of
from equichain.pipeline.views import view
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.stored_steps import PENDING, StoredAdministration, StoredScoring, StoredTables

_NOT_SETTINGS = {"name", "new", "reference", "anchor", "design", "exclude", "unscored", "unconfirmed"}
_SHRINKING = ("shrink", "priors", "synthetic_weight")


def written(link: Link) -> dict[str, Any]:
    """A link's keys, as the plan has them."""
    return link.model_dump(mode="json", exclude_defaults=True)


def link_layout(plan: Plan, link: Link) -> dict[str, Any]:
    """What a link joins, and by which design."""
    new = link.new[0] if len(link.new) == 1 else list(link.new)
    sides = {"new": new, "reference": list(link.reference), "form": plan.reference_form(link)}
    design = {"anchor": link.anchor, "single_group": link.single_group}
    return sides | design | ({"counterbalanced": True} if link.counterbalanced else {})


def link_settings(plan: Plan, link: Link) -> dict[str, Any]:
    """A link's method and options. Its exclusions and unscored items are left out: what they do shows in its data."""
    settings = {name: value for name, value in written(link).items() if name not in _NOT_SETTINGS}
    return settings | ({"internal": plan.anchors[link.anchor].internal} if link.anchor else {})


def fit_settings(plan: Plan, link: Link) -> dict[str, Any]:
    """What the unshrunk link depends on, besides its data."""
    settings = link_layout(plan, link) | link_settings(plan, link) | {"method": link.fitted_method}
    return {name: value for name, value in settings.items() if name not in _SHRINKING}


@dataclass(frozen=True)
class ResolvedInputs:
    """A digest here is `PENDING` while a file that it depends on has yet to be read."""

    plan: Plan
    data: Mapping[str, StoredAdministration]
    """Each administration that has arrived."""
    tables: StoredTables | None
    """None if the plan names no given conversion, pre-equated form, scale file or collateral."""
    scoring: Mapping[str, StoredScoring]
    """The key of each form that has items."""
    link_digests: dict[str, str] = field(default_factory=dict)
    """Those that `link_digest` has worked out. It may start with those of links that stay as they were published."""

    def views(self, link: Link) -> dict[str, str | None]:
        """A digest of each sample as the link sees it."""
        columns = link.columns()
        return {name: view(self.data[name], columns) if name in self.data else None for name in link.administrations}

    def link_digest(self, link: Link) -> str:
        """A digest of an unshrunk link's settings and data."""
        if link.label not in self.link_digests:
            self.link_digests[link.label] = digest_of([fit_settings(self.plan, link), self.views(link)])
        return self.link_digests[link.label]

    def priors(self, link: Link, among: Collection[str] | None = None) -> dict[str, str]:
        """A digest of each prior from which a link learns, or of those that are `among` some names."""
        priors = {name: facts["rounded"] for name, facts in self.collateral(link).items()}
        priors |= {other.label: self.link_digest(other) for other in self.plan.prior_links(link)}
        if among is None or (self.plan.collateral and self.tables and self.tables.pending):
            return priors
        return {name: digest for name, digest in priors.items() if name in among}

    def collateral(self, link: Link) -> dict[str, dict[str, str]]:
        """The `digest` and the `rounded` digest of each collateral equating from which a link learns."""
        if link.shrink in (None, "synthetic") or not (self.plan.collateral and self.tables):
            return {}
        if self.tables.pending:
            return {"collateral": {"digest": PENDING, "rounded": PENDING}}
        return {
            name: facts
            for name, facts in self.tables.collateral.items()
            if self.plan.learns_from(link, name, datetime.date.fromisoformat(facts["date"]))
        }

    def given(self, form: str) -> str | None:
        """An exact digest of the form's given conversion, or of the bank's parameters behind its table."""
        if not (self.plan.forms[form].has_own_table and self.tables):
            return None
        return PENDING if self.tables.pending else self.tables.given[form]

    def banked(self, form: str) -> str | None:
        """The digest by which a pre-equated form's publication knows the parameters of its items and its base's."""
        if not (self.plan.forms[form].pre_equated and self.tables):
            return None
        return PENDING if self.tables.pending else self.tables.banked[form]

    def scale(self, form: str) -> dict[str, Any] | None:
        """A form's reported scale without its cuts, the same whether its points are in the plan or in a file."""
        if not (scale := self.plan.scale_of(form)):
            return None
        points = [list(point) for point in scale.points] if scale.points else self.tables and self.tables.scale
        others = scale.model_dump(
            mode="json", exclude_defaults=True, exclude={"points", "file", "cuts", "form", "since"}
        )
        return {"points": points} | others
