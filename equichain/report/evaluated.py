"""The results of `equichain.evaluate`, seen as the store's conversions are."""

from dataclasses import dataclass
from functools import cached_property

from equichain.api.results import Results
from equichain.equating.chain.reporting import Decision
from equichain.equating.chain.routes import Drift
from equichain.equating.samples.patterns import Sample
from equichain.program.checks.form_checks import FormChecks, form_checks
from equichain.program.comparison import Comparison, compare
from equichain.report.subjects import FormView, ProgramView


@dataclass(frozen=True, eq=False)
class _Data:
    sample: Sample


class _Evaluated:
    def __init__(self, results: Results, form: str) -> None:
        self._results, self._program, self.form = results, results.program, form
        program = results.program
        self.links = {link.label: link for link in results.plan.links_of[form]}
        self.conversion, self.estimate = results.conversion(form), program.estimate(form)
        self.fits, self.reporting = {label: program.fit(label) for label in self.links}, program.reporting
        self.data = {
            name: _Data(program.samples[name]) for link in self.links.values() for name in link.administrations
        }
        self.arrived = [name for name in results.plan.administrations_of[form] if name in program.samples]

    @cached_property
    def drift(self) -> Drift | None:
        return self._program.drift(self.form)

    @cached_property
    def comparison(self) -> Comparison | None:
        return compare(self._program, self.form) if self.links else None

    @cached_property
    def checks(self) -> FormChecks:
        return form_checks(self._program, self.form, self._results.details)

    @cached_property
    def decisions(self) -> list[Decision]:
        return [each for name in self.arrived for each in self._program.decisions(self.conversion, name)]


def evaluated_form(results: Results, form: str) -> FormView:
    result, plan = _Evaluated(results, form), results.plan
    frequencies = {name: results.program.samples[name].frequencies() for name in result.arrived}
    return FormView(result, plan.base, plan.forms[plan.base].step / 2, frequencies)


def evaluated_program(results: Results) -> ProgramView:
    states = {form: "waiting" if form in results.waiting else "draft" for form in results.plan.order}
    return ProgramView(results.plan, {form: evaluated_form(results, form) for form in results.forms}, states)
