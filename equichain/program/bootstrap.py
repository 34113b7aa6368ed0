"""The bootstrap of a form's conversion, for any plan."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.estimates import Estimate
from equichain.equating.flags import Flag
from equichain.equating.scales import Array
from equichain.equating.sparse_rows import product
from equichain.equating.uncertainty.resampling import Replicates, batches, draw, follow, generator
from equichain.errors import EquatingError, PlanError
from equichain.program.fitting import legs
from equichain.program.program import Program

MAX_REPS = 100_000
MAX_NUMBERS = 30_000_000  # replicates × score points
_NUMBERS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The replicates' standard deviation and middle 95%. Those in which a link was undefined are left out."""

    raw: Array
    se: Array
    lower: Array
    upper: Array
    reps: int
    failed: int
    seed: int

    @property
    def columns(self) -> dict[str, Array]:
        return {"raw": self.raw, "se": self.se, "lower": self.lower, "upper": self.upper}


def bootstrap(program: Program, form: str, reps: int, seed: int) -> Bootstrap:
    """Each replicate draws each sample once for all its links, and recomputes the chain.

    What the data chose stays as estimated: weights, degrees, bandwidths and the amount of shrinkage.
    Prior terms are drawn from their normal distributions.
    """
    most = min(MAX_REPS, MAX_NUMBERS // program.plan.forms[form].scale.size)
    if not 2 <= reps <= most or seed < 0:
        raise PlanError(f"reps must be from 2 to {most:,} and seed 0 or more. Found {reps} and {seed}.")
    replicator = _Replicator(program, form, seed)
    tables = np.concatenate([replicator.tables(rows.stop - rows.start) for rows in batches(reps, replicator.batch)])
    tables = tables[np.isfinite(tables).all(axis=1)]
    if len(tables) < max(2, reps / 2):
        raise EquatingError(
            f"Form {form}: {reps - len(tables):,} of {reps:,} bootstrap replicates failed, so the rest would "
            "mislead. Use a method that needs less of the data, such as chained-linear, or a lower degree."
        )
    estimate = program.estimate(form)
    known = np.where(estimate.flags & Flag.NO_ERROR, np.nan, 1.0)
    lower, upper = np.quantile(tables, [0.025, 0.975], axis=0) * known
    se = tables.std(axis=0, ddof=1) * known
    return Bootstrap(estimate.curve.scale.points, se, lower, upper, reps, reps - len(tables), seed)


class _Replicator:
    def __init__(self, program: Program, form: str, seed: int) -> None:
        plan, self.program = program.plan, program
        self.estimates = [program.estimate(name) for name in plan.chain(form)]
        self.links = [link for estimate in self.estimates for link in plan.links_of[estimate.form]]
        self.legs = {
            link.label: legs(plan, link, program.samples, calibrations=program.calibrations) for link in self.links
        }
        self.uses = Counter(name for link in self.links for name in link.administrations)
        self.stream = cache(partial(generator, seed))
        widths = [len(program.samples[name].counts) for name in self.uses]
        self.batch = max(16, _NUMBERS_AT_ONCE // max([*widths, *(each.curve.size for each in self.estimates)]))

    def tables(self, reps: int) -> Array:
        """The last form's table in each of `reps` more replicates."""
        links, tables = self._links(reps), dict[str, Curve]()
        terms: dict[str, Array] = {}
        for estimate in self.estimates:
            if any(route.shrinkage for route in estimate.routes):
                values = self._shrunk(estimate, links, tables, terms, reps)
            elif estimate.routes:
                values = sum(
                    route.weight * follow([links[route.link], tables[route.reference]]).at(estimate.curve.knots)
                    for route in estimate.routes
                    if route.weight
                ) + np.zeros((reps, 1))
            else:
                values = np.broadcast_to(estimate.curve.values, (reps, estimate.curve.size))
            tables[estimate.form] = Curve(estimate.curve.scale, values)
        return tables[self.estimates[-1].form].table

    def _links(self, reps: int) -> dict[str, Curve]:
        """Each link's replicates. A sample's draws are kept only until its last link."""
        remaining, replicates, curves = self.uses.copy(), Replicates(), {}
        for link in self.links:
            for name in link.administrations:
                if name not in replicates.draws:
                    replicates.draws[name] = draw(self.program.samples[name], reps, self.stream(name))
            curves[link.label] = replicates.link(self.legs[link.label])
            remaining -= Counter(link.administrations)
            replicates.draws = {name: counts for name, counts in replicates.draws.items() if remaining[name]}
        return curves

    def _shrunk(
        self,
        estimate: Estimate,
        links: dict[str, Curve],
        tables: dict[str, Curve],
        terms: dict[str, Array],
        reps: int,
    ) -> Array:
        """With its weights fixed, a shrunk conversion moves by its Jacobians."""
        assert estimate.reported
        values = np.tile(estimate.curve.values, (reps, 1))
        for name, matrix in estimate.reported.tables.items():
            values += product(matrix, (tables[name].values - self.program.estimate(name).curve.values).T).T
        for name, matrix in estimate.reported.links.items():
            values += product(matrix, (links[name].values - self.program.fit(name).curve.values).T).T
        for name, matrix in estimate.reported.priors.items():
            if name not in terms:
                terms[name] = self.stream(name).standard_normal((reps, matrix.shape[1]))
            values += terms[name] @ matrix.T
        return values
