"""A pre-equated form after an administration: its items against the bank, and the table that the data then give."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress
from typing import Any, cast

import numpy as np

from equichain.equating.chain.conversions import Conversion, convert, decide
from equichain.equating.chain.reporting import Decision, Reporting
from equichain.equating.curves import Curve
from equichain.equating.estimates import Estimate
from equichain.equating.flags import no_flags
from equichain.equating.irt.calibration_limits import FEWEST_WITH_ALL_FIXED
from equichain.equating.irt.items import Items
from equichain.equating.psychometrics.bank_displacement import BankDisplacement, bank_displacement
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.samples.responses import responses_to
from equichain.equating.scales import Array
from equichain.errors import DataError, EquatingError, PlanError
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.noise import critical, student
from equichain.program.needs import waiting
from equichain.program.program import Program
from equichain.readers.equating_samples import with_responses
from equichain.schemas.cuts import cut_scores
from equichain.schemas.examinee_data import AdministrationSummary, scored_frequencies
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold
from equichain.schemas.reported_scale import ReportedScale, overridden_ends

_Z = critical(0.975)


@dataclass(frozen=True, eq=False)
class PostEquating:
    """What one administration says of its form's pre-equated table. It holds no examinee's row and no key."""

    administration: str
    form: str
    n: int
    """The examinees left after the administration's exclusions, from whom the displacements come."""
    items: tuple[str, ...]
    """The scored items, in the form's order, which the next five follow."""
    difficulty: Array
    """The bank's b, or the mean of an item's steps."""
    displacement: Array
    """How much harder the item was than that."""
    displacement_se: Array
    displaced: Array
    reversed: Array
    scatter: float
    """The factor by which the checks widen the errors, for the bank's own error."""
    table: Mapping[str, Array]
    """`raw`, `published`, `post_equated`, `difference`, `se` and `examinees`, and with a scale `published_reported`
    and `post_equated_reported`. `published` is the draft if the form has no publication."""
    published: tuple[Decision, ...]
    """What each cut decides by the published table, and in `post_equated` by the other."""
    post_equated: tuple[Decision, ...]

    @property
    def displaced_items(self) -> list[str]:
        return list(compress(self.items, self.displaced))

    @property
    def item_columns(self) -> dict[str, Any]:
        numbers = {"bank_b": self.difficulty, "displacement": self.displacement, "se": self.displacement_se}
        return {"item": list(self.items), **numbers, "displaced": self.displaced, "reversed": self.reversed}

    @property
    def cut_columns(self) -> dict[str, list[Any]]:
        """Both tables rise with the raw score, so at one cut all changes are in one direction."""
        pairs = list(zip(self.published, self.post_equated, strict=True))
        gains = [round(after.n * (after.pass_rate - before.pass_rate)) for before, after in pairs]
        return {
            "cut": [each.cut for each in self.published],
            "score": [each.score for each in self.published],
            "published_raw_cut": [each.raw_cut for each in self.published],
            "post_equated_raw_cut": [each.raw_cut for each in self.post_equated],
            "n": [each.n for each in self.published],
            "published_pass_rate": [each.pass_rate for each in self.published],
            "post_equated_pass_rate": [each.pass_rate for each in self.post_equated],
            "fail_to_pass": [max(gain, 0) for gain in gains],
            "pass_to_fail": [max(-gain, 0) for gain in gains],
        }


@dataclass(frozen=True, eq=False)
class KnownTables:
    """Tables to use in place of those that the plan now gives, by form: a published one, or one with a raw cut."""

    conversions: Mapping[str, Conversion] = field(default_factory=dict)
    scale: tuple[ReportedScale | None, Reporting | None] | None = None
    """The scale on which the form's own table was published, if that is no longer the plan's."""


def why_unchecked(name: str, summary: Mapping[str, Any]) -> str | None:
    """Why an administration's items cannot be set against the bank, if they cannot."""
    if "total" not in summary.get("parts", {}) or "item_steps" not in summary:
        return f"{name} has only totals, so its items could not be checked against the bank. That needs item scores."
    if summary["examinees"] < FEWEST_WITH_ALL_FIXED:
        return (
            f"{name} has too few examinees for its items to be checked against the bank: {summary['examinees']}, "
            f"where {FEWEST_WITH_ALL_FIXED} are needed."
        )
    return None


