"""What `equichain.evaluate` returns."""

import warnings
from collections.abc import Callable, Sequence
from itertools import chain
from numbers import Integral

import pandas as pd

from equichain.api.frames import frame, records_frame, shown_as_html, shown_as_text
from equichain.equating.chain.caveats import caveat
from equichain.equating.chain.conversions import Conversion, Share
from equichain.equating.chain.reporting import Decision
from equichain.equating.irt.items import IrtModel
from equichain.errors import DataError, PlanError, suggest
from equichain.program.bootstrap import bootstrap
from equichain.program.checks.findings import Finding, gravest_first
from equichain.program.checks.scope import held_pool_findings
from equichain.program.checks.screenings import Screenings
from equichain.program.comparison import route_difference
from equichain.program.computed_results import ComputedResults
from equichain.program.form_results import FormResults
from equichain.program.item_parameters import item_parameters
from equichain.program.method_cuts import comparison_columns, method_cuts
from equichain.program.needs import require_arrived, waiting
from equichain.program.own_tables import whole_bank
from equichain.program.post_equating import KnownTables, PostEquating, post_equate
from equichain.program.pretest import calibrate_pretest
from equichain.program.program import Program
from equichain.program.technical_tables import TechnicalTables
from equichain.readers.administration import item_descriptions
from equichain.schemas.distribution import distribution_rules


