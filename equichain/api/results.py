"""What `equichain.evaluate` returns."""

import warnings
from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd

from equichain.api import frames
from equichain.checks.findings import Finding
from equichain.checks.forms import form_checks
from equichain.equating.conversions import CAVEAT, Conversion, Share
from equichain.equating.reported import Decision
from equichain.errors import PlanError
from equichain.program.bootstrap import bootstrap
from equichain.program.comparison import compare
from equichain.program.needs import waiting
from equichain.program.program import Program
from equichain.readers.administration import Ingested


class Results:
    """Every form's conversion to the base form. `waiting` names the forms whose data have not arrived."""

    def __init__(self, program: Program, details: Mapping[str, Ingested]) -> None:
        self.program, self.plan, self.details = program, program.plan, details
        self.waiting = waiting(self.plan, program.samples)
        self._conversions = {form: program.conversion(form) for form in self.plan.order if form not in self.waiting}

    @property
    def forms(self) -> list[str]:
        """The converted forms, each after those that it rests on."""
        return list(self._conversions)

    def conversion(self, form: str) -> Conversion:
        self.plan.require_form(form)
        if form in self.waiting:
            missing = (f"{name} ({self.plan.administrations[name].file or 'no file'})" for name in self.waiting[form])
            raise PlanError(f"Form {form} is waiting for {', '.join(missing)}. Add the file, or pass it in data.")
        return self._conversions[form]

    def table(self, form: str) -> pd.DataFrame:
        """The conversion: a row for each raw score."""
        return pd.DataFrame(dict(self.conversion(form).columns))

    def shares(self, form: str) -> pd.DataFrame:
        """Each sample's share of the conversion's variance, averaged over the form's examinees."""
        return frames.records_frame(Share, self.conversion(form).shares)

    def cuts(self, form: str) -> pd.DataFrame:
        """For each administration of the form and each cut then in force: the raw cut, its error and pass rates."""
        conversion = self.conversion(form)
        arrived = [name for name in self.plan.administrations_of[form] if name in self.program.samples]
        decisions = [each for name in arrived for each in self.program.decisions(conversion, name)]
        return frames.records_frame(Decision, decisions)

    def findings(self, form: str) -> pd.DataFrame:
        """What the checks found. In a run, a finding at level "hold" blocks publishing."""
        findings = form_checks(self.program, self.conversion(form).form, self.details).findings
        return frames.records_frame(Finding, findings)

    def links(self, form: str) -> pd.DataFrame:
        """The form's links: their weights, what the data chose, and how each was shrunk."""
        rows = []
        for route in self.program.estimate(self.conversion(form).form).routes:
            fit, shrunk = self.program.fit(route.link), route.shrinkage
            row = {
                "link": route.link,
                "method": self.plan.link[route.link].method,
                "route_weight": route.weight,
            }
            row |= {"new_n": fit.new.n, "reference_n": fit.reference.n, **fit.settings}
            if shrunk:
                row |= {"shrink": shrunk.kind, "own_weight": shrunk.own_weight, "priors": list(shrunk.priors)}
            rows.append(row)
        return pd.DataFrame(rows)

    def drift(self, form: str, link: int = 2) -> pd.DataFrame:
        """The route through the form's first link minus that through its second, or through link number `link`.

        `attrs` holds the test of whether all its routes agree: `statistic`, `df` and `p_value`.
        """
        drift = self.program.drift(self.conversion(form).form)
        count = len(self.plan.links_of[form])
        if drift is None:
            raise PlanError(f"Drift compares two routes, and form {form} has {count}. Add a second link from it.")
        if not 2 <= link <= count:
            raise PlanError(f"Form {form} has {count} links, so link must be from 2 to {count}. Found {link}.")
        return frames.drift_frame(drift, link - 2)

    def compare(self, form: str, methods: str | Sequence[str] = ()) -> pd.DataFrame:
        """The conversion by other methods, each minus the chosen one, and that difference's standard error."""
        names = [methods] if isinstance(methods, str) else methods
        comparison = compare(self.program, self.conversion(form).form, names)
        for reason in comparison.undefined.values():
            warnings.warn(reason, stacklevel=2)
        return frames.comparison_frame(comparison)

    def bootstrap(self, form: str, reps: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Bootstrap errors and percentile intervals. `attrs["failed"]` counts the replicates left out."""
        result = bootstrap(self.program, self.conversion(form).form, reps, seed)
        if result.failed:
            warnings.warn(f"{result.failed} of {reps} bootstrap replicates failed and were left out.", stacklevel=2)
        return frames.bootstrap_frame(result)

    def summary(self) -> pd.DataFrame:
        """A row for each form, at the raw score nearest its examinees' mean."""
        rows = []
        for form in self.plan.order:
            row: dict[str, object] = {
                "form": form,
                "links": ", ".join(link.method for link in self.plan.links_of[form]),
            }
            if form in self.waiting:
                row["links"] = "waiting"
            elif self.plan.links_of[form]:
                new, columns = (
                    self.program.fit(self.plan.links_of[form][0].label).new,
                    self._conversions[form].columns,
                )
                middle = round((new.mean - new.scale.min) / new.scale.step)
                row |= {"n": new.n} | {name: columns[name][middle] for name in ("raw", "equated", "se")}
            else:
                row["links"] = "base" if form == self.plan.base else "given table"
            rows.append(row)
        return pd.DataFrame(rows, columns=["form", "links", "n", "raw", "equated", "se"], dtype=object)

    def __repr__(self) -> str:
        return shown_as_text(f"{self.plan.name}, on the scale of form {self.plan.base}", self.summary())

    def _repr_html_(self) -> str:
        return shown_as_html(f"{self.plan.name}, on the scale of form {self.plan.base}", self.summary())


def shown_as_text(title: str, frame: pd.DataFrame) -> str:
    return f"{title}\n{frame.to_string(index=False, na_rep='', float_format=_number, max_rows=60)}\n{CAVEAT}"


def shown_as_html(title: str, frame: pd.DataFrame) -> str:
    table = frame.to_html(index=False, na_rep="", float_format=_number, max_rows=60, border=0)
    return f"<p><strong>{escape(title)}</strong></p>{table}<p><small>{CAVEAT}</small></p>"


def _number(value: float) -> str:
    return f"{value:g}" if float(2 * value).is_integer() else f"{value:.3f}"
