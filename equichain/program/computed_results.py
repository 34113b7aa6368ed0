"""A form's results, computed from a `Program`. `evaluate` returns these, a run stores them, `reproduce` checks them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import numpy as np

from equichain.equating.chain.conversions import Conversion, decide
from equichain.equating.chain.reporting import Decision, Reporting
from equichain.equating.irt.items import IrtModel
from equichain.equating.irt.methods import IRT_METHODS
from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.form_checks import form_checks
from equichain.program.comparison import Comparison, compare, usual_methods, with_item_scores
from equichain.program.form_results import FormResults
from equichain.program.needs import waiting
from equichain.program.program import Program
from equichain.schemas.cuts import check_cuts, cut_scores
from equichain.schemas.examinee_data import scored_frequencies
from equichain.schemas.links import Link

MOST_CELLS = 15_000
"""The largest table of scores that is presmoothed for a comparison that nobody asked for."""


class ComputedResults(FormResults):
    """`details` has the summary and item statistics of each administration that has arrived, for the checks."""

    def __init__(self, program: Program, form: str, details: Mapping[str, AdministrationDetails]) -> None:
        self.program, self.details, self._form = program, details, form

    def loaders(self) -> Mapping[str, Callable[[], Any]]:
        program, form, links = self.program, self._form, self.program.plan.links_of[self._form]
        return {
            "form": lambda: form,
            "links": lambda: {link.label: link for link in links},
            "samples": lambda: {name: program.samples[name] for link in links for name in link.administrations},
            "fits": lambda: {link.label: program.fit(link.label) for link in links},
            "estimate": lambda: program.estimate(form),
            "conversion": lambda: program.conversion(form),
            "reporting": lambda: program.reporting(form),
            "drift": lambda: program.drift(form),
            "comparison": lambda: compare(program, form) if links else None,
            "checks": lambda: form_checks(program, form, self.details),
            "decisions": self._decisions,
        }

    def compared_with(self, methods: Sequence[str], model: IrtModel | None = None) -> Comparison:
        """The conversion by some other methods, or by the usual ones."""
        by_irt = not IRT_METHODS.keys().isdisjoint(methods)
        program = with_item_scores(self.program, self._form, self.details) if by_irt else self.program
        return compare(program, self._form, methods, model)

    @property
    def frequencies(self) -> dict[str, Array]:
        """How many get a score at each total, in each of the form's administrations that has arrived."""
        given = self.program.plan.administrations_of[self.form]
        return {name: scored_frequencies(self.details[name].summary) for name in given if name in self.details}

    def _decisions(self) -> tuple[Decision, ...]:
        plan = self.program.plan
        if not ((scale := plan.scale_of(self.form)) and self.reporting):
            return ()
        summaries = {n: self.details[n].summary for n in plan.administrations_of[self.form] if n in self.details}
        table_of = cache(self._table_if_any)
        cuts = {name: cut_scores(plan, scale, plan.administrations[name].date, table_of) for name in summaries}
        return decisions(self.conversion, self.reporting, cuts, summaries)

    def _table_if_any(self, form: str) -> Mapping[str, Array] | None:
        if form in waiting(self.program.plan, lambda name, _: name in self.program.samples):
            return None
        return (self.conversion if form == self.form else self.program.conversion(form)).columns


def quick_comparison(program: Program, form: str) -> Comparison | None:
    """The usual other methods, as a run stores them. On a long scale it leaves out the equipercentile one."""
    if not (links := program.plan.links_of[form]):
        return None
    usual = usual_methods(links)
    long = any(_cells(program, link) > MOST_CELLS for link in links)
    slow = [method for method in usual if long and method.endswith(("equipercentile", "frequency-estimation"))]
    found = compare(program, form, [method for method in usual if method not in slow])
    reason = "It is slow on so long a scale, so a run leaves it to `equichain compare`."
    return replace(found, undefined=found.undefined | dict.fromkeys(slow, reason))


def _cells(program: Program, link: Link) -> int:
    """The total scores by the anchor's, or by the other form's in a single group. Otherwise, the total scores."""
    plan = program.plan
    new, reference = (plan.forms[form].scale.size for form in (plan.new_form(link), plan.reference_form(link)))
    if link.anchor:
        return max(new, reference) * prod(plan.anchors[name].scale.size for name in link.anchors)
    return new * reference if link.single_group else max(new, reference)


def decisions(
    conversion: Conversion,
    reporting: Reporting,
    cuts: Mapping[str, Mapping[str, float]],
    summaries: Mapping[str, Mapping[str, Any]],
    check: bool = True,
) -> tuple[Decision, ...]:
    """What the cuts in force at each administration decide for its totals, both by the administration's name.

    With `check`, a cut that passes or fails every possible score is refused.
    """
    for in_force in cuts.values() if check else ():
        check_cuts(in_force, conversion.form, conversion.columns["reported"])
    totals = {name: (scored_frequencies(each), np.array(each["frequencies"])) for name, each in summaries.items()}
    return tuple(
        decide(conversion, reporting, name, *totals[name], *cut) for name in cuts for cut in cuts[name].items()
    )
