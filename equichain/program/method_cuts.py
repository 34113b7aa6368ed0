"""What each cut would decide if a form were equated by another method. It needs only stored results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from equichain.equating.scales import Array
from equichain.program.form_results import FormResults
from equichain.schemas.plan import Plan

if TYPE_CHECKING:
    from equichain.equating.chain.reporting import Decision
    from equichain.program.comparison import Comparison


@dataclass(frozen=True)
class MethodCut:
    """One cut by one other method, for everyone who gets a score. `chosen` is that cut by the form's own table."""

    method: str
    chosen: "Decision"
    raw_cut: float | None
    passing: int

    @property
    def pass_rate(self) -> float:
        return self.passing / self.chosen.n

    @property
    def more_pass(self) -> int:
        """How many more pass than by the form's own table. It is negative if fewer do."""
        return self.passing - passing(self.chosen)


def passing(decision: "Decision") -> int:
    return round(decision.pass_rate * decision.n)


def latest_decisions(decisions: Sequence["Decision"]) -> list["Decision"]:
    """Of a form's decisions, which are oldest first, those at its latest administration."""
    return [each for each in decisions if each.administration == decisions[-1].administration]


def method_cuts(
    plan: Plan, form: FormResults, comparison: "Comparison", frequencies: Mapping[str, Array]
) -> list[MethodCut]:
    """Each cut at the form's latest administration, by each method. `frequencies` are by administration.

    Other forms' tables stay as they are. A cut that is stated as a raw score on this form stays at that score.
    """
    found, raw = [], comparison.raw
    for decision in latest_decisions(form.decisions):
        counts, stays = frequencies[decision.administration], _stated_here(plan, decision)
        for other in comparison.alternatives:
            passes = raw >= decision.raw_cut if stays else _reported(plan, form, other.equated) >= decision.score
            raw_cut = float(raw[passes][0]) if passes.any() else None
            found.append(MethodCut(other.method, decision, raw_cut, int(counts @ passes)))
    return found


def comparison_columns(
    plan: Plan, form: FormResults, comparison: "Comparison", cuts: Sequence[MethodCut]
) -> dict[str, Array]:
    """A row for each method and score, with what it reports and, for each cut, the raw cut and pass rate."""
    columns, rows = comparison.columns, len(comparison.raw)
    if form.reporting:
        columns["reported"] = np.ravel([_reported(plan, form, other.equated) for other in comparison.alternatives])
    for name in dict.fromkeys(each.chosen.cut for each in cuts):
        own = [each for each in cuts if each.chosen.cut == name]
        for prefix, decided in (("", own), ("chosen_", [each.chosen for each in own])):
            for part in ("raw_cut", "pass_rate"):
                columns[f"{prefix}{part} {name}"] = np.repeat(
                    np.array([getattr(each, part) for each in decided], float), rows
                )
    return columns


def _reported(plan: Plan, form: FormResults, equated: Array) -> Array:
    reporting, scale = form.reporting, plan.scale_of(form.form)
    assert reporting and scale
    reported = reporting.report(reporting.scale(np.maximum.accumulate(equated))[0])
    for row, score in ((0, scale.overrides.bottom), (-1, scale.overrides.top)):
        if score is not None:
            reported[row] = score
    return reported


def _stated_here(plan: Plan, decision: "Decision") -> bool:
    scale, given = plan.scale_of(decision.form), plan.administrations.get(decision.administration)
    cut = scale.in_force(given.date).get(decision.cut) if scale and given else None
    return bool(scale and cut and cut.raw is not None and plan.form_of_cut(cut, scale) == decision.form)
