"""Choosing the administrations of each link that `[arrivals]` made, once they have been checked."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate

from equichain.equating.irt.calibration_limits import FEWEST_EXAMINEES
from equichain.equating.samples.groups import FEWEST_WITH_AN_ANCHOR
from equichain.equating.samples.responses import responses_to
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan


def pooled_plan(
    plan: Plan,
    usable: Callable[[str, Link], bool],
    size: Callable[[str, Link], float],
    signed: Mapping[str, Link] | None = None,
) -> Plan:
    """The plan with each such link narrowed to what it pools. A form that has too little to pool waits, unlinked.

    `usable` says whether an administration has arrived with what a link needs, and is not held. `size` gives its
    examinees whom a link leaves in. A link that is `signed` keeps the administrations that it was published with.
    """
    if not plan.arrived.examinees:
        return plan
    links, forms = [], dict(plan.forms)
    for link in plan.links:
        if (needed := plan.arrived.examinees.get(link.label)) is None:
            links.append(link)
            continue
        published = (signed or {}).get(link.label)
        if published and {*published.new} <= {*link.new} and {*published.reference} <= {*link.reference}:
            links.append(published)
            continue
        needed = max(needed, FEWEST_EXAMINEES[link.model] if link.model else FEWEST_WITH_AN_ANCHOR)
        new, reference = ([name for name in side if usable(name, link)] for side in (link.new, link.reference))
        sizes = list(accumulate(size(name, link) for name in new))
        if awaited := _awaited(plan, link, sizes, [size(name, link) for name in reference], needed):
            form = plan.new_form(link)
            forms[form] = forms[form].model_copy(update={"waits_for": awaited})
        else:
            enough = next(count for count, total in enumerate(sizes, 1) if total >= needed)
            links.append(link.model_copy(update={"new": (*new[:enough],), "reference": (*reference,)}))
    return plan.changed(links=(*links,), forms=forms)


def has_item_scores(columns: Collection[str], link: Link) -> bool:
    """Whether a sample with these columns has the response patterns that a link reads. A classical link reads none."""
    return all(responses_to(score) in columns for score in link.item_scores)


def _awaited(plan: Plan, link: Link, sizes: Sequence[float], reference: Sequence[float], needed: int) -> str | None:
    """`sizes` are the running sums of the new form's examinees, and `reference` has those of each earlier group.

    It names the form, since the forms that rest on that one wait for the same.
    """
    form, earlier = plan.new_form(link), plan.reference_form(link)
    by_hand = f"Or list form {form}'s link by hand"
    if not sizes:
        return f"an administration of form {form} that {'has item scores and ' if link.model else ''}is not held"
    if not reference and link.model:
        return (
            f"an earlier administration of form {earlier} that has its file, with item scores, and is not held. "
            f"{by_hand}, with a method such as tucker"
        )
    if not reference:
        return f"an earlier administration of form {earlier} that has its file and is not held"
    if link.model and sum(reference) < FEWEST_EXAMINEES[link.model]:
        return (
            f"a larger reference group: before form {form} was given, form {earlier} had {sum(reference):,} examinees "
            f"with item scores, and the {link.model} model needs {FEWEST_EXAMINEES[link.model]}. Add its earlier "
            f"files. {by_hand}, with later administrations of form {earlier} or a method such as circle-arc"
        )
    if sizes[-1] < needed:
        return f"more examinees: form {form} has {sizes[-1]:,} of the {needed:,} that its link needs"
    return None
