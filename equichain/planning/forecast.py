"""The error to expect from a planned administration, and the examinees that a wanted precision needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, isfinite

import numpy as np
import pandas as pd

from equichain.api.results import Results
from equichain.equating.chain.advice import what_would_help
from equichain.equating.chain.caveats import caveat
from equichain.equating.chain.conversions import Conversion, Share
from equichain.equating.uncertainty.resampling import generator
from equichain.errors import EquatingError, PlanError
from equichain.planning.rehearsal import rehearse
from equichain.program.needs import waiting
from equichain.program.program import Program
from equichain.schemas.cuts import Table, cut_scores

SIZES = (25, 50, 100, 200, 500, 2_000)
FEWEST, MOST = 10, 100_000
COLUMNS = ("n", "at", "raw", "se", "se_low", "se_high", "margin", "scaled_se", "failed", "se_anchor")


@dataclass(frozen=True, eq=False)
class Forecast:
    """Errors are in raw-score points of the base form."""

    form: str
    table: pd.DataFrame
    """A row for each size and cut. `se` is what to expect, and eight in ten groups get `se_low` to `se_high`.

    `margin` is half the 95% interval, and `failed` the share of groups that would get no standard error.
    `se_anchor` is the part of `se` that comes from the common items, where the program has item scores.
    """
    floor: float
    """The error that the earlier samples and the common items leave at the worst cut, with any new group."""
    needed: int | None
    """The size that gives the wanted error at every cut. None if none was wanted, or it is below the floor."""
    shares: pd.DataFrame
    """For each size `n`, each anchor's `share` of the variance, averaged over the examinees. It may have no rows."""
    advice: dict[int, str]
    """For each size, whether more examinees or more common items would help. It is empty if `shares` is."""
    caveat: str
    """What the errors hold, and what they leave out."""


def forecast(
    results: Results,
    form: str | None = None,
    *,
    n: int | Sequence[int] = (),
    se: float | None = None,
    raw: float | None = None,
    seed: int = 0,
) -> Forecast:
    """The error of a form's conversion at each cut, or at score `raw`, if its new group has `n` examinees.

    `form` is the first that is waiting for data, or else the latest. `se` is a wanted standard error.
    """
    plan = results.plan
    form = form or next(filter(plan.links_of.get, results.waiting), None)
    given = [plan.administrations[name].form for name in reversed(plan.timeline)]
    form = form or next((each for each in given if not plan.forms[each].waits_for), plan.base)
    plan.require_form(form)
    sizes = sorted(set(np.atleast_1d(n).tolist()))
    _check(results, form, sizes, se, raw, seed)
    expected = _Expected(results.program, form, raw, seed)
    floor = expected.worst(MOST)
    needed = expected.size_for(se) if se and floor < se else None
    sizes = sorted({*sizes, *filter(None, [needed])}) or list(SIZES)
    shares = {size: expected.shares(size) for size in sizes}
    rows = [(size, each.source, each.share) for size in sizes for each in shares[size] if each.items]
    return Forecast(
        form,
        pd.concat(map(expected.at, sizes), ignore_index=True),
        floor,
        needed,
        pd.DataFrame(rows, columns=["n", "source", "share"]),
        {size: advice for size in sizes if (advice := what_would_help(shares[size]))},
        expected.caveat,
    )


def _check(results: Results, form: str, sizes: Sequence[int], se: float | None, raw: float | None, seed: int) -> None:
    scale = results.plan.forms[form].scale
    for size in sizes:
        if not isinstance(size, int) or not 5 <= size <= MOST:
            raise PlanError(f"In a forecast, n must be a whole number from 5 to {MOST:,}. Found {size}.")
    if se is not None and not (isfinite(se) and se > 0):
        raise PlanError(f"The wanted se must be above 0, in raw-score points. Found {se}.")
    if raw is not None and not np.isclose(scale.points, raw).any():
        raise PlanError(f"Form {form} has no raw score {raw:g}. Give one from {scale.min:g} to {scale.max:g}.")
    if seed < 0:
        raise PlanError(f"The seed must be 0 or more. Found {seed}.")


