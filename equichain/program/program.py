"""A plan with its data. The flow, `evaluate` and `reproduce` all compute through this."""

from collections import ChainMap
from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Any, cast

import numpy as np

from equichain.equating.chain.conversions import Conversion, convert
from equichain.equating.chain.reporting import Reporting
from equichain.equating.chain.routes import Drift, drift
from equichain.equating.curves import Curve
from equichain.equating.estimates import Estimate
from equichain.equating.flags import Flag, no_flags
from equichain.equating.irt.calibration import Calibration
from equichain.equating.irt.estimators import IrtEstimator
from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.shrinkage.hierarchical import RunLink
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.influences import LinkFit
from equichain.equating.uncertainty.resampling import follow
from equichain.errors import PlanError, suggest
from equichain.program import fitting
from equichain.program.assembly import RouteEstimate, averaged, shrunk_route, unshrunk_route
from equichain.program.calibrations import Calibrations
from equichain.program.plan_tables import Tables
from equichain.schemas.cuts import base_reporting
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.schemas.reported_scale import overridden_ends


class Program:
    """Computes each result when it is first asked for, from only what that result rests on.

    `fits`, `shrunk` routes, `estimates` and `calibrations` are stored results to use as they are, such as those of
    published forms. They and `samples` may load lazily. One thread at a time may use a program.
    """

    def __init__(
        self,
        plan: Plan,
        samples: Mapping[str, Sample],
        tables: Tables | None = None,
        fits: Mapping[str, LinkFit] | None = None,
        estimates: Mapping[str, Estimate] | None = None,
        shrunk: Mapping[str, RouteEstimate] | None = None,
        calibrations: Mapping[str, Calibration] | None = None,
    ) -> None:
        self.plan, self.samples, self.tables = plan, samples, tables or Tables()
        self._fits: ChainMap[str, LinkFit] = ChainMap({}, cast(Any, {} if fits is None else fits))
        self._estimates: ChainMap[str, Estimate] = ChainMap({}, cast(Any, {} if estimates is None else estimates))
        self._shrunk = {} if shrunk is None else shrunk
        self.calibrations = Calibrations(samples, calibrations)
        self._awaiting_influences: dict[str, list[Estimator | IrtEstimator]] = {}
        self._priors: dict[str, Prior] = {}
        self._run_links: dict[str, RunLink] = {}
        self._unmeasured = {form: 0 for form, links in plan.links_of.items() if not links}
        self._link_bits: dict[str, int] = {}
        self._unconverted = {form: set[str]() for form in plan.forms}
        for form, references in plan.references.items():
            for reference in references:
                self._unconverted[reference].add(form)
        self.errors = ChainErrors(samples, self.fit, self.estimate)

    def with_samples(self, samples: Mapping[str, Sample]) -> "Program":
        """The same program, with samples that have more columns in place of some of its own."""
        both = ChainMap(dict(samples), cast(Any, self.samples))
        return Program(self.plan, both, self.tables, self._fits, self._estimates, self._shrunk)

    def reporting(self, form: str) -> Reporting | None:
        """The scale on which a form is reported."""
        return base_reporting(self.plan, form, self.tables.scale_points)

    def fit(self, label: str) -> LinkFit:
        """A link, unshrunk."""
        if label not in self._fits:
            self._fits[label] = fitting.with_influences(self.plan.link[label], self._legs(label))
            del self._awaiting_influences[label]
        return self._fits[label]

    def curve(self, label: str) -> Curve:
        """A link's unshrunk function alone, for which no error is computed."""
        if label in self._fits:
            return self._fits[label].curve
        curves = [leg.curve for leg in self._legs(label)]
        return follow(curves) if len(curves) > 1 else curves[0]

    def _legs(self, label: str) -> list[Estimator | IrtEstimator]:
        if label not in self._awaiting_influences:
            link = self.plan.link[label]
            legs = fitting.checked_legs(self.plan, link, self.samples, calibrations=self.calibrations)
            self._awaiting_influences[label] = legs
        return self._awaiting_influences[label]

    def estimate(self, form: str) -> Estimate:
        """A form's conversion to the base form, shrunk as the plan says, before its errors are summed."""
        pending = [form]
        while pending:
            name = pending[-1]
            if name in self._estimates:
                pending.pop()
            elif missing := [each for each in self.plan.references[name] if each not in self._estimates]:
                pending += missing
            else:
                self._estimates[name] = self._assemble(name)
        return self._estimates[form]

    def conversion(self, form: str) -> Conversion:
        """A form's table. It does not depend on the cuts."""
        ends = overridden_ends(self.plan.scale_of(form))
        estimate, unmeasured = self.estimate(form), self._unmeasured_links(form).bit_count()
        conversion = convert(estimate, self.errors, self.frequencies(form), self.reporting(form), ends, unmeasured)
        for reference in self.plan.references[form]:
            self._unconverted[reference].discard(form)
            if not self._unconverted[reference]:
                self.errors.forget(reference)
        return conversion

    def lacks_item_scores(self, link: Link) -> bool:
        """Whether a link has an anchor whose common items' error it could not measure."""
        return bool(link.anchor) and len(self.fit(link.label).anchor_terms) < len(link.anchors)

    def _unmeasured_links(self, form: str) -> int:
        """The links of a form's chain that have an anchor but no item scores, as bits so that a long chain is quick."""
        plan, known = self.plan, self._unmeasured
        chain = [form] if known.keys() >= set(plan.references[form]) else plan.chain(form)
        for name in (name for name in chain if name not in known):
            own = [link.label for link in plan.links_of[name] if self.lacks_item_scores(link)]
            bits = [self._link_bits.setdefault(label, 1 << len(self._link_bits)) for label in own]
            known[name] = reduce(or_, [*bits, *(known[each] for each in plan.references[name])], 0)
        return known[form]

    def drift(self, form: str) -> Drift | None:
        """How far a form's routes disagree, with its own links unshrunk. None if it has fewer than two."""
        own = self.plan.links_of[form]
        if len(own) < 2:
            return None
        routes = [unshrunk_route(self.plan, self.errors, link, self.fit(link.label)) for link in own]
        functions, flags = [route.function for route in routes], np.bitwise_or.reduce([each.flags for each in routes])
        return drift([link.label for link in own], functions, flags, self.frequencies(form), self.errors)

    def route(self, link: Link) -> RouteEstimate:
        """A link, shrunk if the plan says so, followed by its reference form's table."""
        if not link.shrink:
            return unshrunk_route(self.plan, self.errors, link, self.fit(link.label))
        return self._shrunk.get(link.label) or shrunk_route(
            self.plan, self.errors, link, self.priors(link), self._run_links
        )

    def _assemble(self, form: str) -> Estimate:
        plan, scale = self.plan, self.plan.forms[form].scale
        if form == (base := plan.base_of(form)):
            return Estimate(form, Curve.identity(scale), no_flags(scale))
        if plan.forms[form].conversion:
            return Estimate(form, Curve(scale, self.tables.conversions[form]), no_flags(scale) | Flag.GIVEN)
        if plan.forms[form].pre_equated:
            bank, items = self.tables.bank, self.tables.form_items
            assert bank, "The tables of a plan with a pre-equated form have its bank."
            table = bank.table(items[form], items[base], plan.forms[base].scale)
            return Estimate(form, Curve(scale, table), no_flags(scale) | Flag.BANK)
        return averaged(plan, self.errors, form, list(map(self.route, plan.links_of[form])), self.frequencies(form))

    def frequencies(self, form: str) -> Array:
        """The examinees over whom a form's errors are averaged: the new group of its first link."""
        own = self.plan.links_of[form]
        return self.fit(own[0].label).new.frequencies if own else np.ones(self.plan.forms[form].scale.size)

    def priors(self, link: Link) -> list[Prior]:
        """The collateral equatings and earlier links from which a shrunk link learns."""
        own = [self.as_prior(other) for other in self.plan.prior_links(link)]
        return [*collateral_priors(self.plan, link, self.tables), *own]

    def as_prior(self, link: Link) -> Prior:
        if (label := link.label) not in self._priors:
            self._priors[label] = Prior.of(self.fit(label), self.plan.date(link), self.errors)
        return self._priors[label]


def collateral_priors(plan: Plan, link: Link, tables: Tables) -> list[Prior]:
    """The collateral equatings from which a link learns. A name in its `priors` that fits nothing is refused."""
    chosen = [prior for prior in tables.collateral if plan.learns_from(link, prior.name, prior.date)]
    if link.priors:
        unrestricted = link.model_copy(update={"priors": None})
        known = {prior.name for prior in collateral_priors(plan, unrestricted, tables)}
        known |= {name for other in plan.prior_links(unrestricted) for name in (other.label, *other.new)}
        for name in (name for name in link.priors if name not in known):
            raise PlanError(
                f"Link {link.label}: priors names '{name}', which is no link or collateral equating dated "
                f"before {plan.date(link)}. {suggest(name, sorted(known))}"
            )
    return chosen
