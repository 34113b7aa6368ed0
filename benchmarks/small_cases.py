"""Links whose true equating is known: simulated programs, and pseudo-forms cut from real responses."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.methods.estimators import estimator
from equichain.equating.methods.summarizing import Smoothing
from equichain.equating.samples.groups import Group
from equichain.equating.samples.loglinear import Loglinear
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.link_fitting import fit_link
from equichain.equating.uncertainty.resampling import generator
from equichain.simulation.populations import Population, SimulatedItems
from examples.pisa.prepare import dataset

PRIORS = 12
OUTLIER_SHARE, OUTLIER_SHIFT = 0.05, 0.7
GROUP_SD = 0.15


@dataclass(frozen=True, eq=False)
class Pair:
    """Two populations with a total and an anchor V, and the forms' equipercentile function in the new one.

    `equivalent` is the new population on the reference form, for a link with no anchor.
    """

    new: Sample
    reference: Sample
    equivalent: Sample
    truth: Array
    outlier: bool = False


@dataclass(frozen=True, eq=False)
class Case:
    """A link, and other links of its program from large samples: all linear, and with every second one curved."""

    pair: Pair
    linear_priors: list[Prior]
    priors: list[Prior]
    tight: bool
    """Whether the program's forms are matched in difficulty, and so differ little."""


def cases(source: str, programs: int, each: int, seed: int) -> Iterator[Case]:
    """`each` links from each program take their turn as the new one, with twelve others as priors."""
    for number in range(programs):
        random, tight = generator(seed, f"{source} {number}"), number % 3 == 0
        pairs = (_simulated if source == "simulated" else _pseudo_forms)(random, tight)
        linear, mixed = zip(*(_priors(f"P{k}", pair, k % 2 == 1, random) for k, pair in enumerate(pairs)), strict=True)
        for k in range(each):
            yield Case(pairs[k], [*linear[:k], *linear[k + 1 :]], [*mixed[:k], *mixed[k + 1 :]], tight)


def _simulated(random: np.random.Generator, tight: bool) -> list[Pair]:
    """40 to 150 items, of which 20 to 40% are the anchor. In one link in twenty the new form is an outlier."""
    length, level = random.integers(40, 151), random.uniform(-1, 0)
    shared, matched = round(length * random.uniform(0.2, 0.4)), 0.7 * tight
    pairs = []
    for _ in range(PRIORS + 1):
        outlier = random.random() < OUTLIER_SHARE
        anchor, old = (SimulatedItems.draw(count, random, level, matched) for count in (shared, length - shared))
        own = SimulatedItems.draw(
            length - shared, random, level + outlier * OUTLIER_SHIFT * random.choice([-1, 1]), matched
        )
        ability, reference_ability = random.normal(0, GROUP_SD, 2)
        new, reference, both = (
            Population.normal({"V": anchor, "own": items}, mean)
            for items, mean in ((own, ability), (old, reference_ability), (old, ability))
        )
        x, y = new.exact("new", ["V"]), both.exact("both", [])
        pairs.append(Pair(x, reference.exact("reference", ["V"]), y, _truth(x, y, None), outlier))
    return pairs


def _pseudo_forms(random: np.random.Generator, tight: bool) -> list[Pair]:
    """Forms of 40 to 66 items from one of the two 120-item ADM tests. Groups differ by reweighting the examinees."""
    responses = _responses(random.choice(["X", "Y"]))
    length, totals = random.integers(40, 67), responses.sum(axis=1)
    shared, z = round(length * random.uniform(0.2, 0.4)), (totals - totals.mean()) / totals.std()
    scales = {"total": ScoreScale(0, int(length)), "V": ScoreScale(0, shared)}
    pairs = []
    for _ in range(PRIORS + 1):
        anchor, rest = np.split(random.permutation(120)[: 2 * length - shared], [shared])
        if tight:  # neighbours in difficulty are dealt one to each form
            rest = random.permuted(rest[np.argsort(responses[:, rest].mean(axis=0))].reshape(-1, 2), axis=1).ravel()
        v, x, y = (responses[:, items].sum(axis=1) for items in (anchor, rest[::2], rest[1::2]))
        first, second = np.rint(1000 * np.exp(random.normal(0, GROUP_SD, (2, 1)) * z))
        new, reference, both = (
            Sample.tally(name, scales, {"total": own + v, "V": v}, counts)
            for name, own, counts in (("new", x, first), ("reference", y, second), ("both", y, first))
        )
        pairs.append(Pair(new, reference, both, _truth(new, both, Loglinear(6))))
    return pairs


@cache
def _responses(form: str) -> Array:
    return dataset(f"ADMneat{form}").to_numpy()


def _truth(x: Sample, y: Sample, smoothing: Smoothing) -> Array:
    return estimator(PLAIN_METHODS["equipercentile"], Group.of([x]), Group.of([y]), smoothing=smoothing).curve.table


def sampled(population: Sample, n: int, random: np.random.Generator) -> Sample:
    counts = np.bincount(random.choice(len(population.counts), n, p=population.counts / population.n))
    kept = np.flatnonzero(counts)
    patterns = {column: positions[kept] for column, positions in population.patterns.items()}
    return Sample(population.name, population.scales, patterns, counts[kept])


def _priors(name: str, pair: Pair, curved: bool, random: np.random.Generator) -> tuple[Prior, Prior]:
    """The link from samples of 300 to 6,000: by chained linear, and again by chained equipercentile if `curved`."""
    sizes = np.exp(random.uniform(np.log(300), np.log(6000), 2)).astype(int)
    samples = {each.name: sampled(each, n, random) for each, n in zip((pair.new, pair.reference), sizes, strict=True)}
    groups = [Group.of([sample], anchor="V") for sample in samples.values()]

    def prior(method: str) -> Prior:
        fit = fit_link(name, estimator(ANCHOR_METHODS[method], *groups, internal=True))
        return Prior.of(fit, datetime.date(2000, 1, 1), ChainErrors(samples, {name: fit}.__getitem__, {}.__getitem__))

    linear = prior("chained-linear")
    return linear, prior("chained-equipercentile") if curved else linear
