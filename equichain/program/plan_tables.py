"""The small tables that a plan names: given conversions, the bank, the reported scale and collateral equatings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from equichain.equating.irt.bank import Bank
from equichain.equating.scales import Array
from equichain.equating.shrinkage.priors import Prior


@dataclass(frozen=True, eq=False)
class Tables:
    conversions: Mapping[str, Array] = field(default_factory=dict)
    """Each given conversion, at every score of its form."""
    scale_points: tuple[tuple[float, float], ...] | None = None
    """The reported scale, when it comes from a file."""
    collateral: tuple[Prior, ...] = ()
    absent: Mapping[str, str] = field(default_factory=dict)
    """The ISO date of each link of a collateral plan whose files are not there."""
    bank: Bank | None = None
    """The items of the pre-equated forms and of their base forms. None if no form is pre-equated."""
    form_items: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each of those forms, the names in `bank.items` of the items that make its total, in order of name."""
