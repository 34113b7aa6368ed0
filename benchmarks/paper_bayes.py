"""Tables A1 and A2 of Kim, Livingston and Lewis, from populations rebuilt out of their Tables 1 and 2.

The paper prints neither the shapes of its distributions nor its prior equatings, so both are stand-ins.
"""

import datetime
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, stats

from equichain.equating.methods import ANCHOR_METHODS
from equichain.equating.methods.estimators import estimator
from equichain.equating.samples.groups import Group
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.uncertainty.resampling import generator
from equichain.planning.conditions import Condition, StudiedLink, run_condition
from equichain.simulation.populations import EXACT

# Items, anchor items, and each group's total mean and SD, anchor mean and SD, and correlation.
STUDIES = {
    1: (108, 36, (78.58, 10.78, 26.75, 4.08, 0.88), (79.44, 10.85, 26.56, 4.06, 0.88)),
    2: (107, 42, (73.62, 10.51, 30.60, 4.96, 0.91), (77.47, 10.83, 30.46, 5.09, 0.92)),
}
SKEWNESS = -0.4
STUDY_2_BIAS = 0.48  # chained linear's printed bias, which fixes how far Study 2's criterion bends
PRIOR_SHIFT, PRIOR_SLOPE = (-0.44, 2.38), (-0.011, 0.068)  # mean and SD at raw score 78, fitted to the printed biases
SIZES, PRIOR_COUNTS = (10, 25, 50, 75, 100, 200), (3, 6, 9, 12)
KEYS = ["n", "method", "priors"]


def printed(study: int) -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_name("paper_bayes_printed.csv"))
    return table[table.study == study].drop(columns="study").set_index(KEYS)


def measured(
    study: int, methods: Sequence[str], sizes: Sequence[int], counts: Sequence[int], pools: int, reps: int, seed: int
) -> pd.DataFrame:
    """Weighted bias, standard error and RMSE, as root mean squares over several pools of stand-in priors."""
    new, reference, criterion = _link(study)
    rows = []
    for pool in range(pools):
        priors = _priors(new.scale, generator(seed, f"pool {pool}"))
        subject = StudiedLink(f"{study}.{pool}", new, reference, True, criterion, priors)
        for n in sizes:
            for each in run_condition(Condition(subject, n, 200, tuple(methods), tuple(counts), reps, seed)):
                bias, se = subject.weights @ each.bias**2, subject.weights @ each.se**2
                noise = se / (reps - 1)  # what a pool's own sampling error adds to its squared bias
                rows.append((n, each.method, each.priors, bias - noise, se + noise, bias + se))
    squares = pd.DataFrame(rows, columns=[*KEYS, "bias", "se", "rmse"]).groupby(KEYS, sort=False).mean()
    return squares.clip(lower=0) ** 0.5


@cache
def _link(study: int) -> tuple[Group, Group, Array]:
    """In Study 2 the harder new form is the less skewed, by as much as gives the printed bias."""
    items, anchor_items, *moments = STUDIES[study]
    reference = _group("reference", items, anchor_items, moments[1], SKEWNESS)

    def tables(skewness: float) -> tuple[Group, Array, Array]:
        new = _group("new", items, anchor_items, moments[0], skewness)
        methods = (ANCHOR_METHODS[name] for name in ("chained-linear", "chained-equipercentile"))
        return new, *(estimator(method, new, reference).curve.table for method in methods)

    def excess_bias(skewness: float) -> float:
        new, line, curve = tables(skewness)
        return np.sqrt(np.average((line - curve) ** 2, weights=new.frequencies)) - STUDY_2_BIAS

    new, line, curve = tables(optimize.brentq(excess_bias, SKEWNESS, 0.2, xtol=1e-3) if study == 2 else SKEWNESS)
    return new, reference, curve if study == 2 else line


def _group(name: str, items: int, anchor_items: int, moments: Sequence[float], skewness: float) -> Group:
    """Skewed margins with these moments, joined by a normal copula with this correlation."""
    (x, zx, px), (v, zv, pv) = _margin(items, *moments[:2], skewness), _margin(anchor_items, *moments[2:4], SKEWNESS)
    x, v = (each.ravel() for each in np.meshgrid(x, v, indexing="ij"))

    def joint(strength: float) -> Array:
        table = np.exp(-strength * (zx[:, None] - zv) ** 2)
        for _ in range(200):
            table *= (px / table.sum(axis=1))[:, None]
            table *= pv / table.sum(axis=0)
        return table.ravel()

    def excess_correlation(strength: float) -> float:
        covariance = np.cov(x, v, aweights=joint(strength))
        return covariance[0, 1] / np.sqrt(covariance.diagonal().prod()) - moments[4]

    counts = np.rint(EXACT * joint(optimize.brentq(excess_correlation, 1, 5, xtol=1e-3)))
    scales = {"total": ScoreScale(0, items), "V": ScoreScale(0, anchor_items)}
    return Group.of([Sample.tally(name, scales, {"total": x, "V": v}, counts)], anchor="V")


def _margin(items: int, mean: float, sd: float, skewness: float) -> tuple[Array, Array, Array]:
    """The scores that are earned, their normal scores and their probabilities."""
    scores = np.arange(items + 1)

    def probabilities(parameters: Array) -> Array:
        density = stats.pearson3.pdf(scores, skewness, *parameters)
        return density / density.sum()

    def misfit(parameters: Array) -> list[float]:
        p = probabilities(parameters)
        return [p @ scores - mean, np.sqrt(p @ (scores - mean) ** 2) - sd]

    p = probabilities(optimize.root(misfit, [mean, sd]).x)
    scores, p = scores[p > 1e-7], p[p > 1e-7] / p[p > 1e-7].sum()
    return scores, stats.norm.ppf(p.cumsum() - p / 2), p


def _priors(scale: ScoreScale, random: np.random.Generator) -> tuple[Prior, ...]:
    """Twelve linear equatings from samples of 300 to 6,000, with exactly the fitted means and SDs."""
    shifts, slopes = (
        mean + sd * stats.zscore(random.standard_normal(12), ddof=1) for mean, sd in (PRIOR_SHIFT, PRIOR_SLOPE)
    )
    sizes, x = np.exp(random.uniform(np.log(300), np.log(6000), 12)), scale.points
    errors = np.sqrt(2 / sizes[:, None] * (28 + 0.23 * (x - 78) ** 2))  # chained linear's, at Study 1's moments
    return tuple(
        Prior(str(k), datetime.date(2000, 1, 1), scale, scale, x, x + shift + slope * (x - 78), se)
        for k, (shift, slope, se) in enumerate(zip(shifts, slopes, errors, strict=True))
    )
