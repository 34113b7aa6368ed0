"""The marginal likelihood of response patterns, and its gradient.

Ability is standardized: z runs over a fixed grid. The model's `coefficients` have a column for each step of each item,
and a row for its slope on z, one for its intercept and, if any item has guessing, one for the logit of guessing (−∞ for
none). Let u_s say whether a pattern reached step s, and m_j whether it was given item j. At ability z,

    log L = Σ_s u_s η_s(z) + Σ_j m_j log P_j(0 | z),

where η_s is the log odds of the step's score against the one below. That is slope × z + intercept = x without guessing,
and log((c + eˣ) / (1 − c)) with it. The derivative by one of step s's coefficients is (u_s − m_j T_s(z)) ∂η_s(z), where
T_s is the probability of reaching the step. Its mean over the pattern's posterior is the derivative of the marginal log
likelihood (Bock and Aitkin, 1981).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from equichain.equating.irt.indicators import Indicators, indicators, step_numbers
from equichain.equating.irt.items import Grid, Items, Parameters
from equichain.equating.irt.weighted_items import unweighted
from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array

_LOWEST_LOG = -200.0
"""A floor for log probabilities, since subnormal numbers make matrix products many times slower."""


def coefficients_of(items: Items) -> Array:
    """The items' slopes, intercepts and logits of guessing: three rows, with a column for each step."""
    with np.errstate(divide="ignore"):
        logits = np.log(items.guessing) - np.log1p(-items.guessing)
    return np.array([items.slopes[items.item_of_step], items.intercepts, logits[items.item_of_step]])


