"""How much harder each item is in one group than an item bank says.

The stable items, fixed at the bank's values, give each examinee's posterior distribution of ability. An item's
displacement is the shift δ of its difficulties at which the bank's curve gives those examinees their observed mean:

    Σ_i w_i x_i = Σ_i w_i Σ_q posterior_iq E(θ_q − δ)

Slopes and guessing stay the bank's, so a small group is enough. Items that are surely displaced are taken out of the
stable ones and all is estimated again, until the stable items stay the same.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from statistics import NormalDist

import numpy as np

from equichain.equating.irt.calibration import Calibration, calibrate, posteriors
from equichain.equating.irt.calibration_limits import runs_backward
from equichain.equating.irt.indicators import indicators
from equichain.equating.irt.item_curves import ItemCurves
from equichain.equating.irt.items import Grid, Items, Parameters
from equichain.equating.irt.likelihood import restricted_to
from equichain.equating.irt.roots import increasing_roots
from equichain.equating.irt.starting_values import item_statistics
from equichain.equating.irt.true_scores import true_score_derivatives
from equichain.equating.irt.weighted_items import inferred_weights
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.scales import Array
from equichain.equating.uncertainty.irt_influences import UnitMoves, standard_errors, unit_moves

FURTHEST = 6.0
"""In logits. It is the displacement of an item whose mean no difficulty gives, such as one below its guessing."""
SMALLEST_BANK_SAMPLE = 500
"""Scatter among the displacements is put down to the bank's own error, up to that of a calibration of this many."""
_EXTREME = 0.3  # of a point: an item that everyone gets right, or wrong, is taken to be this far from that
_MOST_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class BankDisplacement:
    """The arrays are by item of `bank`."""

    bank: Items
    shifts: Array
    """Each δ, in the bank's units of ability."""
    se: Array
    """Conditional on the bank."""
    reversed: Array
    """Whether abler examinees do worse on it, as with a wrong key."""
    displaced: Array
    """Whether it is reversed, or surely displaced and by more than the limit."""
    scatter: float
    """The factor, 1 or more, by which the errors were widened for the bank's own error."""
    moves: UnitMoves
    """How each sampling unit moves `shifts`."""

    @property
    def stable(self) -> tuple[str, ...]:
        return tuple(compress(self.bank.names, ~self.displaced))

    def table(self, reference: Items) -> tuple[Array, Array]:
        """The true-score table to `reference` once the displaced items are shifted, and its standard errors."""
        bank, items = self.bank, self.bank.item_of_step
        by_shift = -(bank.slopes * self.displaced)[items, None] * (items[:, None] == np.arange(len(bank.names)))
        table = true_score_derivatives(replace(bank, intercepts=bank.intercepts + by_shift @ self.shifts), reference)
        directions = by_shift.T @ table.by_new[len(bank.names) : -len(bank.names)]
        return table.values, standard_errors([(part, each @ directions) for part, each in self.moves])


def bank_displacement(
    group: ResponseGroup, bank: Items, limit: float, critical: Callable[[int], float]
) -> BankDisplacement:
    """`bank` has the group's items in the group's order, and everyone was given them all. They take the
    weights that they have in the group's scores.

    An item is displaced if it has moved by over `limit` logits, and by more standard errors than `critical` gives for
    the number of sampling units. The half of the items that agree best always hold the scale.
    """
    steps = dict(zip(bank.names, bank.maxima.tolist(), strict=True))
    bank = bank.weighted(inferred_weights(group.responses, group.weights, group.name, steps))
    backward = runs_backward(item_statistics(indicators(group.responses, group.weights)))
    fits = [_Shifts(group, bank, ~backward if (~backward).sum() > 1 else np.ones_like(backward), None)]
    units = int(sum(part.units.counts.sum() for part in group.parts if part.units))
    widest = float(np.sqrt(1 + group.counts.sum() / SMALLEST_BANK_SAMPLE))

    def fit_on(stable: Array) -> "_Shifts":
        known = next((each for each in fits if (each.stable == stable).all()), None)
        if known is None:
            fits.append(known := _Shifts(group, bank, stable, fits[-1].calibration.parameters))
        return known

    # Many displaced items would draw the scale after them and make the others seem displaced, so begin at the median.
    fit = fit_on(_nearest_half(np.where(backward, np.inf, np.abs(fits[0].shifts - np.median(fits[0].shifts)))))
    for _ in range(_MOST_ROUNDS):
        scatter = min(_scatter(fit.deviates), widest)
        sure = fit.deviates > scatter * critical(units)
        displaced = backward | (sure & (np.abs(fit.shifts) * bank.slopes > limit))
        result = BankDisplacement(bank, fit.shifts, fit.se, backward, displaced, scatter, fit.moves)
        stable = ~displaced | _nearest_half(np.where(displaced, np.abs(fit.shifts), 0))
        if (stable == fit.stable).all():
            break
        fit = fit_on(stable)
    return result


