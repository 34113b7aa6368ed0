"""`equichain.equate`: one link, with no plan to write."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equichain.api.frames import shown_as_html, shown_as_text
from equichain.api.link_arguments import LinkArguments, checked_plan
from equichain.api.results import Results
from equichain.api.scales import OmittedArguments, Scale
from equichain.equating.chain.caveats import caveat
from equichain.equating.curves import Curve
from equichain.equating.irt.methods import IRT_METHODS
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.scales import Array
from equichain.equating.uncertainty.influences import Side
from equichain.equating.uncertainty.resampling import follow
from equichain.errors import DataError, PlanError
from equichain.program.fitting import link_groups
from equichain.program.loading import load_samples
from equichain.program.program import Program
from equichain.readers.counts import DoubtfulCountsError

_HERE = Path()


@dataclass(frozen=True, repr=False)
class Equating:
    """The conversion from the new form to the reference form. Its errors are computed when they are first asked for."""

    results: Results
    omitted: OmittedArguments = field(default_factory=OmittedArguments)

    @cached_property
    def curve(self) -> Curve:
        """The conversion without its errors. Only a shrunk link needs those to find it."""
        program, link = self.results.program, self.results.plan.links[0]
        if link.shrink:
            return program.estimate("new").curve
        # The table is the link followed by the reference form's own, and rounds as that does.
        return follow([program.curve(link.label), Curve.identity(program.plan.forms["reference"].scale)])

    def table(self) -> pd.DataFrame:
        return self.results.table("new")

    def bootstrap(self, reps: int = 1000, seed: int = 0) -> pd.DataFrame:
        return self.results.bootstrap("new", reps, seed)

    def compare(self, methods: str | Sequence[str] = ()) -> pd.DataFrame:
        """Other methods' conversions. Of the usual ones, those that need an argument that was left out are omitted."""
        table, link = self.results.compare("new", methods), self.results.plan.links[0]
        family, fit = ANCHOR_METHODS if link.anchor else PLAIN_METHODS, self.results.program.fit(link.label)
        for method in table["method"].unique():
            options = {"bandwidth": link.bandwidth, "kernel": link.kernel, "design": link.design}
            smoothed = link.presmooth or "presmooth" not in link.definition.options
            tried = options | ({"presmooth": True} if smoothed and "presmooth" in family[method].options else {})
            try:
                self.omitted.check_method(method, tried)
                other = Curve(fit.curve.scale, table["equated"][table["method"] == method].to_numpy())
                self.omitted.check_fit(method, tried, other, fit.new, fit.reference)
            except PlanError as error:
                if len(methods):
                    raise
                table.attrs["undefined"][method] = reason = f"{method} is left out: {error}"
                warnings.warn(reason, stacklevel=2)
                table = table[table["method"] != method].reset_index(drop=True)
        return table

    @property
    def settings(self) -> dict[str, float]:
        """What the data chose: the synthetic weight, smoothing degrees and bandwidths."""
        return dict(self.results.program.fit(self.results.plan.links[0].label).settings)

    def convert(self, scores: ArrayLike) -> Array:
        """The reference form's equivalents of new-form scores, linear between the table's rows."""
        curve = self.curve
        try:
            x = np.asarray(scores, dtype=float)
        except (TypeError, ValueError):
            raise DataError("Scores must be numbers, with none missing.") from None
        if not ((x >= curve.scale.min) & (x <= curve.scale.max)).all():
            raise DataError(f"Scores must be from {curve.scale.min:g} to {curve.scale.max:g}, with none missing.")
        return curve.at(x.ravel()).reshape(x.shape)

    def _title(self) -> str:
        link = self.results.plan.links[0]
        fit = self.results.program.fit(link.label)
        new, reference = (
            f"(N = {side.n:,}, scores {side.scale.min:g} to {side.scale.max:g})" for side in (fit.new, fit.reference)
        )
        chosen = "".join(f", {name} {value:.3g}" for name, value in fit.settings.items())
        return f"{link.method} equating of the new form {new} to the reference form {reference}{chosen}"

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        table = self.table().drop(columns=["se_independent", "se_anchor"])
        return self._title(), table, caveat([self.results.conversion("new")])

    def __repr__(self) -> str:
        return shown_as_text(*self._shown())

    def _repr_html_(self) -> str:
        return shown_as_html(*self._shown())


def equate(
    new: pd.DataFrame | ArrayLike,
    reference: pd.DataFrame | ArrayLike,
    method: str,
    *,
    scale: Scale | None = None,
    reference_scale: Scale | None = None,
    anchor_scale: Scale | Mapping[str, Scale] | None = None,
    internal: bool | Mapping[str, bool] | None = None,
    total: str | Sequence[str] = "total",
    anchor: str | Sequence[str] | None = None,
    **options: Any,
) -> Equating:
    """Equate a new form to a reference form.

    Each group is a sequence of totals, or their `value_counts()`, or a DataFrame with `total`, optionally
    `anchor` and, in a frequency table, `count`. The arguments `total` and `anchor` name other columns for those.
    `scale` is the new form's and, unless given, the reference form's too.
    With no scale, both run from 0 to the highest score in the data, and a result that would depend on that is
    refused. `options` are those of a plan's link, such as `weight`, `presmooth`, `shrink` and `design`.

    With several anchors, `anchor` lists their columns, and `anchor_scale` and `internal` are dictionaries by column.
    In a counterbalanced design, `new` took the new form first and `reference` took it second. Both have the columns
    `new` and `reference`, or the two that `total` names.
    """
    if method in IRT_METHODS:
        raise PlanError(f"{method} needs each form's items. Give them in a plan, and call equichain.evaluate.")
    link = LinkArguments(method, scale, reference_scale, anchor_scale, internal, total, anchor, options)
    keys, frames, omitted = link.applied_to(new, reference)
    try:
        plan, specs = checked_plan(keys)
        loaded = load_samples(plan, _HERE, frames, specs)
        equating = Equating(Results(Program(plan, loaded.samples), loaded.screenings, lazy=True), omitted)
        unshrunk = equating.results.program.curve(plan.links[0].label)
        if plan.links[0].shrink:
            _ = equating.curve
    except PlanError as error:
        # The caller wrote no plan, so its keys would only confuse.
        raise PlanError(re.sub(r"(?m)^plan: (links\[1\](: |\.))?", "", str(error))) from None
    except DoubtfulCountsError as error:
        raise DataError(
            f"{error.source}: column '{error.header:.40}' may say how many examinees a row stands for. If so, rename "
            "it 'count' and keep only it and the scores. If a row is one examinee, drop the column."
        ) from None
    if omitted.scale or omitted.anchor_scale:
        omitted.check_fit(method, options, unshrunk, *map(Side.of, link_groups(plan.links[0], loaded.samples)))
    return equating
