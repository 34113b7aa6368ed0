"""Items' parameters, and the probabilities of their scores.

One model covers them all, with D = 1. The log odds of score k against k − 1 are slope × θ + that step's intercept, so
the step's difficulty is b = −intercept / slope. That is the generalized partial credit model, and the 2PL for an item
with one step. Slopes of 1 give the partial credit and Rasch models. The 3PL adds a lower asymptote, `guessing`.

An item's `weights` entry multiplies its score in the form's total, and has no part in the probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from equichain.equating.irt.item_curves import ItemCurves
from equichain.equating.scales import Array
from equichain.errors import EquatingError

IrtModel = Literal["rasch", "2pl", "3pl"]


class Grid(NamedTuple):
    """A distribution of ability, as weights that add up to 1 on some points."""

    points: Array
    weights: Array


def normal_grid(mean: float = 0.0, sd: float = 1.0, size: int = 61, reach: float = 6.0) -> Grid:
    """A normal distribution on `size` equal steps over ± `reach` standard deviations."""
    z = np.linspace(-reach, reach, size)
    density = np.exp(-z * z / 2)
    return Grid(mean + sd * z, density / density.sum())


@dataclass(frozen=True, eq=False)
class Items:
    """The parameters of some items, on one scale of ability."""

    names: tuple[str, ...]
    maxima: Array
    """Each item's number of steps, which is its highest score before any weight."""
    slopes: Array
    intercepts: Array
    """One for each step, item after item."""
    guessing: Array
    """0 for an item with more than one step."""
    scoring_weights: Array | None = field(default=None, kw_only=True)
    """None if they are all 1, which keeps them out of the store. Read `weights`, and set them by `weighted`."""

    @property
    def weights(self) -> Array:
        """What each step of an item adds to the total, in steps of the form's scale: 2 for an item scored 0 or 2."""
        return np.ones(len(self.names), int) if self.scoring_weights is None else self.scoring_weights

    def weighted(self, weights: Array) -> Self:
        """The same items with those `weights`."""
        return replace(self, scoring_weights=weights if (weights != 1).any() else None)

    @property
    def highest_scores(self) -> Array:
        """The most that each item adds to the total."""
        return np.asarray(self.maxima * self.weights)

    @property
    def chance_score(self) -> float:
        """The total that guessing alone is expected to earn."""
        return float((self.guessing * self.weights).sum())

    @cached_property
    def item_of_step(self) -> Array:
        """For each step, the place of its item."""
        return np.repeat(np.arange(len(self.names)), self.maxima)

    @property
    def item_of_parameter(self) -> Array:
        """For each entry of `vector`, the place of its item."""
        items = np.arange(len(self.names))
        return np.concatenate([items, self.item_of_step, items])

    @property
    def difficulties(self) -> Array:
        """Each step's b."""
        return np.asarray(-self.intercepts / self.slopes[self.item_of_step])

    @property
    def difficulty_derivatives(self) -> Array:
        """Those of each step's b, with a row for each entry of `vector`."""
        steps, slopes = np.arange(len(self.intercepts)), self.slopes[self.item_of_step]
        derivatives = np.zeros((len(self.vector), len(steps)))
        derivatives[self.item_of_step, steps] = -self.difficulties / slopes
        derivatives[len(self.names) + steps, steps] = -1 / slopes
        return derivatives

    @property
    def vector(self) -> Array:
        """All the parameters, in the order that derivatives and covariances use."""
        return np.concatenate([self.slopes, self.intercepts, self.guessing])

    def with_vector(self, vector: Array) -> Self:
        slopes, intercepts, guessing = np.split(vector, [len(self.names), len(vector) - len(self.names)])
        return replace(self, slopes=slopes, intercepts=intercepts, guessing=guessing)

    def places(self, names: Sequence[str]) -> Array:
        """Where the named items' parameters are in `vector`, in the order of `self.only(names).vector`."""
        items, count = self._numbers(names), len(self.names)
        firsts, sizes = (np.cumsum(self.maxima) - self.maxima)[items], self.maxima[items]
        steps = np.arange(sizes.sum()) + np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes)
        return np.concatenate([items, count + steps, count + len(self.intercepts) + items])

    def only(self, names: Sequence[str]) -> Self:
        """The named items, in that order."""
        numbers = self._numbers(names)
        chosen = replace(self, names=tuple(names), maxima=self.maxima[numbers]).weighted(self.weights[numbers])
        return chosen.with_vector(self.vector[self.places(names)])

    def rescaled(self, slope: float, shift: float) -> Self:
        """The same items on the scale θ′ = slope × θ + shift."""
        slopes = self.slopes / slope
        return replace(self, slopes=slopes, intercepts=self.intercepts - shift * slopes[self.item_of_step])

    def curves(self, abilities: Array) -> ItemCurves:
        """The items at one row of abilities, or each item at a row of its own."""
        scores = np.arange(self.maxima.max(initial=1) + 1)
        steps = np.full((len(self.names), len(scores)), -np.inf)
        steps[:, 0] = 0
        steps[(scores > 0) & (scores <= self.maxima[:, None])] = self.intercepts
        slopes = self.slopes[:, None]
        logits = np.multiply.outer(scores.astype(float), slopes * abilities)
        logits += steps.cumsum(axis=1).T[:, :, None]
        logits -= logits.real.max(axis=0)
        odds = np.exp(logits, out=logits)
        odds /= odds.sum(axis=0)
        return ItemCurves(self.maxima, self.weights[:, None], slopes, self.guessing[:, None], abilities, odds)

    def probabilities(self, abilities: Array) -> Array:
        """By ability, item and score from 0. A score above an item's highest has probability 0."""
        return _ability_first(self.curves(np.ravel(abilities)).probabilities, abilities)

    def expected_scores(self, abilities: Array) -> Array:
        """By ability and item, with their weights. Their sum over items is the test characteristic curve."""
        return _ability_first(self.curves(np.ravel(abilities)).expected_scores, abilities)

    def information(self, abilities: Array) -> Array:
        """Fisher information about ability, Σ_k (dP_k/dθ)² / P_k, by ability and item (Samejima, 1969)."""
        curves = self.curves(np.ravel(abilities))
        terms = curves.first_derivatives**2 / np.maximum(curves.probabilities, np.finfo(float).tiny)
        return _ability_first(terms.sum(axis=0), abilities)

    def require_positive_slopes(self) -> None:
        """Refuse an item whose expected score does not rise with ability."""
        for number in np.flatnonzero(~(self.slopes > 0)):
            raise EquatingError(
                f"Item '{self.names[number]}' has a slope of {self.slopes[number]:.3g}, and a slope must be positive: "
                "abler examinees do no better on it. Check its key, or leave it unscored."
            )

    def require_same_steps(self, reference: "Items") -> None:
        """Refuse an item that has another number of steps in `reference`, which has the same items in this order."""
        for number in np.flatnonzero(self.maxima != reference.maxima):
            raise EquatingError(
                f"Common item '{self.names[number]}' has a highest score of {self.maxima[number]} on the new form and "
                f"{reference.maxima[number]} on the reference. Score it alike on both, or take it out of the anchor."
            )

    def _numbers(self, names: Sequence[str]) -> Array:
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers[name] for name in names], dtype=np.intp)


def _ability_first(values: Array, abilities: Array) -> Array:
    return np.ascontiguousarray(values.T).reshape(np.shape(abilities) + values.T.shape[1:])


@dataclass(frozen=True, eq=False)
class Parameters:
    """Items' parameters, with the mean and standard deviation of the ability of the group that took them."""

    items: Items
    mean: float
    sd: float

    @property
    def vector(self) -> Array:
        """The items' `vector`, and then the mean and the standard deviation."""
        return np.concatenate([self.items.vector, [self.mean, self.sd]])

    def with_vector(self, vector: Array) -> "Parameters":
        return Parameters(self.items.with_vector(vector[:-2]), float(vector[-2]), float(vector[-1]))

    def rescaled(self, slope: float, shift: float) -> "Parameters":
        """The same on the scale θ′ = slope × θ + shift."""
        return Parameters(self.items.rescaled(slope, shift), slope * self.mean + shift, slope * self.sd)

    @property
    def grid(self) -> Grid:
        return normal_grid(self.mean, self.sd)