def _scatter(deviates: Array) -> float:
    """The spread of the deviates, from their median, and at least 1.

    A median of k has about 0.37 k degrees of freedom, so the variance beyond 1 is raised as Student's t would raise it.
    """
    excess = max(float(np.median(deviates) / NormalDist().inv_cdf(0.75)) ** 2 - 1, 0)
    return float(np.sqrt(1 + excess * (1 + 16 / len(deviates))))


def _nearest_half(distances: Array) -> Array:
    return np.asarray(distances.argsort(kind="stable").argsort() < max((len(distances) + 1) // 2, 2))


class _Shifts:
    """Every item's δ when the items marked `stable` hold the scale."""

    def __init__(self, group: ResponseGroup, bank: Items, stable: Array, start: Parameters | None) -> None:
        self.group, self.bank, self.stable, self.n = group, bank, stable, float(group.weights.sum())
        fixed = bank.only(tuple(compress(bank.names, stable)))
        # With every item fixed, the model's name changes nothing.
        self.calibration: Calibration = calibrate(
            restricted_to(fixed, group.responses),
            group.weights,
            "2pl",
            group.name,
            fixed=fixed,
            known=True,
            start=start and replace(start, items=fixed),
        )
        found, standard = self.calibration.parameters, self.calibration.grid
        self.points = found.mean + found.sd * standard.points
        self.posteriors = posteriors(group.responses, found, Grid(self.points, standard.weights))
        self.density = group.weights @ self.posteriors / self.n
        self.observed = group.weights @ group.responses.scores / self.n

    def _curves(self, shifts: Array) -> ItemCurves:
        return self.bank.curves(self.points - shifts[:, None])

    def _means(self, shifts: Array) -> Array:
        return np.asarray(self._curves(shifts).expected_scores @ self.density)

    @cached_property
    def shifts(self) -> Array:
        bank, least = self.bank, _EXTREME * self.bank.weights / self.n
        possible = (self._means(sign * FURTHEST / bank.slopes) for sign in (1, -1))
        target = np.clip(np.clip(self.observed, least, bank.highest_scores - least), *possible)

        def gaps(shifts: Array) -> tuple[Array, Array]:
            curves = self._curves(shifts)
            return target - curves.expected_scores @ self.density, curves.expected_score_slopes @ self.density

        return increasing_roots(gaps, np.zeros(len(target)))

    @cached_property
    def _fitted(self) -> ItemCurves:
        return self._curves(self.shifts)

    @cached_property
    def _mean_slopes(self) -> Array:
        """How fast each item's expected mean falls as δ grows."""
        return np.asarray(np.maximum(self._fitted.expected_score_slopes @ self.density, 1e-12))

    @cached_property
    def moves(self) -> UnitMoves:
        """A pattern moves δ by its own residual, and by moving the group's mean and sd and so every posterior."""
        group, calibration, expected = self.group, self.calibration, self._fitted.expected_scores.T
        predicted, z = self.posteriors @ expected, calibration.grid_points
        by_log_prior = np.array([z, z**2]) / calibration.parameters.sd
        covariances = (by_log_prior * self.density) @ expected
        covariances -= (by_log_prior @ self.posteriors.T * group.weights / self.n) @ predicted
        directions = np.eye(len(calibration.parameters.vector))[:, -2:]
        residuals = (predicted - group.responses.scores) / self.n
        residuals -= group.weights @ residuals / self.n
        return [
            (part, (each @ covariances + part.units.weights @ residuals[part.rows]) / self._mean_slopes)
            for part, each in unit_moves(group, calibration, directions)
            if part.units
        ]

    @cached_property
    def se(self) -> Array:
        """No less than the model gives, since an item that nearly everyone gets right shows too little variance."""
        fitted = self._fitted
        variances = (fitted.probabilities * fitted.weighted_scores**2).sum(axis=0) - fitted.expected_scores**2
        least = np.sqrt(np.maximum(variances @ self.density, 1e-12) / self.n) / self._mean_slopes
        return np.asarray(np.maximum(standard_errors(self.moves), least))

    @cached_property
    def deviates(self) -> Array:
        """The root of the binomial deviance of each item's mean from the bank's, rescaled to its standard error.

        For a small δ it is |δ| / se. Unlike that, it stays near normal where very few get an item wrong.
        """
        means = np.array([self.observed, self._means(0 * self.shifts), self._means(self.shifts)])
        observed, banked, fitted = np.clip(means / self.bank.highest_scores, 1e-12, 1 - 1e-12)
        deviance = 2 * (observed * np.log(observed / banked) + (1 - observed) * np.log((1 - observed) / (1 - banked)))
        error = self.se * self._mean_slopes / self.bank.highest_scores
        return np.asarray(np.sqrt(np.maximum(deviance, 0) * fitted * (1 - fitted)) / error)
