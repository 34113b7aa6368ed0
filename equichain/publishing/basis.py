"""A conversion's basis: the settings and data that define it, whatever code computes it and however files are saved.

It is a dictionary with an entry for each link, administration and prior, and a few for the form as a whole. A
published form is held when its basis changes; messages then say that "its past has changed". So nothing here may
depend on later administrations, on cuts, on the limits of checks or on the program's name. Publications store these
entries, which makes them part of the store's format.
"""

from collections.abc import Collection, Mapping
from typing import Any

from equichain.equating.samples.responses import responses_to
from equichain.pipeline.resolved_inputs import ResolvedInputs, link_layout, link_settings
from equichain.pipeline.views import columns_key
from equichain.storage.records import Basis

LAYOUT = "layout"
_FROZEN_IF_SET = ("scoring", "blanks")
"""A publication with no key, no rule for blanks or from store format 1 has nothing here that could change."""


def basis_of(resolved: ResolvedInputs, form: str, frozen_priors: Mapping[str, Collection[str]]) -> Basis:
    """The basis of a form's own links. `frozen_priors` has, by link, the priors that a publication was signed with."""
    plan, given, links = resolved.plan, resolved.plan.forms[form], resolved.plan.links_of[form]
    layout = {"base": plan.base_of(form), "scores": [given.min, given.max, given.step], "given": bool(given.conversion)}
    basis: Basis = {LAYOUT: layout | {"links": {link.label: link_layout(plan, link) for link in links}}}
    for link in links:
        basis[f"link:{link.label}"] = link_settings(plan, link)
        for name, digest in resolved.views(link).items():
            basis.setdefault(f"data:{name}", {})[columns_key(link.columns())] = digest
        priors = resolved.priors(link, frozen_priors.get(link.label))
        basis |= {f"prior:{name}": digest for name, digest in priors.items()}
    scoring = resolved.scoring.get(form)
    others = {
        "average": given.average if len(links) > 1 else None,
        "given": resolved.given(form) if given.conversion else None,
        "bank": resolved.banked(form),
        "scale": resolved.scale(form),
        "scoring": scoring and scoring.digest,
        "blanks": plan.data.blank if scoring and plan.data.blank != "refuse" else None,
    }
    return basis | {name: value for name, value in others.items() if value is not None}


def differences(now: Basis, was: Basis, *accepted: Basis) -> Basis:
    """The entries of `now` that match neither `was` nor a change that was `accepted`. A removed entry is None."""
    return {
        name: now.get(name)
        for name in was | now
        if now.get(name) != was.get(name)
        and (name in was or name not in _FROZEN_IF_SET)
        and not any(name in each and each[name] == now.get(name) for each in accepted)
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
        before, after = (any(responses_to("") in columns for columns in each) for each in (was, now))
        if before != after:
            how = "now" if after else "no longer"
            return f"{subject} is {how} read by its item scores, so its data cannot be compared with those signed."
        return f"The data of {subject} changed."
    if kind == "bank":
        return "The bank changed for its items or its base form's, or other items now make one of those forms."
    if kind == "prior":
        return f"Prior {subject} changed."
    return f"{_WHOLE[kind]} changed{f': {_settings(was, now)}' if isinstance(was, dict) else ''}."


_WHOLE = {
    LAYOUT: "Its place in the plan",
    "average": "The averaging of its links",
    "given": "Its given table",
    "bank": "Its pre-equating from the bank",
    "scale": "The reported scale",
    "scoring": "The key, or the set of scored items,",
    "blanks": "The rule for blank items",
}


def _settings(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    def change(name: str) -> str:
        before, after = (str(side.get(name, "the default")) for side in (was, now))
        words = name.replace("further_anchors", "the anchors after the first")
        return f"{words} from {before} to {after}" if len(before + after) < 80 else f"its {words}"

    return ", ".join(change(name) for name in {**was, **now} if was.get(name) != now.get(name))
