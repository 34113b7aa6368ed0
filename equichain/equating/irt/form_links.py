"""A link between two calibrated forms: the linking constants, the score table, and their derivatives."""

from dataclasses import dataclass

import numpy as np

from equichain.equating.irt.displacement import displacement_derivatives, linear_displacement
from equichain.equating.irt.item_curves import Derivatives
from equichain.equating.irt.items import Grid, Parameters, normal_grid
from equichain.equating.irt.linking import BY_MOMENTS, Constants, Linking, linking_constants, linking_derivatives
from equichain.equating.irt.observed_scores import observed_score_derivatives, observed_scores
from equichain.equating.irt.true_scores import true_score_derivatives, true_scores
from equichain.equating.scales import Array


@dataclass(frozen=True, eq=False)
class LinkDerivatives:
    """A link's results, and their total derivatives: through the constants, and the groups' means and sds.

    A `_by_new` or `_by_reference` array has a row for each entry of that calibration's `Parameters.vector`, and a
    column for each raw score, for each of A and B, or for each common item.
    """

    constants: Constants
    table: Array
    table_by_new: Array
    table_by_reference: Array
    constants_by_new: Array
    constants_by_reference: Array
    table_by_shift: Array
    """d table / dB: the new form's items and its group all move together."""
    displacement: Array
    """How much harder each common item is in the new calibration, on the reference scale, in the new group."""
    displacement_by_new: Array
    displacement_by_reference: Array
    linear_shift: Array
    """What each common item's share of B multiplies: its displacement or, if curves are matched, the linear one."""
    linear_shift_by_new: Array
    linear_shift_by_reference: Array


@dataclass(frozen=True)
class FormLink:
    """How to get a table from two calibrations, each on its own scale. Scores are in steps from 0."""

    observed: bool
    """Whether the table is of observed scores, or else of true scores."""
    linking: Linking
    unit_slope: bool
    common: tuple[str, ...]
    new_items: tuple[str, ...]
    """The items that make the new form's total. An external anchor's are not among them."""
    reference_items: tuple[str, ...]
    weight: float
    """The new group's share of the synthetic population, which only observed scores use."""
    grid_size: int = 61
    """How many points of ability observed scores are summed over. A long form needs as many as its calibration."""
    left_out: tuple[str, ...] = ()
    """Common items that have no part in the constants."""

    @property
    def linked_by(self) -> tuple[str, ...]:
        return tuple(name for name in self.common if name not in self.left_out)

    def constants(self, new: Parameters, reference: Parameters) -> Constants:
        common = new.items.only(self.linked_by), reference.items.only(self.linked_by)
        return linking_constants(self.linking, *common, reference.grid, unit_slope=self.unit_slope)

    def table(self, new: Parameters, reference: Parameters) -> Array:
        """The reference form's score for each raw score on the new form."""
        linked = new.rescaled(*self.constants(new, reference))
        forms = linked.items.only(self.new_items), reference.items.only(self.reference_items)
        if self.observed:
            return observed_scores(*forms, _population(linked, reference, self.weight, self.grid_size)[0])
        return true_scores(*forms)

    def derivatives(self, new: Parameters, reference: Parameters) -> LinkDerivatives:
        """The constants, the table and the common items' displacements, with their derivatives."""
        common, used = self.common, self.linked_by
        grid, moves = _population(new, reference, 0)
        line = linking_derivatives(
            self.linking, new.items.only(used), reference.items.only(used), grid, unit_slope=self.unit_slope
        )
        constants = Constants(*line.values.tolist())
        constants_by_new, constants_by_reference = _by_all_parameters(line, moves, new, used, reference, used)
        linked = new.rescaled(*constants)

        def total(by_linked: Array, by_reference: Array) -> tuple[Array, Array, Array]:
            by_new, by_constants = _before_rescaling(by_linked, new, constants)
            by_reference = by_reference + constants_by_reference @ by_constants
            return by_new + constants_by_new @ by_constants, by_reference, by_constants[1]

        forms = linked.items.only(self.new_items), reference.items.only(self.reference_items)
        if self.observed:
            grid, moves = _population(linked, reference, self.weight, self.grid_size)
            table = observed_score_derivatives(*forms, grid)
        else:
            table, moves = true_score_derivatives(*forms), np.zeros((4, 0))
        table_by_new, table_by_reference, table_by_shift = total(
            *_by_all_parameters(table, moves, new, self.new_items, reference, self.reference_items)
        )

        grid, moves = _population(linked, reference, 1)
        anchors = linked.items.only(common), reference.items.only(common)
        shifts = displacement_derivatives(*anchors, grid)
        linear_shift = shifts if self.linking in BY_MOMENTS else linear_displacement(*anchors, grid)
        linear_shift_by_new, linear_shift_by_reference, _ = total(
            *_by_all_parameters(linear_shift, moves, new, common, reference, common)
        )
        shifts_by_new, shifts_by_reference, _ = total(
            *_by_all_parameters(shifts, moves, new, common, reference, common)
        )
        return LinkDerivatives(
            constants=constants,
            table=table.values,
            table_by_new=table_by_new,
            table_by_reference=table_by_reference,
            constants_by_new=constants_by_new,
            constants_by_reference=constants_by_reference,
            table_by_shift=table_by_shift,
            displacement=shifts.values,
            displacement_by_new=shifts_by_new,
            displacement_by_reference=shifts_by_reference,
            linear_shift=linear_shift.values,
            linear_shift_by_new=linear_shift_by_new,
            linear_shift_by_reference=linear_shift_by_reference,
        )


