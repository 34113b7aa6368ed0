"""A fitted IRT link: how each sampling unit moves it, and how its common items do.

An examinee moves a calibration by its inverse information times their score vector, and the link by its derivatives
times that. Summed over examinees this is the sandwich estimator, which holds whether or not the model is true.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from equichain.equating.flags import Flag
from equichain.equating.irt.calibration import Calibration
from equichain.equating.irt.estimators import IrtEstimator
from equichain.equating.irt.linked_items import LinkedItems
from equichain.equating.samples.groups import GroupPart
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.scales import Array
from equichain.equating.uncertainty.anchor_terms import AnchorTerm, ItemResiduals, anchor_samples
from equichain.equating.uncertainty.influences import Effects, Influence, LinkFit, Side
from equichain.equating.uncertainty.link_fitting import SMALL_SAMPLE, sparse_tails

NEGLIGIBLE = 1e-9  # of a score's variance: a smooth table's errors lie in a few directions, and the rest are dropped

UnitMoves = list[tuple[GroupPart, Array]]
"""For each sample of a group, how far a sampling unit with each of its keys moves some quantities."""


def fit_irt_link(name: str, estimator: IrtEstimator) -> LinkFit:
    curve, derivatives, step = estimator.curve, estimator.derivatives, estimator.totals[1].scale.step
    by_new = derivatives.table_by_new * step
    by_reference = estimator.by_reference(by_new, derivatives.table_by_reference * step)
    influences = (
        *_influences(estimator.new.group, estimator.new_fit, by_new),
        *_influences(estimator.reference.group, estimator.reference.calibration, by_reference),
    )
    sides = (Side.of(group) for group in estimator.totals)
    flags = sparse_tails(curve, *estimator.totals) * int(Flag.SPARSE)
    if estimator.new_fit.model == "3pl":
        fits = (estimator.new_fit, by_new), (estimator.reference.calibration, by_reference)
        flags |= _rests_on_priors(fits) * int(Flag.PRIOR)
    settings = {"weight": estimator.link.weight} if estimator.link.observed else {}
    displacements = _displacement_moves(estimator)
    items, term = _linked_items(estimator, displacements), _anchor_term(estimator, *displacements)
    return LinkFit(
        name,
        curve,
        flags,
        influences,
        next(sides),
        next(sides),
        settings,
        anchor_terms=(term,) if term else (),
        irt=items,
    )


def unit_moves(group: ResponseGroup, calibration: Calibration, derivatives: Array) -> UnitMoves:
    """`derivatives` are those of the quantities by the calibration's parameters. Each sample has its own centre."""
    moves, found = calibration.influences(group.responses, derivatives), []
    for part in group.parts:
        if part.units:
            own, weights = moves[part.rows], group.weights[part.rows]
            found.append((part, part.units.weights @ (own - weights @ own / weights.sum())))
    return found


def fixed_anchor_moves(estimator: IrtEstimator, derivatives: Array) -> UnitMoves:
    """`unit_moves` for a fixed-anchor calibration, which the reference group moves too, through the common items."""
    reference = estimator.reference
    direct = np.zeros((len(reference.calibration.parameters.vector), derivatives.shape[1]))
    own = unit_moves(estimator.new.group, estimator.new_fit, derivatives)
    return own + unit_moves(reference.group, reference.calibration, estimator.by_reference(derivatives, direct))


def standard_errors(moves: UnitMoves) -> Array:
    """The quantities' standard errors from some independent samples."""
    return np.asarray(np.sqrt(sum(part.units.counts @ each**2 * _unbiased(part) for part, each in moves if part.units)))


def _rests_on_priors(fits: Sequence[tuple[Calibration, Array]]) -> Array:
    """Where the priors give a table a third or more of its posterior variance, and no sampling error holds that.

    It happens near the chance score, since few examinees tell of guessing. `fits` have the table's derivatives by each.
    """
    whole = sum((by * (fit.covariance @ by)).sum(axis=0) for fit, by in fits)
    return np.asarray(3 * sum(fit.variance_from_priors(by) for fit, by in fits) > whole)


def _unbiased(part: GroupPart) -> float:
    """A sample spends one degree of freedom on its own mean, and clusters can be very few."""
    units = part.units.counts.sum() if part.units else 0
    return float(units / (units - 1)) if 1 < units < SMALL_SAMPLE else 1.0


def _influences(group: ResponseGroup, calibration: Calibration, derivatives: Array) -> list[Influence]:
    left, right = _factored(derivatives, calibration.covariance)
    influences = []
    for part, loadings in unit_moves(group, calibration, left):
        assert part.units
        n, units, factor = int(group.counts[part.rows].sum()), int(part.units.counts.sum()), _unbiased(part)
        delta = Effects(loadings, right)
        reported = None if factor == 1 else replace(delta, jacobian=right * np.sqrt(factor))
        influences.append(
            Influence(part.sample.name, n, part.columns, part.units.keys, delta, reported, units=units, kept=group.kept)
        )
    return influences