def displacement_from_bank(group: ResponseGroup, bank: Items, limits: Limits) -> BankDisplacement:
    """The group's items against the bank, allowing for their number. Few clusters give errors that are unsure."""
    deviate = critical(limits.confidence, 2 * len(group.responses.names))
    items = bank.only(group.responses.names)
    return bank_displacement(group, items, limits.displacement, lambda units: student(deviate, max(units - 1, 2)))


def post_equate(
    program: Program, name: str, read: AdministrationDetails, known: KnownTables | None = None
) -> PostEquating:
    """`program` needs no samples. A raw cut on a linked form is left out unless that form's table is `known`."""
    plan, known, summary = program.plan, known or KnownTables(), read.summary
    form = plan.administrations[name].form
    if not plan.forms[form].pre_equated:
        raise PlanError(
            f"{name} is an administration of form {form}, which is not pre-equated. Name an administration of a "
            "form that has pre_equated = true."
        )
    if reason := why_unchecked(name, summary):
        raise DataError(reason)
    assert program.tables.bank
    bank, base = program.tables.bank.items, plan.forms[plan.base_of(form)].scale
    sample = with_responses(name, read.examinees, cast(AdministrationSummary, summary), ["total"])
    group = ResponseGroup.of([sample], [responses_to("total")])
    if group.responses.names != program.tables.form_items[form]:
        raise EquatingError(f"the scores of {name} are on other items than form {form} now has. Put its file back.")
    found = displacement_from_bank(group, bank, plan.checks)
    steps, se = found.table(bank.only(program.tables.form_items[plan.base_of(form)]))
    linked = waiting(plan, lambda *_: False)

    @cache
    def conversion(each: str) -> Conversion | None:
        return known.conversions.get(each) or (None if each in linked else program.conversion(each))

    def columns(each: str) -> Mapping[str, Array] | None:
        return table.columns if (table := conversion(each)) else None

    scale, reporting = known.scale or (plan.scale_of(form), program.reporting(form))
    before = conversion(form)
    assert before
    after = _conversion(program, form, base.min + base.step * steps, base.step * se, scale, reporting)
    date, totals = plan.administrations[name].date, (scored_frequencies(summary), np.array(summary["frequencies"]))
    cuts = cut_scores(plan, scale, date, columns) if scale else {}
    published, post_equated = (
        tuple(decide(table, reporting, name, *totals, *cut) for cut in cuts.items() if reporting)
        for table in (before, after)
    )
    names, items = summary["parts"]["total"], found.bank
    order = [items.names.index(fold(item)) for item in names]
    difficulty = np.bincount(items.item_of_step, items.difficulties) / items.maxima
    return PostEquating(
        name, form, summary["examinees"], tuple(names),
        difficulty[order], found.shifts[order], found.se[order], found.displaced[order], found.reversed[order],
        found.scatter, _side_by_side(before.columns, after.columns, totals[0]), published, post_equated,
    )  # fmt: skip


def _conversion(
    program: Program, form: str, equated: Array, se: Array, scale: ReportedScale | None, reporting: Reporting | None
) -> Conversion:
    """The post-equated table, rounded and overridden as a published one is."""
    raw = program.plan.forms[form].scale
    estimate = Estimate(form, Curve(raw, equated), no_flags(raw))
    table = convert(estimate, program.errors, program.frequencies(form), reporting, overridden_ends(scale))
    errors = {"se": se, "lower": equated - _Z * se, "upper": equated + _Z * se}
    errors |= {"scaled_se": se * reporting.scale(equated)[1]} if reporting else {}
    return replace(table, columns={**table.columns, **errors})


def _side_by_side(before: Mapping[str, Array], after: Mapping[str, Array], examinees: Array) -> dict[str, Array]:
    table = {"raw": after["raw"], "published": before["equated"], "post_equated": after["equated"]}
    table |= {"difference": (after["equated"] - before["equated"]).round(9) + 0.0, "se": after["se"]}
    if "reported" in after:
        table |= {"published_reported": before["reported"], "post_equated_reported": after["reported"]}
    return table | {"examinees": examinees}