class Results:
    """Every form's conversion to the base form.

    `forms` lists each converted form after those that it rests on. `waiting` has the others, and what they wait for.
    `details` has each administration that has arrived, with its `examinees` and `summary`. `unclaimed` has each
    file that `[arrivals]` could not place, and why. Unless `lazy`, every link is fitted at once, so that a fault
    anywhere in the program is refused here. `checked` gives an administration's post-equating, if the checks have one.
    """

    def __init__(
        self,
        program: Program,
        screenings: Screenings,
        *,
        lazy: bool = False,
        checked: Callable[[str], PostEquating | None] = lambda name: None,
    ) -> None:
        self.program, self.plan, self._screenings = program, program.plan, screenings
        self.details, self.unclaimed = screenings.details, dict[str, str]()
        self.waiting = waiting(self.plan, lambda name, _: name in program.samples)
        self.forms = [form for form in self.plan.order if form not in self.waiting]
        self._results = {form: ComputedResults(program, form, self.details) for form in self.forms}
        self._post_equatings: dict[str, PostEquating] = {}
        self._checked = checked
        if lazy:
            return
        # Curved forms' errors are large, and are freed only when summed in order. A line's can wait until asked for.
        for form in [
            form for form in self.forms if not program.estimate(form).curve.straight or program.reporting(form)
        ]:
            self.conversion(form)

    @property
    def held(self) -> dict[str, list[str]]:
        """Each administration that a run would hold, and why. `[arrivals]` pools none of them."""
        return self._screenings.held

    def of(self, form: str) -> FormResults:
        """Everything about one form's conversion, as the types that the tables below are made from."""
        self.plan.require_form(form := str(form))
        require_arrived(self.plan, form, self.waiting)
        return self._results[form]

    def conversion(self, form: str) -> Conversion:
        return self.of(form).conversion

    def table(self, form: str) -> pd.DataFrame:
        """The conversion: a row for each raw score."""
        return frame(self.conversion(form).columns)

    def shares(self, form: str) -> pd.DataFrame:
        """Each sample's and each anchor's share of the conversion's variance, averaged over the form's examinees."""
        return records_frame(Share, self.conversion(form).shares)

    def cuts(self, form: str) -> pd.DataFrame:
        """For each administration of the form and each cut then in force: the raw cut, its error and pass rates."""
        return records_frame(Decision, self.of(form).decisions)

    def findings(self, form: str) -> pd.DataFrame:
        """What the checks found of the form and of each of its administrations, the gravest first.

        In a run, a finding at level "hold" blocks the form's publishing, or the administration's scoring.
        """
        own, form = self.of(form).checks.findings, str(form)
        screened = (self._screenings.findings.get(name, ()) for name in self.plan.administrations_of[form])
        found = [*own, *held_pool_findings(self.plan, form, list(self.held)), *chain.from_iterable(screened)]
        return records_frame(Finding, gravest_first(dict.fromkeys(found)))

    def distribution(self, administration: str) -> pd.DataFrame:
        """The rules for an administration's totals that a run checks with Great Expectations, and which are met."""
        summary = self.details[self._with_data(administration)].summary
        rules = distribution_rules(summary, self.plan.checks.pile)
        rows = [(rule.name, rule.observed(summary), rule.limit, rule.met(summary)) for rule in rules]
        return pd.DataFrame(rows, columns=["rule", "observed", "limit", "met"])

    def items(self, administration: str) -> pd.DataFrame:
        """A row for each item, pretest items too: its key, mean, correlation, omissions and options."""
        return pd.DataFrame(self._technical_tables(administration).items())

    def calibration(self, administration: str) -> pd.DataFrame:
        """A row for each item in each IRT calibration of an administration: its parameters (D = 1), errors and fit."""
        return pd.DataFrame(item_parameters(self.program, self._with_data(administration), self.details))

    def dif(self, administration: str) -> pd.DataFrame:
        """Each item's differential functioning, for each label of the plan's subgroups against the first."""
        return pd.DataFrame(self._technical_tables(administration).dif())

    def reliability(self, administration: str, reliability: float | None = None) -> pd.DataFrame:
        """Alpha and the error of measurement, and a row for each cut with its decisions' consistency and accuracy.

        A given `reliability` is used in place of alpha, which totals alone cannot give. A waiting form has no cuts.
        """
        tables = self._technical_tables(administration)
        form = self.plan.administrations[tables.name].form
        return pd.DataFrame(tables.reliability(() if form in self.waiting else self.of(form).decisions, reliability))

    def displacement(self, administration: str) -> pd.DataFrame:
        """For an administration of a pre-equated form, how much harder each scored item was than the bank says."""
        return pd.DataFrame(self._post_equating(administration).item_columns)

    def post_equating(self, administration: str) -> pd.DataFrame:
        """A pre-equated form's table, as `published`, beside that with its displaced items estimated again."""
        return pd.DataFrame(self._post_equating(administration).table)

    def post_equated_cuts(self, administration: str) -> pd.DataFrame:
        """For each cut: the raw cut and pass rate by both those tables, and how many decisions would change."""
        return pd.DataFrame(self._post_equating(administration).cut_columns)

    def pretest(self, *administrations: str) -> pd.DataFrame:
        """The pretest items as rows of the bank, with `n` and `se`. `attrs["left_out"]` has the others, and why."""
        if not administrations:
            raise PlanError("Name the administrations whose pretest items to calibrate.")
        data = {name: self.details[name] for name in map(self._with_data, administrations)}
        bank = whole_bank(self.plan, self._screenings.folder, data.values())
        result = calibrate_pretest(bank, data, self.plan.checks)
        for text in result.notes:
            warnings.warn(text, stacklevel=2)
        return frame(result.columns, left_out=dict(result.left_out))

    def _post_equating(self, administration: str) -> PostEquating:
        if (name := self._with_data(administration)) not in self._post_equatings:
            scale = self.plan.scale_of(self.plan.administrations[name].form)
            cuts = scale.in_force(self.plan.administrations[name].date).values() if scale else ()
            stating = {self.plan.form_of_cut(cut, scale) for cut in cuts if scale and cut.form}
            known = KnownTables({form: self.conversion(form) for form in self.forms if form in stating})
            # The checks have made the same one, unless a cut is stated on a form whose table they lack.
            checked = None if stating else self._checked(name)
            self._post_equatings[name] = checked or post_equate(self.program, name, self.details[name], known)
        return self._post_equatings[name]

    def _technical_tables(self, administration: str) -> TechnicalTables:
        read = self.details[name := self._with_data(administration)]
        return TechnicalTables(name, read.examinees, read.summary, item_descriptions(read))

    def _with_data(self, administration: str) -> str:
        if refusal := self._screenings.refused.get(name := str(administration)):
            raise DataError(refusal[0].message)
        if name not in self.details:
            raise PlanError(f"There are no data for administration '{name}'. {suggest(name, self.details)}")
        return name

    def links(self, form: str) -> pd.DataFrame:
        """The form's links: their weights, what the data chose, and how each was shrunk."""
        rows = []
        for route in self.of(form).estimate.routes:
            fit, shrunk = self.program.fit(route.link), route.shrinkage
            row = {"link": route.link, "method": self.plan.link[route.link].method, "route_weight": route.weight}
            row |= {"new_n": fit.new.n, "reference_n": fit.reference.n, **fit.settings}
            if fit.irt:
                row |= {"model": fit.irt.model, "linking": fit.irt.linking}
                row |= dict(zip(("A", "B", "A_se", "B_se"), (*fit.irt.constants, *fit.irt.constants_se), strict=True))
            if shrunk:
                row |= {"shrink": shrunk.kind, "own_weight": shrunk.own_weight, "priors": list(shrunk.priors)}
            rows.append(row)
        return pd.DataFrame(rows)

    def drift(self, form: str, link: int = 2) -> pd.DataFrame:
        """The route through the form's first link minus that through its second, or through link number `link`.

        `attrs` holds the test of whether all its routes agree: `statistic`, `df` and `p_value`.
        """
        drift, gap = route_difference(self.program, self.of(form).form, link)
        test = {"statistic": drift.statistic, "df": drift.freedom, "p_value": drift.p_value}
        return frame(gap.columns, first=gap.first, second=gap.second, **test)

    def compare(self, form: str, methods: str | Sequence[str] = (), model: IrtModel | None = None) -> pd.DataFrame:
        """The conversion by other methods, each minus the chosen one, and that difference's standard error.

        With a scale it also has what each score reports, and each cut's raw cut and pass rate by that method.
        IRT methods take `model`, or else the link's own, or else the 2PL.
        """
        names = [methods] if isinstance(methods, str) else methods
        own = self._results[self.of(form).form]
        comparison = own.compared_with(names, model)
        for reason in comparison.undefined.values():
            warnings.warn(reason, stacklevel=2)
        cuts = method_cuts(self.plan, own, comparison, own.frequencies)
        return frame(comparison_columns(self.plan, own, comparison, cuts), undefined=comparison.undefined)

    def bootstrap(self, form: str, reps: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Bootstrap errors and percentile intervals. `attrs["failed"]` counts the replicates left out."""
        if not all(isinstance(number, Integral) for number in (reps, seed)):
            raise PlanError(f"reps and seed must be integers. Found {reps!r:.40} and {seed!r:.40}.")
        result = bootstrap(self.program, self.of(form).form, reps, seed)
        if result.failed:
            warnings.warn(f"{result.failed} of {reps} bootstrap replicates failed and were left out.", stacklevel=2)
        return frame(result.columns, reps=reps, failed=result.failed, seed=seed)

    def summary(self) -> pd.DataFrame:
        """A row for each form, at the raw score nearest its examinees' mean."""
        rows = []
        for form in self.plan.order:
            links = self.plan.links_of[form]
            row: dict[str, object] = {"form": form, "links": ", ".join(link.method for link in links)}
            if form in self.waiting:
                row["links"] = "waiting"
            elif links:
                new, columns = self.program.fit(links[0].label).new, self.conversion(form).columns
                middle = round((new.mean - new.scale.min) / new.scale.step)
                row |= {"n": new.n} | {name: columns[name][middle] for name in ("raw", "equated", "se")}
            else:
                row["links"] = self.plan.without_link(form)
            rows.append(row)
        return pd.DataFrame(rows, columns=["form", "links", "n", "raw", "equated", "se"], dtype=object)

    def __repr__(self) -> str:
        return shown_as_text(self.plan.title, self.summary(), caveat(map(self.conversion, self.forms)))

    def _repr_html_(self) -> str:
        return shown_as_html(self.plan.title, self.summary(), caveat(map(self.conversion, self.forms)))