class _Expected:
    """Rehearsals of one form. The rows to watch are fixed by the largest, so that every size has the same."""

    def __init__(self, program: Program, form: str, raw: float | None, seed: int) -> None:
        self.program, self.form, self.seed = program, form, seed
        self._rehearsals: dict[int, tuple[list[Conversion], int]] = {}
        if not (largest := self._conversions(MOST)[0]):
            raise EquatingError(f"Form {form}: its method is undefined for a group like the reference. Use another.")
        self.rows, self.caveat = self._rows(largest[0], raw), caveat([replace(largest[0], form=form)])

    def at(self, n: int) -> pd.DataFrame:
        conversions, reps = self._conversions(n)
        rows = []
        for name, row in self.rows.items():
            found = pd.DataFrame([{key: each[row] for key, each in one.columns.items()} for one in conversions])
            found = found.reindex(columns=["se", "scaled_se", "se_anchor", "lower", "upper"]).dropna(subset="se")
            se, scaled, anchor = (found[["se", "scaled_se", "se_anchor"]] ** 2).mean() ** 0.5
            raw, margin = self.program.plan.forms[self.form].scale.points[row], (found.upper - found.lower).mean() / 2
            rows.append(
                (n, name, raw, se, *found.se.quantile([0.1, 0.9]), margin, scaled, 1 - len(found) / reps, anchor)
            )
        return pd.DataFrame(rows, columns=COLUMNS)

    def shares(self, n: int) -> list[Share]:
        """Each anchor's mean share over the rehearsals, and that of all the examinees together."""
        conversions, anchors, examinees = self._conversions(n)[0], dict[str, Share](), 0.0
        for each in (share for conversion in conversions for share in conversion.shares):
            part = each.share / len(conversions)
            if each.items:
                anchors[each.source] = replace(
                    each, share=part + anchors.get(each.source, replace(each, share=0)).share
                )
            elif each.n:
                examinees += part
        return [*anchors.values(), Share("examinees", n, examinees)]

    def worst(self, n: int) -> float:
        """The largest error at any cut, or infinity if a tenth of such groups would get none."""
        table = self.at(n)
        return float(table.se.max()) if table.failed.max() < 0.1 else np.inf

    def size_for(self, se: float) -> int:
        """By halving the range of log N until it is within 3%."""
        low, high = FEWEST, MOST
        while high > max(1.03 * low, low + 1):
            middle = ceil((low * high) ** 0.5)
            low, high = (low, middle) if self.worst(middle) <= se else (middle, high)
        return low if low == FEWEST and self.worst(low) <= se else high

    def _conversions(self, n: int) -> tuple[list[Conversion], int]:
        """A small group's standard error varies more, so it takes more replicates."""
        if n not in self._rehearsals:
            reps = int(np.clip(10_000 // n, 2, 100))
            random = generator(self.seed, f"forecast of {self.form}")
            self._rehearsals[n] = list(rehearse(self.program, self.form, n, reps, random)), reps
        return self._rehearsals[n]

    def _rows(self, conversion: Conversion, raw: float | None) -> dict[str, int]:
        """The score asked for, or each cut that can be reached, or else the reference group's mean."""
        plan, scale = self.program.plan, self.program.plan.forms[self.form].scale
        if raw is not None:
            return {"chosen score": int(scale.index(np.array(raw)))}
        link = plan.links_of[self.form][0]
        waits = waiting(plan, lambda name, _: name in self.program.samples)

        def table_of(form: str) -> Table | None:
            if form == self.form:
                return conversion.columns
            return None if form in waits else self.program.conversion(form).columns

        reported = plan.scale_of(self.form)
        cuts = cut_scores(plan, reported, plan.date(link), table_of) if reported else {}
        rows = {name: int(np.searchsorted(conversion.columns["reported"], cut)) for name, cut in cuts.items()}
        frequencies = self.program.samples[link.administrations[-1]].frequencies()
        mean = np.average(np.linspace(0, scale.size - 1, len(frequencies)), weights=frequencies)
        return {name: row for name, row in rows.items() if row < scale.size} or {"mean": round(mean)}
