"""Drafting a new form's link to the forms that a plan has already."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from equichain.errors import DataError, EquichainError
from equichain.program.checks.screenings import Screenings
from equichain.readers.administration import read_sample
from equichain.readers.item_lists import corrected, listed
from equichain.readers.source_files import file_bytes, merged_reading, source_files, source_spec
from equichain.scaffold.draft_links import (
    Pairing,
    anchored,
    better,
    by_form,
    choose_method,
    drafted_link,
    random_groups,
)
from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.lengths import match_length
from equichain.scaffold.profiles import profiles
from equichain.schemas.links import Link, LinkOptions, Presmooth, methods_for
from equichain.schemas.plan import Plan
from equichain.schemas.reading import fold

_CARRIED = set(LinkOptions.model_fields) - {"design", "unscored", "exclude", "anchor_reliability"}


def link_to_plan(entries: DraftPlan, own: list[DataFile], plan: Plan, folder: Path) -> None:
    """Add to `entries` a link from the form of `own`, and its anchor if the plan lacks it."""
    earlier = list(_sound_administrations(plan, folder, own))
    pairing = _pairing(own, earlier)
    # The drafting adjusts forms and administrations to fit. Those of the plan are copies here, and stay as they are.
    draft = DraftPlan("", dict(entries.forms), administrations=dict(entries.administrations))
    draft.forms |= {
        name: PlanTable(form.model_dump(include={"max", "min", "step"})) for name, form in plan.forms.items()
    }
    draft.anchors = {
        name: PlanTable(each.model_dump(include={"max", "internal"})) for name, each in plan.anchors.items()
    }
    draft.administrations |= {file.name: PlanTable({}) for file in pairing.reference}
    link = drafted_link(draft, pairing, earlier, [*earlier, *own], {})
    reference = pairing.reference[0].form
    draft.forms[reference].keys["max"] = plan.forms[reference].max
    internal = "anchor" in link.keys and draft.anchors[link.keys["anchor"]].keys.get("internal", False)
    _follow_latest(link, plan, pairing, internal)
    if blank := next(filter(None, (draft.administrations[one.name].keys for one in pairing.reference)), None):
        link.guess("exclude", link.keys.get("exclude", []) + blank["exclude"], "these examinees are left out")
    if (anchor := link.keys.get("anchor")) in plan.anchors:
        link.unconfirmed.pop("anchor", None)
        if (header := pairing.new[0].entry.keys.get("columns", {}).get(anchor)) is not None:
            link.unconfirmed["anchor"] = f"the column '{header}' was taken for {anchor}, as in the last administration"
    elif anchor:
        entries.anchors[anchor] = draft.anchors[anchor]
    if not own[0].sized:
        match_length(draft, link, own, pairing.reference)
    entries.links.append(link)


def _pairing(own: list[DataFile], earlier: list[DataFile]) -> Pairing:
    """Through the best anchor, to a form's administrations before the new form's first, or else on that day."""
    if not earlier:
        raise DataError(
            "No administration up to its date has a file that can be read and is not held. "
            "Check its date and `equichain status`, or list its link by hand."
        )
    best = None
    for given in by_form(earlier).values():
        before = [one for one in given if one.profile.date != own[0].profile.date]
        best = better(best, (anchored(own, before) if before else None) or anchored(own, given))
    return best or random_groups(own, by_form(earlier)[earlier[-1].form])


def _follow_latest(link: PlanTable, plan: Plan, pairing: Pairing, internal: bool) -> None:
    """Take the method and options of the latest link whose method suits this design. Identity is never passed on."""
    methods = methods_for("anchor" in link.keys)
    suited = [each for each in plan.links if each.method != "identity" and not plan.forms[plan.new_form(each)].since]
    suited = [each for each in suited if each.method in methods and bool(each.anchor) == ("anchor" in link.keys)]
    if not (latest := max(reversed(suited), key=plan.date, default=None)):
        choose_method(link, pairing.n, on_shrunk=False)
        return
    options = carried_options(latest, internal)
    rules = [rule for rule in latest.exclude if rule.column and fold(rule.column) not in map(fold, plan.anchors)]
    link.keys |= options | (
        {"exclude": [one.model_dump(mode="json", exclude_defaults=True) for one in rules]} if rules else {}
    )
    link.notes["method"] = f"as for form {plan.new_form(latest)}; the smaller group has {pairing.n:,} examinees"


def carried_options(link: Link, internal: bool) -> dict[str, Any]:
    """A link's options that mean the same in a later link between two groups, whose anchor may be `internal`."""
    unsuited: dict[str, Any] = {"weight": True} if link.counterbalanced else {}
    if isinstance(link.presmooth, Presmooth):
        unsuited["presmooth"] = {*["cross"] * link.both_forms, *["impossible"] * (not internal)}
    return link.model_dump(mode="json", include=_CARRIED, exclude=unsuited, exclude_defaults=True)


def _sound_administrations(plan: Plan, folder: Path, own: list[DataFile]) -> Iterator[DataFile]:
    """Those up to the new form's first date that can be read and are not held, by date."""
    found, details = {}, {}
    # Their columns of scores matter only if the new form has one that may be an anchor, or has no known length.
    by_columns = any(one.profile.others for one in own) or not own[0].sized
    for name in plan.timeline:
        each, first = plan.administrations[name], own[0].profile.date
        if each.file and first and each.date <= first and not plan.forms[each.form].waits_for:
            with suppress(EquichainError):
                spec = source_spec(plan, name)
                sources = source_files(spec, folder, {})
                sample, details[name] = read_sample(spec, sources)
                profile = by_columns and _profile(plan, name, folder)
                file = DataFile(name, profile or FileProfile(each.file, "items"), each.form)
                file.profile.n, file.profile.date = int(sample.n), each.date
                if spec.items:
                    items = corrected(listed(spec.items.items, sources), spec.items)
                    file.item_max = {key: item.max for key, item in items.items() if item.scored}
                    file.key = (
                        FileProfile("", "item list", key=items) if all(one.key for one in items.values()) else None
                    )
                found[name] = file
    held = Screenings(plan, details, {}).held
    return (file for name, file in found.items() if name not in held)


def _profile(plan: Plan, name: str, folder: Path) -> FileProfile | None:
    """What the administration's file holds, if that can be told from its headers."""
    each = plan.administrations[name]
    with suppress(DataError):
        found, _ = profiles(str(each.file), file_bytes(folder, str(each.file)), merged_reading(plan, name))
        for one in found:
            if not one.part or fold(one.form or "").removeprefix("form ") == fold(plan.printed(each.form)):
                if not plan.forms[each.form].items:
                    one.drop_answers()
                return one
    return None
