"""How an anchor was put together, by the item lists: where its items stand on each form, and what they cover."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, floor
from typing import Any

import numpy as np

from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding, named
from equichain.program.checks.noise import graded
from equichain.schemas.limits import Limits
from equichain.schemas.links import Link
from equichain.schemas.reading import fold

Summary = Mapping[str, Any]
ROUNDING = 1e-9


def assembly_findings(link: Link, sides: Sequence[AdministrationDetails], limits: Limits) -> Iterator[Finding]:
    """`sides` are the link's administrations. Pooled ones are of one form, so the first with item scores serves."""
    column = link.own(str(link.anchor))
    new, reference = (
        next((side.summary for side in group if column in side.summary.get("parts", {})), None)
        for group in (sides[: len(link.new)], sides[len(link.new) :])
    )
    if new and reference:
        yield from _position_findings(link, new["parts"][column], new, reference, limits)
    for role, summary in (("new", new), ("reference", reference)):
        if summary and (finding := _content_finding(link, role, summary["parts"][column], summary, limits)):
            yield finding
            return


def _position_findings(
    link: Link, items: Sequence[str], new: Summary, reference: Summary, limits: Limits
) -> Iterator[Finding]:
    """Moves in both directions act as drift, which `se` measures. A move of the whole anchor biases the link."""
    now, before = _positions(new), _positions(reference)
    common = [item for item in items if fold(item) in now and fold(item) in before]
    # Numbers that agree throughout may be a bank's, which say nothing of a form.
    if all(now[fold(item)] == before[fold(item)] for item in common):
        return
    now, before = _shares(now), _shares(before)
    moves = np.array([now[fold(item)] - before[fold(item)] for item in common])
    far, mean = np.abs(moves) > limits.item_move + ROUNDING, float(moves.mean())
    whole = abs(mean) > limits.anchor_move + ROUNDING
    if not (whole or far.any()):
        return
    limit = f"{limits.anchor_move:.0%} on average, {limits.item_move:.0%} for an item"
    message = (
        f"On average the items of anchor {link.anchor} stand {abs(mean):.0%} of the form's length "
        f"{'later' if mean > 0 else 'earlier'} on the new form (limit: {limit})."
    )
    if far.any():
        later, earlier = int((moves[far] > 0).sum()), int((moves[far] < 0).sum())
        way = f"{later} later and {earlier} earlier" if later and earlier else f"all {'later' if later else 'earlier'}"
        listed = named([f"{common[at]} ({moves[at]:+.0%})" for at in np.flatnonzero(far)])
        message += f" {far.sum()} of {len(common)} moved far, {way}: {listed}."
    if whole:
        message += (
            " Items are often harder late in a form, and no standard error shows a shift that they share. Compare a "
            "link through items that kept their places, and keep the places on later forms."
        )
    yield Finding("item position", graded(False, whole), link.label, message, mean, limit)


def _positions(summary: Summary) -> dict[str, float]:
    """By folded name, the position of each of the total's items, or nothing if they are not known.

    A list's rows may be sorted in any way, unless a response string is read by them. Numbers that repeat count
    within a section or a passage.
    """
    items, given = summary["parts"]["total"], summary.get("positions", {})
    if len({given[item] for item in items if item in given}) == len(items):
        return {fold(item): given[item] for item in items}
    in_strings = summary["layout"] == "responses" and "responses" in summary["headers"]
    return {fold(item): place for place, item in enumerate(items, 1)} if in_strings else {}


def _shares(positions: Mapping[str, float]) -> dict[str, float]:
    """The share of the form that lies before each item's middle."""
    ordered = sorted(positions, key=positions.__getitem__)
    return {item: (place + 0.5) / len(ordered) for place, item in enumerate(ordered)}


def _content_finding(link: Link, role: str, items: Sequence[str], summary: Summary, limits: Limits) -> Finding | None:
    """The share of the anchor's items that would have to be replaced to mirror the form, to the nearest whole items."""
    contents = summary.get("contents", {})
    form, anchor = (Counter(contents[i] for i in part if i in contents) for part in (summary["parts"]["total"], items))
    # A column that is mostly blank describes neither.
    if 2 * form.total() <= len(summary["parts"]["total"]) or 2 * anchor.total() <= len(items):
        return None
    due = {area: anchor.total() * form[area] / form.total() for area in form | anchor}
    surplus = sum(max(0, anchor[area] - ceil(count)) for area, count in due.items())
    lacking = sum(max(0, floor(count) - anchor[area]) for area, count in due.items())
    if (share := max(surplus, lacking) / anchor.total()) <= limits.anchor_content + ROUNDING:
        return None
    gaps = sorted(due, key=lambda area: (anchor[area] - due[area], area))
    most, least = (
        f"'{area}' is {anchor[area] / anchor.total():.0%} of it and {form[area] / form.total():.0%} of the form"
        for area in (gaps[-1], gaps[0])
    )
    limit = f"at most {limits.anchor_content:.0%}"
    message = (
        f"Anchor {link.anchor} would mirror the {role} form's content only with {share:.0%} of its items replaced "
        f"(limit: {limit}): {most}, and {least}. If the groups' strengths differ by area, the link is biased. "
        "Compare their results by area, and choose later anchors in the form's proportions."
    )
    return Finding("anchor content", "warning", link.label, message, share, limit)
