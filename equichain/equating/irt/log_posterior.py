"""The function that a calibration maximizes, and the search for its mode."""

from dataclasses import dataclass

import numpy as np

from equichain.equating.irt.free_parameters import FreeParameters
from equichain.equating.irt.indicators import Indicators
from equichain.equating.irt.item_priors import ItemPriors
from equichain.equating.irt.items import Grid
from equichain.equating.irt.likelihood import Likelihood
from equichain.equating.irt.newton import Evaluation, Maximum, maximize
from equichain.equating.irt.observed_information import evaluate
from equichain.equating.scales import Array


@dataclass(eq=False)
class LogPosterior:
    """The log likelihood and the log priors together, as a function of the free parameters."""

    data: Indicators
    free: FreeParameters
    priors: ItemPriors
    grid: Grid
    free_only: bool = False
    """Whether the information in `latest` need be right only along the free parameters."""

    def __call__(self, point: Array, with_information: bool) -> Evaluation:
        likelihood = Likelihood(self.data, self.free.coefficients(point), self.grid)
        found = evaluate(likelihood, with_information, self.free.design if self.free_only else None)
        self.latest = found
        """The last evaluation of the likelihood alone, by the coefficients."""
        design, (log_priors, pulls, curvatures) = self.free.design, self.free.prior_terms(point, self.priors)
        value, gradient = found.value + log_priors.sum(), found.gradient @ design + pulls
        if found.information is None or found.fallback is None:
            return Evaluation(value, gradient)
        information = design.T @ found.information @ design + np.diag(curvatures)
        return Evaluation(value, gradient, information, design.T @ found.fallback @ design + np.diag(abs(curvatures)))

    def mode(self, start: Array, tolerance: float, inverse: Array | None = None) -> Maximum:
        positive = self.free.positive(self.priors)
        start = np.where(positive & (start <= 0), 0.1, start)
        # With guessing or items that were not presented, the information costs as much as many gradients.
        reuse = len(self.free.offset) == 3 or not self.data.complete
        # Far from the mode, the 3PL's information is nearly singular, so its first steps are damped.
        damping = 3 if inverse is None and len(self.free.guessing) else 0
        with np.errstate(all="ignore"):  # The search rejects a point where the value is not a number.
            return maximize(self, start, positive, tolerance, reuse=reuse, damping=damping, inverse=inverse)
