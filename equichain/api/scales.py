"""The scales of `equichain.equate`, and whether a result would depend on one that was left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.uncertainty.influences import Side
from equichain.errors import PlanError

Scale = float | tuple[float, ...] | range
"""The highest score, or (lowest, highest), or (lowest, highest, step), or the range of scores."""

_MODIFIED = "modified-frequency-estimation"
_NEED_THE_ENDS = ("identity", "circle-arc", "nominal-weights", _MODIFIED)
_SLOPE_FROM_LENGTHS = ("mean", "tucker-mean", "levine-mean", "chained-mean", "chained-linear-mean")
_CAN_REACH_THE_END = ("frequency-estimation", "chained-equipercentile")


def plan_scale(scale: Scale) -> dict[str, float]:
    """A scale as a plan gives it."""
    if isinstance(scale, range) and scale:
        scale = (scale[0], scale[-1], scale.step)
    if isinstance(scale, tuple | list) and len(scale) in (2, 3):
        return dict(zip(("min", "max", "step"), map(float, scale), strict=False))
    if isinstance(scale, int | float | np.number):
        return {"max": float(scale)}
    raise PlanError(f"A scale is the highest score, (lowest, highest) or (lowest, highest, step). Found {scale!r:.60}.")


@dataclass(frozen=True)
class OmittedArguments:
    """Which arguments the caller left out. A scale that is left out runs to the highest score in the data."""

    scale: bool = False
    reference_scale: bool = False
    anchor_scale: bool = False
    """Only where there is an anchor."""
    internal: bool = False

    def check_method(self, method: str, options: Mapping[str, Any]) -> None:
        """Refuse a method that depends on what was left out, whatever the data."""
        smoothing = options.get("presmooth")
        emptied = isinstance(smoothing, Mapping) and smoothing.get("impossible") == "empty"
        if self.internal and ((by_method := method.startswith("levine") or method == _MODIFIED) or emptied):
            raise PlanError(
                f"{method if by_method else 'presmooth'} depends on whether the anchor counts toward the total. "
                "Give internal=True or False."
            )
        # A uniform kernel leaves gaps, in which the only probability is the trace that is spread over the whole scale.
        whole_scale = "kernel" in method and (
            not options.get("bandwidth")
            or options.get("kernel") == "uniform"
            or options.get("design") == "counterbalanced"
        )
        causes = {
            method: method in _NEED_THE_ENDS or whole_scale,
            "presmooth": smoothing is not None,
            "postsmooth": options.get("postsmooth") is not None,
            "shrink": options.get("shrink") in ("hierarchical", "bayes-synthetic"),
        }
        if self.scale and not self.reference_scale and _uses_lengths(method, options):
            causes[method if method in _SLOPE_FROM_LENGTHS else "shrink"] = True
        by_anchor = method in ("nominal-weights", _MODIFIED) or (method == "chained-kernel" and whole_scale)
        by_anchor |= causes["presmooth"]
        needed = ["scale"] * (self.scale and any(causes.values())) + ["anchor_scale"] * (
            self.anchor_scale and by_anchor
        )
        if needed:
            cause = next(name for name, depends in causes.items() if depends)
            raise PlanError(
                f"{cause} depends on the highest possible score. Give {' and '.join(needed)}, as in {needed[0]}=40."
            )

    def check_fit(self, method: str, options: Mapping[str, Any], curve: Curve, new: Side, reference: Side) -> None:
        """Refuse an unshrunk `curve` that depends on a scale that was left out, with these groups."""
        kernel = "kernel" in method and (self.scale or self.anchor_scale)
        if kernel and _far_in_a_tail(curve, new, reference, options.get("bandwidth")):
            raise PlanError(
                f"{method} puts some examinees far beyond the reference group's scores, where it depends on the "
                "highest possible score. Give scale and anchor_scale, as in scale=40."
            )
        if not (self.scale and self.reference_scale):
            return
        if _uses_lengths(method, options) and not _equally_long(new, reference):
            raise PlanError(
                f"{method} depends on the forms' lengths, which may differ: the highest scores are "
                f"{_highest(new):g} and {_highest(reference):g}. Give scale, as in scale=40, and "
                "reference_scale if the reference form has another length."
            )
        if method in _CAN_REACH_THE_END:
            top = curve.table[np.flatnonzero(new.observed)[-1]]
            if top > reference.scale.max + reference.scale.step / 2 - 1e-9:
                raise PlanError(
                    f"{method} puts the best examinees at the end of the reference form's scale, so it depends on "
                    "the highest possible score. Give scale, as in scale=40."
                )


def _uses_lengths(method: str, options: Mapping[str, Any]) -> bool:
    """Whether a slope is the ratio of the forms' lengths."""
    return method in _SLOPE_FROM_LENGTHS or options.get("shrink") == "synthetic"


def _far_in_a_tail(curve: Curve, new: Side, reference: Side, bandwidth: float | None) -> bool:
    """Whether a kernel link reaches where the only probability is the trace that it spreads over the whole scale."""
    equated = curve.table[np.flatnonzero(new.observed)]
    earned = reference.scale.points[np.flatnonzero(reference.observed)]
    return bandwidth is not None and bool(max(earned[0] - equated[0], equated[-1] - earned[-1]) > 3 * bandwidth)


def _highest(side: Side) -> float:
    return float(side.scale.points[np.flatnonzero(side.observed)[-1]])


def _equally_long(*sides: Side) -> bool:
    """Whether the groups' highest scores are close, or no further apart than chance leaves them."""
    low, high = sorted(sides, key=_highest)
    ratio = _highest(low) / max(_highest(high), 1)
    beyond = high.observed[high.scale.points > _highest(low)].sum()
    # Were the groups alike, this is about the chance that so many of the best examinees are all in one of them.
    chance = (high.n / (high.n + low.n)) ** beyond
    return bool(ratio >= 0.92 or (ratio >= 0.75 and chance >= 0.001))
