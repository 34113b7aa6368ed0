"""What a calibration estimates, and how that gives the likelihood's coefficients and the reported parameters.

With θ = mean + sd × z, an item with slope a and intercept d on θ has slope a × sd and intercept d + a × mean on z. The
free parameters are the free items' own on z, and the mean and sd where those are estimated. So in every model, with or
without fixed items, the coefficients on z are a linear function of the free parameters: `offset + design @ free`.
"""

from dataclasses import replace

import numpy as np

from equichain.equating.irt.item_priors import ItemPriors
from equichain.equating.irt.items import IrtModel, Items, Parameters
from equichain.equating.irt.likelihood import coefficients_of, logistic
from equichain.equating.scales import Array


class FreeParameters:
    """Their order is: slopes of items without guessing, slopes of items with it, intercepts, logits of guessing, the
    mean, and the standard deviation. The attributes with those names hold their places."""

    def __init__(
        self, names: tuple[str, ...], maxima: Array, model: IrtModel, fixed: Items | None, weights: Array | None = None
    ) -> None:
        count, steps = len(names), int(maxima.sum())
        given = Items(names, maxima, np.ones(count), np.zeros(steps), np.zeros(count))
        given = given if weights is None else given.weighted(weights)
        self.fixed_places = given.places(fixed.names if fixed else ())
        """Where the fixed items' `vector` lies in that of all the items."""
        vector = given.vector
        if fixed:
            vector[self.fixed_places] = fixed.vector
        self.given = given.with_vector(vector)
        """The items, with the values that are not estimated."""
        self.is_free = np.ones(count, dtype=bool)
        self.is_free[self.fixed_places[self.fixed_places < count]] = False
        self.has_own_slope = self.is_free & (model != "rasch")
        guesses = self.is_free & (maxima == 1) & (model == "3pl")
        item_of_step = given.item_of_step
        self._sloped = np.concatenate([np.flatnonzero(self.has_own_slope & ~guesses), np.flatnonzero(guesses)])
        self._steps, self._guessing = np.flatnonzero(self.is_free[item_of_step]), np.flatnonzero(guesses)
        self.owners = np.concatenate([self._sloped, item_of_step[self._steps], self._guessing])
        """The item of each free parameter but the mean and sd."""
        anchored, guessed = not self.is_free.all(), len(self._guessing)
        sizes = [
            len(self._sloped) - guessed,
            guessed,
            len(self._steps),
            guessed,
            anchored,
            anchored or model == "rasch",
        ]
        self.size = sum(sizes)
        places = np.split(np.arange(self.size), np.cumsum(sizes)[:-1])
        self.plain_slopes, self.guessing_slopes, self.intercepts, self.guessing, self.mean, self.sd = places
        self._slopes = np.arange(len(self._sloped))

        self._guessing_steps = np.flatnonzero(guesses[item_of_step])
        offset, design = coefficients_of(self.given), np.zeros((3, steps, self.size))
        design[0][:, self._slopes] = item_of_step[:, None] == self._sloped
        design[0][:, self.sd] = (offset[0] * ~self.has_own_slope[item_of_step])[:, None]
        design[1][:, self.mean] = (offset[0] * ~self.is_free[item_of_step])[:, None]
        design[1, self._steps, self.intercepts] = design[2, self._guessing_steps, self.guessing] = 1
        offset[0] = offset[2, self._guessing_steps] = 0
        kinds = 3 if guessed or self.given.guessing.any() else 2
        self.offset, self.design = offset[:kinds], design[:kinds].reshape(kinds * steps, -1)

    @property
    def total_is_sufficient(self) -> bool:
        """Whether an examinee's total score holds all that their responses say of their ability."""
        return len(self.offset) == 2 and not self.has_own_slope.any() and not np.ptp(self.given.slopes)

    def coefficients(self, free: Array) -> Array:
        return np.asarray(self.offset + (self.design @ free).reshape(self.offset.shape))

    def nearest(self, coefficients: Array) -> Array:
        """The free parameters that come nearest to three rows of coefficients, by least squares."""
        with np.errstate(invalid="ignore"):  # Where there is no guessing, both logits are −∞.
            gaps = np.nan_to_num(coefficients[: len(self.offset)] - self.offset, nan=0, posinf=0, neginf=-3)
        return np.asarray(gaps.ravel() @ self.design / np.einsum("cp,cp->p", self.design, self.design))

    def of(self, parameters: Parameters) -> Array:
        """The free parameters that give `parameters`."""
        standardized = parameters.items.rescaled(1 / parameters.sd, -parameters.mean / parameters.sd)
        return self.nearest(coefficients_of(standardized))

    def parameters(self, free: Array) -> Parameters:
        mean, sd = float(free[self.mean].sum()), float(free[self.sd].prod())
        slopes, intercepts, guessing = (
            self.given.slopes.copy(),
            self.given.intercepts.copy(),
            self.given.guessing.copy(),
        )
        slopes[self._sloped] = free[self._slopes] / sd
        intercepts[self._steps] = free[self.intercepts] - mean * slopes[self.given.item_of_step[self._steps]]
        guessing[self._guessing] = logistic(free[self.guessing])
        return Parameters(replace(self.given, slopes=slopes, intercepts=intercepts, guessing=guessing), mean, sd)

    def jacobian(self, parameters: Parameters) -> Array:
        """The derivative of `parameters.vector` by the free parameters."""
        items, count = parameters.items, len(self.is_free)
        jacobian = np.zeros((2 * count + len(items.intercepts) + 2, self.size))
        slopes, intercepts, guessing = np.split(jacobian[:-2], [count, count + len(items.intercepts)])
        jacobian[-2, self.mean] = jacobian[-1, self.sd] = 1
        slopes[self._sloped, self._slopes] = 1 / parameters.sd
        slopes[self._sloped[:, None], self.sd] = -items.slopes[self._sloped, None] / parameters.sd
        owners = items.item_of_step[self._steps]
        intercepts[self._steps] = -parameters.mean * slopes[owners] - np.outer(items.slopes[owners], jacobian[-2])
        intercepts[self._steps, self.intercepts] = 1
        guessing[self._guessing, self.guessing] = (items.guessing * (1 - items.guessing))[self._guessing]
        return jacobian

    def gradient_by_fixed(self, parameters: Parameters, gradient: Array, information: Array) -> Array:
        """The derivative, by the fixed items' `vector`, of the log likelihood's gradient by the free parameters.

        `gradient` and `information` are by the coefficients. A fixed parameter moves the coefficients, and a fixed
        slope is in the design as well. Guessing of 0 is part of the model and no estimate, so its column is 0.
        """
        items, steps = self.given, self.offset.shape[1]
        by_item = (items.item_of_step[:, None] == np.arange(len(items.names))).astype(float)
        moved = -(self.design.T @ information).reshape(self.size, -1, steps)
        by_slopes = parameters.sd * moved[:, 0] + parameters.mean * moved[:, 1]
        by_slopes[self.sd] += gradient[:steps]
        by_slopes[self.mean] += gradient[steps : 2 * steps]
        by_guessing = np.zeros((self.size, len(items.names)))
        if len(self.offset) == 3:
            spread = items.guessing * (1 - items.guessing)
            np.divide(moved[:, 2] @ by_item, spread, out=by_guessing, where=spread > 0)
        return np.hstack([by_slopes @ by_item, moved[:, 1], by_guessing])[:, self.fixed_places]

    def positive(self, priors: ItemPriors) -> Array:
        """Which must stay above 0: the standard deviation, and slopes that have a prior."""
        positive = np.zeros(self.size, dtype=bool)
        positive[self.sd] = True
        positive[self.plain_slopes] = priors.slope_weight > 0
        positive[self.guessing_slopes] = priors.slope_weight > 0 or priors.slope_lognormal is not None
        return positive

    def prior_terms(self, free: Array, priors: ItemPriors) -> Array:
        """By free parameter, in three rows: the log prior, its derivative and its negative second derivative."""
        terms = np.zeros((3, self.size))
        for places, prior in (
            (self.plain_slopes, priors.of_slopes),
            (self.guessing_slopes, priors.of_slopes_with_guessing),
            (self.intercepts, priors.of_intercepts),
            (self.guessing, priors.of_guessing),
        ):
            if len(places):
                terms[:, places] = prior(free[places])
        return terms
