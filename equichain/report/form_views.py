"""A program and its forms as the figures need them, whether from a store or from `equichain.evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from equichain.equating.scales import Array
from equichain.program.form_results import FormResults
from equichain.program.method_cuts import latest_decisions as latest_decisions
from equichain.program.needs import oldest_first
from equichain.schemas.examinee_data import scored_frequencies
from equichain.schemas.plan import Plan
from equichain.storage.form_states import form_state
from equichain.storage.history import History
from equichain.storage.stored_steps import StoredAdministration, StoredPostEquating
from equichain.storage.versions import Version

if TYPE_CHECKING:
    from equichain.api.results import Results
    from equichain.equating.chain.reporting import Decision


@dataclass(frozen=True, eq=False)
class FocalScore:
    """A raw score that the report highlights: a raw cut or, with no cut, the score nearest the examinees' mean.

    `row` is its row in the conversion table, or None if no raw score reaches the cut. `cells` has that row's values.
    """

    row: int | None
    cells: Mapping[str, Any]
    decision: "Decision | None" = None

    @property
    def cut(self) -> str | None:
        return self.decision.cut if self.decision else None


@dataclass(frozen=True, eq=False)
class FormView:
    """One form's results. `frequencies` has the score distribution of each of its administrations, oldest first."""

    result: FormResults
    base: str
    half_point: float
    """The difference that matters: half a step of the base form's scale."""
    frequencies: Mapping[str, Array]

    @property
    def name(self) -> str:
        return self.result.form

    @property
    def columns(self) -> Mapping[str, Array]:
        return self.result.conversion.columns

    @cached_property
    def focal_scores(self) -> list[FocalScore]:
        """The cuts as they stood at the form's latest administration."""
        raw = self.columns["raw"]
        if latest := latest_decisions(self.result.decisions):
            rows = [None if each.raw_cut is None else int(np.abs(raw - each.raw_cut).argmin()) for each in latest]
            return [FocalScore(row, self._cells(row), each) for row, each in zip(rows, latest, strict=True)]
        if not self.frequencies:
            return []
        row = int(np.abs(raw - np.average(raw, weights=next(iter(self.frequencies.values())))).argmin())
        return [FocalScore(row, self._cells(row))]

    def _cells(self, row: int | None) -> dict[str, Any]:
        return {name: np.nan if row is None else column[row] for name, column in self.columns.items()}


@dataclass(frozen=True, eq=False)
class ProgramView:
    """`forms` leaves out those that are waiting, and `states` has them all."""

    plan: Plan
    forms: Mapping[str, FormView]
    states: Mapping[str, str]

    @cached_property
    def references(self) -> dict[str, list[str]]:
        """Each form, oldest first but after the forms that it rests on, and those forms."""
        return {form: self.plan.references[form] for form in oldest_first(self.plan)}

    @cached_property
    def in_order(self) -> list[FormView]:
        return [self.forms[form] for form in self.references if form in self.forms]

    @property
    def newest(self) -> FormView:
        """The latest form that has a conversion to the base form, or the base form until one has."""
        return next((view for view in reversed(self.in_order) if view.name != view.base), self.in_order[0])


def stored_program(history: History) -> ProgramView:
    """Each form's publication in force, or else its draft."""
    versions = [version for form in history.forms if (version := history.current(form))]
    forms = {version.form: stored_form(version, own_data(history, version)) for version in versions}
    return ProgramView(history.inputs.plan, forms, {form: history.state(form) for form in history.forms})


def stored_form(version: Version, data: Mapping[str, StoredAdministration]) -> FormView:
    frequencies = {name: scored_frequencies(each.summary) for name, each in data.items()}
    plan = version.inputs.plan
    return FormView(version, base := plan.base_of(version.form), plan.forms[base].step / 2, frequencies)


def evaluated_program(results: "Results") -> ProgramView:
    plan = results.plan
    states = {form: form_state(form, plan.forms, (), (), results.waiting) for form in plan.order}
    return ProgramView(plan, {form: evaluated_form(results, form) for form in results.forms}, states)


def evaluated_form(results: "Results", form: str) -> FormView:
    own, plan = results.of(form), results.plan
    frequencies = {
        name: scored_frequencies(results.details[name].summary)
        for name in plan.administrations_of[own.form]
        if name in results.details
    }
    return FormView(own, base := plan.base_of(own.form), plan.forms[base].step / 2, frequencies)


def own_data(history: History, version: Version) -> dict[str, StoredAdministration]:
    """The form's administrations as last read or, if its data or settings changed after signing, as signed."""
    inputs = history.inputs if history.snapshot.forms.get(version.form) == version.ref else version.inputs
    return {name: inputs.data[name] for name in inputs.plan.administrations_of[version.form] if name in inputs.data}


def last_post_equatings(history: History, form: str) -> dict[str, StoredPostEquating]:
    """The last run's checks of the form's administrations against the bank."""
    refs = history.snapshot.steps.get(StoredPostEquating.stage, {})
    names = history.inputs.plan.administrations_of.get(form, ())
    return {name: StoredPostEquating(history.store, refs[name]) for name in names if name in refs}