def logistic(logits: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


class Counts(NamedTuple):
    """Weighted numbers of examinees, each spread over the grid by their posterior."""

    reached: Array
    """Those who reached each step, by grid point and step. Without guessing, only two sums over the grid are needed,
    so there are two rows: the sum of those examinees' z, and their number."""
    given: Array
    """By grid point: everyone, and then those who were given each item that some were not."""


class Likelihood:
    """The model at given coefficients, for the patterns in `data`. Curves are arrays by step and grid point."""

    def __init__(self, data: Indicators, coefficients: Array, grid: Grid) -> None:
        self.data, self.z = data, grid.points
        self.item_of_step = data.item_of_step
        self.presented = data.presented[self.item_of_step]
        """For each step, the column of the indicators that holds m_j."""
        self.guesses = len(coefficients) == 3
        log_odds = coefficients[0][:, None] * self.z + coefficients[1][:, None]
        if self.guesses:
            self.guessing = logistic(coefficients[2])[:, None]
            numerator = np.logaddexp(log_odds, -np.logaddexp(0, -coefficients[2])[:, None])
            self.unguessed = np.exp(log_odds - numerator)
            """eˣ / (c + eˣ), which is ∂η/∂x."""
            log_odds = numerator + np.logaddexp(0, coefficients[2])[:, None]
        log_zero, self.reached = _score_probabilities(log_odds, data.maxima, self.item_of_step)
        partial = data.presented > data.steps
        everyone = np.log(grid.weights) + log_zero[~partial].sum(axis=0)
        self._coefficients, self._log_odds = coefficients, log_odds
        self._log_rest = np.vstack([everyone, log_zero[partial]])

    @cached_property
    def derivatives(self) -> Array:
        """∂η, by kind of coefficient, step and grid point."""
        if self.guesses:
            return np.array([self.unguessed * self.z, self.unguessed, 1 - self.unguessed * (1 - self.guessing)])
        ones = np.ones_like(self.reached)
        return np.array([ones * self.z, ones])

    @cached_property
    def expected_derivatives(self) -> Array:
        """T ∂η, in the same shape."""
        return np.asarray(self.derivatives * self.reached)

    def posteriors(self, rows: Array) -> tuple[Array, Array]:
        """For rows of the indicators: the posteriors, by grid point and row, and each row's log likelihood."""
        reached, given = np.split(rows.T, [self.data.steps])
        if self.guesses:
            joint = np.vstack([self._log_odds, self._log_rest]).T @ rows.T
        else:  # η is linear in z, so the steps count only through the sums of their slopes and of their intercepts.
            terms = np.vstack([self.z, np.ones(len(self.z)), self._log_rest])
            joint = terms.T @ np.vstack([self._coefficients @ reached, given])
        highest = joint.max(axis=0)
        joint -= highest
        np.exp(np.maximum(joint, _LOWEST_LOG, out=joint), out=joint)
        totals = joint.sum(axis=0)
        joint *= 1 / totals
        return joint, highest + np.log(totals)

    def counts(self, rows: Array, weights: Array, posteriors: Array) -> Counts:
        """The expected counts among some rows of the indicators."""
        reached, given = np.split(rows, [self.data.steps], axis=1)
        by_point = posteriors if self.guesses else np.array([self.z @ posteriors, np.ones(len(rows))])
        return Counts((by_point * weights) @ reached, posteriors @ (given * weights[:, None]))

    def examinees(self, counts: Counts) -> Array:
        """How many were given each step's item, by step and grid point."""
        return np.asarray(counts.given.T[self.presented - self.data.steps])

    def gradient(self, counts: Counts) -> Array:
        """The log likelihood's derivative by the coefficients, row after row."""
        observed = np.einsum("ksq,qs->ks", self.derivatives, counts.reached) if self.guesses else counts.reached
        return np.asarray(observed - np.einsum("ksq,sq->ks", self.expected_derivatives, self.examinees(counts))).ravel()

    def scores(self, rows: Array, posteriors: Array) -> Array:
        """Each row's score vector: the derivative of its log likelihood by the coefficients."""
        shape = (len(rows), -1, self.data.steps)
        observed = (posteriors.T @ self.derivatives.reshape(-1, len(self.z)).T).reshape(shape)
        expected = (posteriors.T @ self.expected_derivatives.reshape(-1, len(self.z)).T).reshape(shape)
        observed *= rows[:, None, : self.data.steps]
        if not self.data.complete:
            expected *= rows[:, None, self.presented]
        observed -= expected
        return np.asarray(observed.reshape(len(rows), -1))

    def projected_scores(self, directions: Array) -> Array:
        """Every pattern's score vector @ `directions`."""
        steps, projected = self.data.steps, np.empty((len(self.data.table), directions.shape[1]))
        expected = self.expected_derivatives.reshape(-1, len(self.z)).T @ directions
        for places, rows in self.data.chunks():
            posteriors = self.posteriors(rows)[0]
            if self.guesses or not self.data.complete:
                projected[places] = self.scores(rows, posteriors) @ directions
            else:  # ∂η is z or 1, and m is 1, so the score vectors need not be formed.
                by_slopes = (self.z @ posteriors)[:, None] * (rows[:, :steps] @ directions[:steps])
                projected[places] = by_slopes + rows[:, :steps] @ directions[steps:] - posteriors.T @ expected
        return projected


def _score_probabilities(log_odds: Array, maxima: Array, item_of_step: Array) -> tuple[Array, Array]:
    """By grid point: each item's log probability of a score of 0, and the probability of reaching each step."""
    numbers, highest_score = step_numbers(maxima), int(maxima.max())
    logits = np.full((highest_score + 1, len(maxima), log_odds.shape[1]), -np.inf)
    logits[0], logits[numbers, item_of_step] = 0, log_odds
    for score in range(2, highest_score + 1):
        logits[score] += logits[score - 1]
    highest = logits.max(axis=0)
    at_least = np.exp(np.maximum(logits - highest, _LOWEST_LOG))
    for score in reversed(range(highest_score)):
        at_least[score] += at_least[score + 1]
    return -highest - np.log(at_least[0]), at_least[numbers, item_of_step] / at_least[0, item_of_step]


def restricted_to(items: Items, responses: Responses) -> Responses:
    """The responses to those items alone, in their order."""
    if responses.names == items.names:
        return responses
    columns = [responses.names.index(name) for name in items.names]
    return Responses(items.names, responses.maxima[columns], responses.scores[:, columns])


def indicators_of(items: Items, responses: Responses, weights: Array | None = None) -> Indicators:
    """The `indicators` of those items' steps, from responses that have the items' weights in them."""
    return indicators(unweighted(restricted_to(items, responses), items.weights), weights)


def posteriors(responses: Responses, parameters: Parameters, grid: Grid | None = None) -> Array:
    """Each pattern's posterior distribution of ability, by pattern and point of `grid` (`parameters.grid` if none).

    It rests on the items of `parameters` alone, which may be fewer than those of `responses`. Patterns are independent
    of each other, so a large sample can be passed a part at a time.
    """
    grid = parameters.grid if grid is None else grid
    data = indicators_of(parameters.items, responses)
    likelihood = Likelihood(data, coefficients_of(parameters.items), grid)
    result = np.empty((len(data.table), len(grid.points)))
    for places, rows in data.chunks():
        result[places] = likelihood.posteriors(rows)[0].T
    return result
