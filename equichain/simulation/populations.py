"""Populations whose score distributions are known exactly, and samples from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array, ScoreScale

ABILITIES = np.linspace(-4.5, 4.5, 61)
EXACT = 10**12  # the examinees in a sample that stands for its whole population


@dataclass(frozen=True, eq=False)
class SimulatedItems:
    """Three-parameter logistic items: P(correct) = c + (1 − c) / (1 + exp(−1.7 a (θ − b)))."""

    a: Array
    b: Array
    c: Array

    @classmethod
    def draw(cls, count: int, random: np.random.Generator, difficulty: float = -0.6, matched: float = 0.0) -> Self:
        """Items from a bank. `matched`, from 0 to 1, is how far assembly holds their mean a and b to the bank's."""
        a, b = random.standard_normal((2, count))
        a, b = (values - matched * values.sum() / max(count, 1) for values in (a, b))
        return cls(0.7 * np.exp(0.3 * a), difficulty + b, random.beta(5, 20, count))

    @cached_property
    def scores(self) -> Array:
        """The number-correct distribution at each of `ABILITIES` (Lord and Wingersky, 1984)."""
        correct = self.c + (1 - self.c) / (1 + np.exp(-1.7 * self.a * (ABILITIES[:, None] - self.b)))
        return reduce(_convolve, np.stack([1 - correct.T, correct.T], axis=-1), np.ones((len(ABILITIES), 1)))


@dataclass(frozen=True, eq=False)
class Population:
    """Examinees at some levels of ability, given which the scores on a form's blocks of items are independent.

    Each block has a row for each level, and a column for each score. The total is the sum of the blocks.
    """

    weights: Array
    blocks: Mapping[str, Array]

    @classmethod
    def normal(cls, blocks: Mapping[str, SimulatedItems], mean: float = 0.0, sd: float = 1.0) -> Self:
        density = np.exp(-(((ABILITIES - mean) / sd) ** 2) / 2)
        return cls(density / density.sum(), {name: items.scores for name, items in blocks.items()})

    def scales(self, anchors: Sequence[str]) -> dict[str, ScoreScale]:
        items = {name: block.shape[1] - 1 for name, block in self.blocks.items()}
        return {"total": ScoreScale(0, sum(items.values()))} | {name: ScoreScale(0, items[name]) for name in anchors}

    def draw(self, n: int, anchors: Sequence[str], random: np.random.Generator) -> dict[str, Array]:
        """The total and some blocks' scores of `n` examinees."""
        levels = random.choice(len(self.weights), n, p=self.weights)
        scores = {name: _draw(block, levels, random) for name, block in self.blocks.items()}
        return {"total": np.sum(list(scores.values()), axis=0)} | {name: scores[name] for name in anchors}

    def sample(self, name: str, n: int, anchors: Sequence[str], random: np.random.Generator) -> Sample:
        return Sample.tally(name, self.scales(anchors), self.draw(n, anchors, random), anchors=anchors)

    def exact(self, name: str, anchors: Sequence[str]) -> Sample:
        """A sample with the population's own distribution of the total and one or two blocks."""
        rest = reduce(_convolve, (block for key, block in self.blocks.items() if key not in anchors))
        joint = self.weights[:, None]
        for anchor in anchors:
            joint = (joint[:, :, None] * self.blocks[anchor][:, None, :]).reshape(len(joint), -1)
        counts = np.rint(EXACT * joint.T @ rest).reshape(*(self.blocks[key].shape[1] for key in anchors), -1)
        cells = np.nonzero(counts)
        scores = {"total": np.sum(cells, axis=0)} | dict(zip(anchors, cells, strict=False))
        return Sample.tally(name, self.scales(anchors), scores, counts[cells], anchors)


def _convolve(first: Array, second: Array) -> Array:
    """The distribution of two independent scores' sum, row by row."""
    short, long = sorted((first, second), key=lambda block: block.shape[1])
    total = np.zeros((len(long), long.shape[1] + short.shape[1] - 1))
    for score in range(short.shape[1]):
        total[:, score : score + long.shape[1]] += short[:, score, None] * long
    return total


def _draw(block: Array, levels: Array, random: np.random.Generator) -> Array:
    """Level k's distribution function is laid on k to k + 1, so that one search serves every examinee."""
    count, width = block.shape
    steps = (np.minimum(block.cumsum(axis=1), 1) + np.arange(count)[:, None]).ravel()
    scores: Array = np.clip(steps.searchsorted(levels + random.random(len(levels))) - levels * width, 0, width - 1)
    return scores
