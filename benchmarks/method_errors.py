"""The standard errors of the less common methods, beside Monte Carlo truth.

    python -m benchmarks.method_errors [--reps 300] [--n 1000] [--seed 31] [--only TEXT]

Forms have 40 items, of which two internal anchors have 10 each. A figure is the mean sampling error in `se` of 40
samples over the standard deviation of `reps` samples' tables, averaged from the new group's 5th percentile to its 95th.
Every table is estimated afresh, with all that its method chooses from the data. The samples' moments, whose variance is
known exactly, serve as control variates, so 300 replicates give a figure to about 0.01.
"""

import argparse
import datetime
from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equichain.equating.estimates import Estimate
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.errors import EquatingError
from equichain.program import fitting
from equichain.program.loading import load_samples
from equichain.schemas.plan import Plan
from equichain.simulation.item_programs import item_scores, random_items

POPULATION, WITH_ERRORS = 50_000, 40
RANDOM, ANCHOR, SMOOTH = {"design": "random-groups"}, {"anchor": "V"}, {"presmooth": {"degree": 4}}
BOTH = {"design": "counterbalanced"}
MODIFIED = ANCHOR | {"method": "modified-frequency-estimation"}
LINKS: dict[str, dict[str, Any]] = {
    "spline, S = 0.05": RANDOM | {"method": "equipercentile", "postsmooth": 0.05},
    "spline, S = 0.2": RANDOM | {"method": "equipercentile", "postsmooth": 0.2},
    "spline, S = 1": RANDOM | {"method": "equipercentile", "postsmooth": 1},
    "spline, frequency estimation": ANCHOR | {"method": "frequency-estimation", "postsmooth": 0.2},
    "spline, chained": ANCHOR | {"method": "chained-equipercentile", "postsmooth": 0.2},
    "beta4": RANDOM | {"method": "equipercentile", "presmooth": "beta4"},
    "beta4, chained": ANCHOR | {"method": "chained-equipercentile", "presmooth": "beta4"},
    "logistic kernel": RANDOM | SMOOTH | {"method": "kernel", "kernel": "logistic"},
    "uniform kernel": RANDOM | SMOOTH | {"method": "kernel", "kernel": "uniform"},
    "impossible cells empty": ANCHOR
    | {"method": "frequency-estimation", "presmooth": {"degree": 4, "anchor_degree": 3, "impossible": "empty"}},
    "single group, cross": {"design": "single-group", "reference": "Y", "method": "equipercentile"}
    | {"presmooth": {"degree": 3, "cross": 1}},
    "modified, given reliabilities": MODIFIED | {"anchor_reliability": [0.7, 0.7]},
    "modified, alpha": MODIFIED,
    "counterbalanced linear": BOTH | {"method": "linear"},
    "counterbalanced equipercentile": BOTH | {"method": "equipercentile"},
    "counterbalanced kernel": BOTH | SMOOTH | {"method": "kernel"},
    "two anchors, Tucker": {"anchor": ["V", "W"], "method": "tucker"},
    "two anchors, frequency estimation": {"anchor": ["V", "W"], "method": "frequency-estimation"},
    "two anchors, smoothed": SMOOTH | {"anchor": ["V", "W"], "method": "frequency-estimation"},
}


class Population:
    """Examinees who answer both forms' items, and are sampled through one form."""

    def __init__(self, scores: pd.DataFrame, form: str) -> None:
        v, w, x, y = (part.sum(axis=1) for part in np.split(scores.to_numpy(), [10, 20, 40], axis=1))
        total, other = (v + w + x, v + w + y)[:: 1 if form == "X" else -1]
        self.items = scores.drop(columns=scores.columns[40:] if form == "X" else scores.columns[20:40])
        self.scores, self.other = {"total": total, "V": v, "W": w}, other
        terms = [total**3.0, total**4.0, total**5.0, v**3.0, other**3.0]
        terms += [a * b for a, b in combinations_with_replacement([np.ones(len(v)), total, other, v, w], 2)][1:]
        self.controls = np.linalg.qr((terms - np.mean(terms, axis=1, keepdims=True)).T)[0] * np.sqrt(len(v))
        """Powers and products of the scores, made uncorrelated, with mean 0 and variance 1."""

    def sample(self, like: Sample, rows: Array) -> Sample:
        scores = {column: self.scores.get(column, self.other)[rows] for column in like.scales}
        return Sample.tally(like.name, like.scales, scores)


