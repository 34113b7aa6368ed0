"""A conversion's basis: what it means, whatever code computes it and however its files are saved.

The past of a published form has changed when its basis has. So nothing here may depend on later
administrations, on cuts, on the limits of checks or on the program's name. Publications hold these entries,
which makes them part of the store's format.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from equichain.pipeline.digests import fingerprint
from equichain.pipeline.ingest import columns_key, view
from equichain.pipeline.steps import Done
from equichain.pipeline.tables import TableFacts
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.records import Basis
from equichain.storage.store import Store

LAYOUT = "layout"
_NOT_SETTINGS = {"name", "new", "reference", "anchor", "design", "exclude", "unscored", "unconfirmed"}
_SHRINKING = ("shrink", "priors", "synthetic_weight")


def written(link: Link) -> dict[str, Any]:
    return link.model_dump(mode="json", exclude_defaults=True)


def link_layout(plan: Plan, link: Link) -> dict[str, Any]:
    sides = {"new": link.new, "reference": list(link.reference), "form": plan.reference_form(link)}
    return sides | {"anchor": link.anchor, "single_group": link.single_group}


def link_settings(plan: Plan, link: Link) -> dict[str, Any]:
    """Its exclusions and unscored items are left out: what they do shows in its data."""
    settings = {name: value for name, value in written(link).items() if name not in _NOT_SETTINGS}
    return settings | ({"internal": plan.anchors[link.anchor].internal} if link.anchor else {})


def fit_settings(plan: Plan, link: Link) -> dict[str, Any]:
    """What the unshrunk link depends on, besides its data."""
    settings = link_layout(plan, link) | link_settings(plan, link)
    return {name: value for name, value in settings.items() if name not in _SHRINKING}


@dataclass(frozen=True)
class Ground:
    """A plan with some reading of its files. `fixed` has the settings and data of links that stand as published."""

    store: Store
    plan: Plan
    data: Mapping[str, Done | None]
    tables: TableFacts
    fixed: Mapping[str, Any] = field(default_factory=dict)
    _links: dict[str, Any] = field(default_factory=dict)

    def views(self, link: Link) -> dict[str, Any]:
        """A digest of each sample as the link sees it."""
        columns = link.columns()
        return {
            name: view(self.store, self.data[name], columns) if name in self.data else None
            for name in link.administrations
        }

    def link_digest(self, link: Link) -> Any:
        if link.label not in self._links:
            self._links[link.label] = fingerprint([fit_settings(self.plan, link), self.views(link)])
        return self.fixed.get(link.label, self._links[link.label])

    def priors(self, link: Link, among: Collection[str] | None = None) -> dict[str, Any]:
        """A digest of each prior from which a link learns."""
        priors = {name: facts["rounded"] for name, facts in self.tables.collateral(link).items()}
        priors |= {other.label: self.link_digest(other) for other in self.plan.prior_links(link)}
        if among is None or (self.plan.collateral and not self.tables.done):
            return priors
        return {name: digest for name, digest in priors.items() if name in among}

    def basis(self, form: str, frozen: Mapping[str, Collection[str]]) -> Basis:
        """The form's own part. `frozen` has the priors that publishing fixed, by link."""
        plan, given, links = self.plan, self.plan.forms[form], self.plan.links_of[form]
        layout = {"base": plan.base, "scores": [given.min, given.max, given.step], "given": bool(given.conversion)}
        basis: Basis = {LAYOUT: layout | {"links": {link.label: link_layout(plan, link) for link in links}}}
        for link in links:
            basis[f"link:{link.label}"] = link_settings(plan, link)
            for name, digest in self.views(link).items():
                basis.setdefault(f"data:{name}", {})[columns_key(link.columns())] = digest
            basis |= {f"prior:{name}": digest for name, digest in self.priors(link, frozen.get(link.label)).items()}
        others = {"average": given.average if len(links) > 1 else None, "given": self.tables.given(form)}
        others["scale"] = self.tables.scale()
        return basis | {name: value for name, value in others.items() if value is not None}


def differences(now: Basis, was: Basis, *accepted: Basis) -> Basis:
    """What the basis now has, wherever that is neither what it was nor something accepted. None is nothing."""
    return {
        name: now.get(name)
        for name in was | now
        if now.get(name) != was.get(name) and not any(name in each and each[name] == now.get(name) for each in accepted)
    }


def describe(name: str, was: Any, now: Any) -> str:
    """One entry's change, as a sentence."""
    kind, _, subject = name.partition(":")
    if was is None or now is None:
        what = {"data": "Administration", "link": "Link", "prior": "Prior"}.get(kind)
        what = f"{what} {subject}" if what else _WHOLE[kind]
        return f"{what} was {'added' if was is None else 'removed'}."
    if kind == "link":
        return f"Link {subject} changed: {_settings(was, now)}."
    if kind == "data":
        return f"The data of {subject} changed."
    if kind == "prior":
        return f"Prior {subject} changed."
    return f"{_WHOLE[kind]} changed{f': {_settings(was, now)}' if isinstance(was, dict) else ''}."


_WHOLE = {
    LAYOUT: "Its place in the plan",
    "average": "The averaging of its links",
    "given": "Its given table",
    "scale": "The reported scale",
}


def _settings(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    def change(name: str) -> str:
        before, after = (str(side.get(name, "the default")) for side in (was, now))
        return f"{name} from {before} to {after}" if len(before + after) < 80 else f"its {name}"

    return ", ".join(change(name) for name in {**was, **now} if was.get(name) != now.get(name))
