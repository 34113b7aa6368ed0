"""What a form's conversion takes on trust: guesses that nobody has confirmed, a design, and absent collateral."""

from collections.abc import Iterator

from equichain.program.checks.findings import Finding
from equichain.program.plan_tables import Tables
from equichain.schemas.guesses import TO_CONFIRM
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan


def unconfirmed_findings(plan: Plan, form: str) -> Iterator[Finding]:
    parts = [("form", form, guess) for guess in plan.forms[form].unconfirmed]
    links = [("link", link.label, guess) for link in plan.links_of[form] for guess in link.unconfirmed]
    for kind, name, guess in (*parts, *links):
        limit = "no unconfirmed guess"
        message = (
            f"Nobody has confirmed a guess about {kind} {name} (limit: {limit}). Check that {TO_CONFIRM[guess]}. "
            f'Then delete "{guess}" from the {kind}\'s unconfirmed list in the plan, or the whole line.'
        )
        yield Finding("unconfirmed", "hold", name, message, None, limit)


def design_findings(plan: Plan, link: Link) -> Iterator[Finding]:
    """Groups that are drawn at random sit together, so other dates suggest an anchor that was left out."""
    dates = {plan.administrations[name].date for name in link.administrations}
    if not (link.anchor or link.design or link.method == "identity") and len(dates) > 1:
        limit = "one date, or a stated design"
        message = (
            f"It has no anchor, so it takes groups of different dates to be equally able (limit: {limit}). "
            'Name an anchor, or say design = "random-groups" if they are.'
        )
        yield Finding("unstated design", "warning", link.label, message, None, limit)


def collateral_findings(plan: Plan, link: Link, tables: Tables) -> Iterator[Finding]:
    if link.shrink in (None, "synthetic") or link.priors is not None:
        return
    if absent := [name for name, date in tables.absent.items() if date < plan.date(link).isoformat()]:
        limit = "none absent"
        message = (
            f"It is shrunk without {len(absent)} of the collateral plans' earlier links, such as {absent[0]}, whose "
            f"files are absent (limit: {limit}). Restore the files, or list the link's priors."
        )
        yield Finding("absent collateral", "warning", link.label, message, len(absent), limit)