def _population(new: Parameters, reference: Parameters, weight: float, size: int = 61) -> tuple[Grid, Array]:
    """The two groups' grids mixed, and its points' derivatives by the new mean and sd and the reference mean and sd."""
    z, density = normal_grid(size=size)
    moves = np.kron(np.eye(2), [np.ones(len(z)), z])
    weights = np.concatenate([weight * density, (1 - weight) * density])
    moves, weights = moves[:, weights > 0], weights[weights > 0]
    return Grid(np.array([new.mean, new.sd, reference.mean, reference.sd]) @ moves, weights), moves


def _by_all_parameters(
    part: Derivatives,
    moves: Array,
    new: Parameters,
    new_items: tuple[str, ...],
    reference: Parameters,
    reference_items: tuple[str, ...],
) -> tuple[Array, Array]:
    """Derivatives by the named items and by a grid's points, as derivatives by each calibration's whole `vector`."""
    by_new, by_reference = (np.zeros((len(each.vector), len(part.values))) for each in (new, reference))
    by_new[new.items.places(new_items)] = part.by_new
    by_reference[reference.items.places(reference_items)] = part.by_reference
    by_new[-2:], by_reference[-2:] = np.split(moves @ part.by_points, 2)
    return by_new, by_reference


def _before_rescaling(by_linked: Array, new: Parameters, constants: Constants) -> tuple[Array, Array]:
    """From derivatives by `new.rescaled(A, B).vector`, those by `new.vector`, and those by A and B.

    Rescaling gives slope / A, intercept − B × slope / A, A × mean + B and A × sd.
    """
    items, (slope, shift) = new.items, constants
    count = len(items.names)
    by_steps = np.add.reduceat(by_linked[count : -count - 2], np.cumsum(items.maxima) - items.maxima)
    by_new = by_linked.copy()
    by_new[:count] = (by_linked[:count] - shift * by_steps) / slope
    by_new[-2:] *= slope
    by_slope = np.array([new.mean, new.sd]) @ by_linked[-2:] - items.slopes @ by_new[:count] / slope
    by_shift = by_linked[-2] - items.slopes @ by_steps / slope
    return by_new, np.stack([by_slope, by_shift])
