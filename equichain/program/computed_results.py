"""A form's results, computed from a `Program`. `evaluate` returns these, a run stores them, `reproduce` checks them."""

from collections.abc import Callable, Mapping
from typing import Any

from equichain.equating.chain.conversions import Conversion, decide
from equichain.equating.chain.reporting import Decision, Reporting
from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.form_checks import form_checks
from equichain.program.comparison import compare
from equichain.program.form_results import FormResults
from equichain.program.program import Program
from equichain.schemas.cuts import check_cuts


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
            "reporting": lambda: program.reporting,
            "drift": lambda: program.drift(form),
            "comparison": lambda: compare(program, form) if links else None,
            "checks": lambda: form_checks(program, form, self.details),
            "decisions": self._decisions,
        }

    def _decisions(self) -> tuple[Decision, ...]:
        plan, samples = self.program.plan, self.program.samples
        if not (plan.scale and self.reporting):
            return ()
        arrived = [name for name in plan.administrations_of[self.form] if name in samples]
        cuts = {name: plan.scale.cuts_on(plan.administrations[name].date) for name in arrived}
        return decisions(self.conversion, self.reporting, cuts, {name: samples[name].frequencies() for name in arrived})


def decisions(
    conversion: Conversion,
    reporting: Reporting,
    cuts: Mapping[str, Mapping[str, float]],
    frequencies: Mapping[str, Array],
    check: bool = True,
) -> tuple[Decision, ...]:
    """What the cuts in force at each administration decide for its totals, both by the administration's name.

    With `check`, a cut that passes or fails every possible score is refused.
    """
    for in_force in cuts.values() if check else ():
        check_cuts(in_force, conversion.form, conversion.columns["reported"])
    return tuple(
        decide(conversion, reporting, name, frequencies[name], *cut) for name in cuts for cut in cuts[name].items()
    )