def _factored(derivatives: Array, covariance: Array) -> tuple[Array, Array]:
    """The derivatives (parameters × scores) as a product that is joined along the table's principal components."""
    table = derivatives.T @ covariance @ derivatives
    sizes = np.sqrt(np.maximum(table.diagonal(), 0))
    scaling = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 1e-12)
    variances, components = np.linalg.eigh(table * np.outer(scaling, scaling))
    kept = variances > NEGLIGIBLE
    kept[-1] = True
    roots, components = np.sqrt(np.maximum(variances[kept], NEGLIGIBLE)), components[:, kept]
    return derivatives * scaling @ (components / roots), (components * roots).T * sizes


def _displacement_moves(estimator: IrtEstimator) -> tuple[UnitMoves, UnitMoves]:
    """How the new group's units, and the reference group's, move the constants, displacements and linear shifts."""
    new, reference, separate = estimator.new, estimator.reference, estimator.separate
    by_new = np.hstack([separate.constants_by_new, separate.displacement_by_new, separate.linear_shift_by_new])
    by_reference = np.hstack(
        [separate.constants_by_reference, separate.displacement_by_reference, separate.linear_shift_by_reference]
    )
    return (
        unit_moves(new.group, new.calibration, by_new),
        unit_moves(reference.group, reference.calibration, by_reference),
    )


def _linked_items(estimator: IrtEstimator, moves: tuple[UnitMoves, UnitMoves]) -> LinkedItems:
    link, fit, errors = estimator.link, estimator.new_fit, standard_errors([*moves[0], *moves[1]])
    constants, constants_se = np.array(estimator.derivatives.constants), errors[:2]
    if link.linking == "fixed-anchor":
        constants, constants_se = _fixed_anchor_constants(estimator)
    return LinkedItems(
        fit.model,
        link.linking,
        fit.parameters.rescaled(*estimator.derivatives.constants),
        estimator.reference.calibration.parameters,
        link.new_items,
        link.reference_items,
        link.common,
        constants,
        constants_se,
        estimator.separate.displacement,
        errors[2 : 2 + len(link.common)],
    )


def _fixed_anchor_constants(estimator: IrtEstimator) -> tuple[Array, Array]:
    """A and B, and their errors: the new group's standard deviation, except in the Rasch model, and its mean."""
    fit = estimator.new_fit
    by_new = np.zeros((len(fit.parameters.vector), 2))
    by_new[-1, 0], by_new[-2, 1] = not estimator.link.unit_slope, 1
    constants = [1.0 if estimator.link.unit_slope else fit.parameters.sd, fit.parameters.mean]
    return np.array(constants), standard_errors(fixed_anchor_moves(estimator, by_new))


def _anchor_term(estimator: IrtEstimator, new: UnitMoves, reference: UnitMoves) -> AnchorTerm | None:
    """The common items' term, in points of the anchor as a classical link's is, so that the two add up item by item.

    An item lowers B by its part of its `linear_shift`. Its part is the derivative of B by its difficulty.
    """
    samples = {name: each for group in estimator.totals for name, each in anchor_samples(group).items()}
    if not samples or len(estimator.link.common) < 2:
        return None
    separate, items = estimator.separate, estimator.reference.calibration.parameters.items
    common = items.only(estimator.link.common)
    by_item = common.with_vector(separate.constants_by_reference[items.places(common.names), 1])
    parts = np.maximum(-common.slopes * np.bincount(common.item_of_step, by_item.intercepts), 0)
    parts /= parts.sum()
    grid, step = estimator.new.calibration.parameters.rescaled(*separate.constants).grid, estimator.totals[1].scale.step
    rise = common.expected_scores(grid.points + 1e-4) - common.expected_scores(grid.points - 1e-4)
    points = step * float(grid.weights @ rise.sum(axis=1)) / 2e-4  # of the anchor, for each unit of ability
    residuals = ItemResiduals.of(list(samples.values()), parts)
    to_drift = residuals.matrix * (-points * parts)
    noise = {
        part.sample.name: sign * standard_errors([(part, each[:, -len(parts) :] @ to_drift.T)])
        for sign, moves in ((1, new), (-1, reference))
        for part, each in moves
    }
    sizes = {
        part.sample.name: int(side.group.counts[part.rows].sum())
        for side in (estimator.new, estimator.reference)
        for part in side.group.parts
    }
    moves = estimator.derivatives.table_by_shift * step / points
    return residuals.term(moves, to_drift @ separate.linear_shift, noise, sizes, slope_noise=0.0)
