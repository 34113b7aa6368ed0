"""Calibration: items' parameters from one group's responses, by marginal maximum likelihood with weak priors.

Ability is normal. In the Rasch model its mean is 0, slopes are 1, and its standard deviation is estimated. In the 2PL
and 3PL it is standard normal. With fixed items, its mean and standard deviation are estimated on those items' scale. An
item with more than one step takes the partial credit model (Rasch) or the generalized one (2PL and 3PL).
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equichain.equating.irt import calibration_limits as limits
from equichain.equating.irt.calibration_grid import finer_grid
from equichain.equating.irt.free_parameters import FreeParameters
from equichain.equating.irt.indicators import indicators
from equichain.equating.irt.item_priors import NO_PRIORS, ItemPriors, default_priors
from equichain.equating.irt.items import Grid, IrtModel, Items, Parameters, normal_grid
from equichain.equating.irt.likelihood import Likelihood, indicators_of, posteriors
from equichain.equating.irt.log_posterior import LogPosterior
from equichain.equating.irt.starting_values import item_statistics, starting_values
from equichain.equating.irt.weighted_items import inferred_weights, unweighted
from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array

__all__ = ["NO_PRIORS", "Calibration", "ItemPriors", "calibrate", "posteriors", "recalibrate"]

VAGUE = 2.0  # a difficulty's standard error: one wrong answer in the whole group gives about 1, and none about 6
_TOLERANCE = 1e-8
_REPLICATE_TOLERANCE = 3e-4
_LARGEST_VARIANCE = 1e8


@dataclass(frozen=True, eq=False)
class Calibration:
    """A group's estimated parameters, with what their errors need. It holds nothing about any examinee."""

    model: IrtModel
    parameters: Parameters
    log_likelihood: float
    """Without the priors."""
    iterations: int
    priors: ItemPriors
    grid_points: Array
    """Of standardized ability."""
    grid_weights: Array
    inverse_information: Array
    """Of the log posterior, over the free parameters of free_parameters.py."""
    fixed_names: tuple[str, ...]
    by_fixed: Array
    """The derivative of `parameters.vector` by the fixed items' `vector`. It has no columns unless there are
    fixed items that are not `known`."""
    reversed_items: tuple[str, ...]
    """Pretest items on which abler examinees do worse. Their parameters are not to be used."""
    sparse_items: tuple[str, ...]
    """Pretest items that too few examinees were given. Their parameters are not to be used."""

    @property
    def grid(self) -> Grid:
        return Grid(self.grid_points, self.grid_weights)

    @cached_property
    def covariance(self) -> Array:
        """The inverse information over `parameters.vector`, with 0 for what is not estimated."""
        jacobian = self._free.jacobian(self.parameters)
        return np.asarray(jacobian @ self.inverse_information @ jacobian.T)

    @cached_property
    def undetermined(self) -> set[str]:
        """The items with a difficulty that the data leave open.

        Such are an item that everyone gets right, one with a score that nobody earns, and a flat one. Their curves are
        well known where the group is, but their b is the prior's, and would decide a mean-mean or mean-sigma link.
        """
        items = self.parameters.items
        derivatives = items.difficulty_derivatives
        variances = (self.covariance[:-2, :-2] @ derivatives * derivatives).sum(axis=0)
        return {items.names[item] for item in items.item_of_step[variances > VAGUE**2]}

    def influences(self, responses: Responses, directions: Array) -> Array:
        """How far `parameters.vector @ directions` moves for each unit of weight that is added to each pattern.

        It is the pattern's score vector @ the inverse information @ `directions`, and is not centred.
        """
        free = self._free
        data = indicators_of(self.parameters.items, responses)
        likelihood = Likelihood(data, free.coefficients(free.of(self.parameters)), self.grid)
        by_gradient = self.inverse_information @ (free.jacobian(self.parameters).T @ directions)
        return likelihood.projected_scores(free.design @ by_gradient)

    def variance_from_priors(self, directions: Array) -> Array:
        """The priors' part of the posterior variance of each of `parameters.vector @ directions`.

        With inverse information C, and the priors' own information P, it comes from C P C.
        """
        free = self._free
        by_gradient = self.inverse_information @ (free.jacobian(self.parameters).T @ directions)
        return np.asarray(np.abs(free.prior_terms(free.of(self.parameters), self.priors)[2]) @ by_gradient**2)

    @cached_property
    def _free(self) -> FreeParameters:
        return self._free_with(self.parameters.items.only(self.fixed_names) if self.fixed_names else None)

    def _free_with(self, fixed: Items | None) -> FreeParameters:
        items = self.parameters.items
        return FreeParameters(items.names, items.maxima, self.model, fixed, items.weights)


