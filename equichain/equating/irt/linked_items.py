"""What an IRT link found of its items."""

from dataclasses import dataclass

from equichain.equating.irt.items import IrtModel, Parameters
from equichain.equating.scales import Array


@dataclass(frozen=True, eq=False)
class LinkedItems:
    """Both groups' parameters on the reference group's scale of ability, as the link's table uses them."""

    model: IrtModel
    linking: str
    new: Parameters
    reference: Parameters
    new_items: tuple[str, ...]
    """The items of the new form's total. `new` has an external anchor's too."""
    reference_items: tuple[str, ...]
    common: tuple[str, ...]
    constants: Array
    """A and B, in θ_reference = A θ_new + B."""
    constants_se: Array
    displacement: Array
    """How much harder each common item is for the new group, by the two groups' own calibrations once linked."""
    displacement_se: Array
