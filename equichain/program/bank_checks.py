"""The findings on an administration of a pre-equated form: displaced items, and what post-equating would change."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from equichain.errors import EquatingError
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding, named
from equichain.program.checks.noise import critical
from equichain.program.post_equating import KnownTables, PostEquating, post_equate, why_unchecked
from equichain.program.program import Program
from equichain.schemas.limits import Limits

DISPLACEMENT, POST_EQUATING = "displacement", "post-equating"


def check_against_bank(
    program: Program, name: str, read: AdministrationDetails, known: KnownTables | None = None
) -> tuple[PostEquating | None, list[Finding]]:
    """The post-equating, if the data allow one, and the findings. Data that allow none stop nothing."""
    if reason := why_unchecked(name, read.summary):
        return None, [Finding(DISPLACEMENT, "note", name, reason, None, "item scores of 10 examinees")]
    try:
        result = post_equate(program, name, read, known)
    except EquatingError as error:
        message = f"The items of {name} could not be checked against the bank: {error}"
        return None, [Finding(DISPLACEMENT, "warning", name, message, None, "responses that fit the bank")]
    return result, bank_findings(result, program.plan.checks)


def bank_findings(result: PostEquating, limits: Limits) -> list[Finding]:
    return [*_displaced_items(result, limits), *_table_difference(result, limits)]


def _displaced_items(result: PostEquating, limits: Limits) -> Iterator[Finding]:
    count, name = int(result.displaced.sum()), result.administration
    if not count:
        return
    described = [
        f"{item} (abler examinees do worse on it: check its key)"
        if backward
        else f"{item} ({abs(shift):.2f} {'harder' if shift > 0 else 'easier'})"
        for item, shift, backward in zip(result.items, result.displacement, result.reversed, strict=True)
    ]
    message = (
        f"In {name}, {count} of {len(result.items)} items {'is' if count == 1 else 'are'} displaced from the bank by "
        f"over {limits.displacement:g} logits. In the bank's units: {named([*compress(described, result.displaced)])}."
    )
    most = 2 * count > len(result.items)
    message += " Too few are left to hold the scale. Check the bank, its D, and that the file is of this form." * most
    yield Finding(DISPLACEMENT, "hold" if most else "warning", name, message, count, f"{limits.displacement:g} logits")


def _table_difference(result: PostEquating, limits: Limits) -> Iterator[Finding]:
    """It holds when the tables differ by over the limit and surely beyond their errors, at a cut or over the examinees.

    The displaced items were picked out of many, so the errors get the same allowance for their number.
    """
    table, name, limit = result.table, result.administration, limits.route_difference
    shares = table["examinees"] / table["examinees"].sum()
    overall, overall_se = (float(np.sqrt(shares @ table[column] ** 2)) for column in ("difference", "se"))
    if not result.displaced.any() and overall < 0.005:
        return
    raw_cuts = [each.raw_cut for each in (*result.published, *result.post_equated)]
    rows = np.isin(table["raw"], [raw for raw in raw_cuts if raw is not None])
    gaps, errors = np.append(np.abs(table["difference"][rows]), overall), np.append(table["se"][rows], overall_se)
    sure = gaps > errors * result.scatter * critical(limits.hold_confidence, 2 * len(result.items))
    held = bool((sure & (gaps > limit)).any())
    at_cuts = f", and by up to {gaps[:-1].max():.2f} at a cut" if rows.any() else ""
    message = (
        f"Post-equating {name} moves form {result.form}'s table by {overall:.2f} raw points over its examinees "
        f"(standard error {overall_se:.2f}){at_cuts}; the limit is {limit:g}. {' '.join(decision_sentences(result))}"
    ).rstrip() + " `equichain postequate` shows both tables."
    message += " With `--show conversion` it writes the post-equated one, to publish as the form's conversion." * held
    yield Finding(POST_EQUATING, "hold" if held else "warning", name, message, float(gaps.max()), f"{limit:g} points")


def decision_sentences(result: PostEquating) -> Iterator[str]:
    """For each cut, what the post-equated table would do to this administration's decisions."""
    columns = result.cut_columns
    for before, after, up, down in zip(
        result.published, result.post_equated, columns["fail_to_pass"], columns["pass_to_fail"], strict=True
    ):
        first, second = ("none" if each.raw_cut is None else f"{each.raw_cut:g}" for each in (before, after))
        if first == second:
            yield f"The raw cut for {before.cut} stays at {first}, and no decision would change."
        else:
            yield (
                f"The raw cut for {before.cut} would go from {first} to {second}, and the pass rate from "
                f"{before.pass_rate:.1%} to {after.pass_rate:.1%}: {up or down:,} of {before.n:,} examinees would go "
                f"from {'fail to pass' if up else 'pass to fail'}."
            )