def error_ratio(keys: dict[str, Any], n: int, reps: int, seed: int) -> tuple[float, float, float, float]:
    """The mean ratio, the lowest, the highest, and the share of samples that the method refused."""
    random = np.random.default_rng(seed)
    items = random_items(60, "2pl", random)
    groups = {
        name: Population(
            pd.DataFrame(
                item_scores(items, random.normal(ability, 1, POPULATION), random).astype(int), columns=items.names
            ),
            name.upper(),
        )
        for name, ability in (("x", 0.15 * ("anchor" in keys)), ("y", 0))
    }
    plan = _plan(keys, groups)
    link, tables, controls, errors = plan.links[0], [], [], list[Array]()
    for samples, means in _replicates(plan, groups, n, reps, random):
        try:
            if len(errors) < WITH_ERRORS:
                fit = fitting.fit(plan, link, samples)
                chain = ChainErrors(samples, {link.label: fit}.__getitem__, dict[str, Estimate]().__getitem__)
                errors.append(np.sqrt(chain.variance(fit.function, "reported")))
                tables.append(fit.curve.table)
            else:
                tables.append(fitting.legs(plan, link, samples)[0].curve.table)
        except EquatingError:
            continue
        controls.append(means)
    if 2 * len(tables) < reps:  # too few are left to stand for the rest
        return np.nan, np.nan, np.nan, 1 - len(tables) / reps
    low, high = np.percentile(groups["x"].scores["total"], [5, 95]).astype(int)
    ratios = (np.mean(errors, axis=0) / _spread(np.array(tables), np.array(controls)))[low : high + 1]
    return ratios.mean(), ratios.min(), ratios.max(), 1 - len(tables) / reps


def _plan(keys: dict[str, Any], groups: dict[str, Population]) -> Plan:
    def listed(items: pd.Index) -> dict[str, Any]:
        return {"items": list(items)} if keys is MODIFIED else {}

    common = groups["x"].items.columns
    return Plan.model_validate(
        {
            "base": "Y",
            "forms": {name.upper(): {"max": 40} | listed(group.items.columns) for name, group in groups.items()},
            "anchors": {
                name: {"max": 10, "internal": True} | listed(common[start : start + 10])
                for name, start in (("V", 0), ("W", 10))
            },
            "administrations": {name: {"form": name.upper(), "date": datetime.date(2026, 1, 1)} for name in groups},
            "links": [{"new": "x", "reference": "y"} | keys],
        }
    )


def _replicates(
    plan: Plan, groups: dict[str, Population], n: int, reps: int, random: np.random.Generator
) -> Iterator[tuple[dict[str, Sample], Array]]:
    """Samples, and their control variates, which are uncorrelated and have variance 1."""

    def read(rows: dict[str, Array]) -> dict[str, Sample]:
        frames = {
            name: group.items
            if plan.forms["X"].items
            else pd.DataFrame(group.scores | {"Y" if name == "x" else "X": group.other})
            for name, group in groups.items()
        }
        return dict(load_samples(plan, Path(), {name: frames[name].iloc[rows[name]] for name in rows}).samples)

    first = None
    for _ in range(reps):
        rows = {name: random.integers(POPULATION, size=n) for name in groups}
        first = read(rows) if first is None or plan.forms["X"].items else first
        samples = first if plan.forms["X"].items else {k: groups[k].sample(first[k], rows[k]) for k in groups}
        yield samples, np.concatenate([groups[name].controls[rows[name]].sum(axis=0) for name in groups]) / np.sqrt(n)


def _spread(tables: Array, controls: Array) -> Array:
    """Each score's standard deviation: the part that the controls predict, less its own noise, and the rest."""
    tables, controls = tables - tables.mean(axis=0), controls - controls.mean(axis=0)
    inverse = np.linalg.inv(controls.T @ controls)
    slopes = inverse @ controls.T @ tables
    rest = ((tables - controls @ slopes) ** 2).sum(axis=0) / (len(tables) - len(slopes) - 1)
    return np.asarray(np.sqrt((slopes**2).sum(axis=0) + rest * (1 - np.trace(inverse))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("reps", 300), ("n", 1000), ("seed", 31)):
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    for name, keys in LINKS.items():
        if given.only in name:
            mean, low, high, refused = error_ratio(keys, given.n, given.reps, given.seed)
            print(f"{name:<36}{mean:.2f}   ({low:.2f} to {high:.2f})   {refused:.0%} refused", flush=True)
