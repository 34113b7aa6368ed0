"""The small tables that a plan names: given conversions, the reported scale and collateral equatings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from equichain.equating.priors import Prior
from equichain.equating.reported import Reporting
from equichain.equating.samples import Array
from equichain.errors import PlanError
from equichain.schemas.plan import Plan


@dataclass(frozen=True, eq=False)
class Tables:
    conversions: Mapping[str, Array] = field(default_factory=dict)
    """Each given conversion, at every score of its form."""
    scale_points: tuple[tuple[float, float], ...] | None = None
    """The reported scale, when it comes from a file."""
    collateral: tuple[Prior, ...] = ()


def reporting(plan: Plan, tables: Tables) -> Reporting | None:
    """The plan's reported scale, if it has one."""
    if plan.scale is None:
        return None
    raw, scaled = np.array(plan.scale.points or tables.scale_points, dtype=float).T
    base = plan.forms[plan.base]
    if raw[0] > base.min or raw[-1] < base.max:
        raise PlanError(
            f"{plan.scale.file or 'scale.points'}: the scale runs from raw score {raw[0]:g} to {raw[-1]:g}, but "
            f"base form {plan.base} runs from {base.min:g} to {base.max:g}. Add the missing end."
        )
    return Reporting(raw, scaled, plan.scale.round, plan.scale.min, plan.scale.max)