def calibrate(
    responses: Responses,
    weights: Array,
    model: IrtModel,
    name: str,
    *,
    fixed: Items | None = None,
    known: bool = False,
    priors: ItemPriors | None = None,
    grid: Grid | None = None,
    start: Parameters | None = None,
    pretest: Collection[str] = (),
    steps: Mapping[str, int] | None = None,
) -> Calibration:
    """Calibrate the sample called `name`, whose patterns' `weights` add up to its number of examinees.

    `priors` are the model's defaults unless given, and `NO_PRIORS` gives maximum likelihood. `grid` is of standardized
    ability: by default `normal_grid()`, with more points where the items measure too finely for it. An item that runs
    against the others, or that too few were given, is refused unless it is among `pretest`: then the result names it.
    With `known`, the `fixed` items are taken to have no error, as a bank's are, and that spares much of the work.
    `steps` has the number of steps of any items whose weights are not to be inferred from these responses.
    """
    limits.check_items(responses, model, name, fixed)
    of_fixed = dict(zip(fixed.names, fixed.maxima.tolist(), strict=True)) if fixed else {}
    item_weights = inferred_weights(responses, weights, name, {**(steps or {}), **of_fixed})
    responses = unweighted(responses, item_weights)
    free = FreeParameters(responses.names, responses.maxima, model, fixed, item_weights)
    data = indicators(responses, weights)
    limits.check_examinees(data, model, name, all_fixed=not free.is_free.any())
    data = data.pooled() if free.total_is_sufficient else data
    statistics = item_statistics(data)
    limits.check_variation(statistics, name)
    sparse = limits.sparse_items(statistics, free, model, name, pretest)
    backward = limits.runs_backward(statistics)
    limits.reversed_items(backward, free, name, pretest)

    posterior = LogPosterior(data, free, priors or default_priors(model), grid or normal_grid(), free_only=known)
    first = starting_values(statistics, free) if start is None else free.of(start)
    maximum = posterior.mode(first, _TOLERANCE)
    iterations = maximum.iterations
    if grid is None and (finer := finer_grid(free.parameters(maximum.point), statistics.examinees)):
        posterior = replace(posterior, grid=finer)
        maximum = posterior.mode(maximum.point, _TOLERANCE)
        iterations += maximum.iterations
    parameters = free.parameters(maximum.point)
    limits.check_spread(parameters, free, name)
    if not maximum.converged:
        raise limits.not_converged(maximum.step, free, model, name)
    # Toward an infinite estimate the gradient can round to 0, but the information vanishes with it.
    if maximum.inverse.diagonal().max() > _LARGEST_VARIANCE:
        raise limits.not_converged(maximum.inverse.diagonal(), free, model, name)
    return Calibration(
        model,
        parameters,
        float(posterior.latest.value),
        iterations,
        posterior.priors,
        *posterior.grid,
        inverse_information=(maximum.inverse + maximum.inverse.T) / 2,
        fixed_names=fixed.names if fixed else (),
        by_fixed=_by_fixed(posterior, parameters, maximum.inverse),
        reversed_items=limits.reversed_items(backward | (parameters.items.slopes <= 0), free, name, pretest),
        sparse_items=sparse,
    )


def recalibrate(
    calibration: Calibration, responses: Responses, weights: Array, fixed: Items | None = None
) -> Parameters | None:
    """The parameters for other weights, as for a bootstrap replicate, or None where there is no estimate.

    `fixed` gives other values to the calibration's fixed items.
    """
    original = calibration._free
    free = original if fixed is None else calibration._free_with(fixed)
    data = indicators_of(calibration.parameters.items, responses, weights)
    if not (data.table != data.table[:1]).any():
        return None
    data = data.pooled() if free.total_is_sufficient else data
    posterior = LogPosterior(data, free, calibration.priors, calibration.grid)
    maximum = posterior.mode(original.of(calibration.parameters), _REPLICATE_TOLERANCE, calibration.inverse_information)
    parameters = free.parameters(maximum.point)
    usable = maximum.converged and limits.SPREADS[0] <= limits.spread(parameters, free) <= limits.SPREADS[1]
    return parameters if usable and (parameters.items.slopes[free.has_own_slope] > 0).all() else None


def _by_fixed(posterior: LogPosterior, parameters: Parameters, inverse: Array) -> Array:
    """By the implicit function theorem, the free parameters move by the inverse information @ the gradient's change."""
    free, likelihood = posterior.free, posterior.latest
    if free.is_free.all() or posterior.free_only:
        return np.zeros((len(parameters.vector), 0))
    assert likelihood.information is not None
    change = free.gradient_by_fixed(parameters, likelihood.gradient, likelihood.information)
    derivative: Array = free.jacobian(parameters) @ (inverse @ change)
    derivative[free.fixed_places, np.arange(len(free.fixed_places))] = 1
    return derivative
