"""The accuracy of one shrunk link against every other method, and the coverage of its interval."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.small_cases import PRIORS, Case, sampled
from equichain.equating.methods import ANCHOR_METHODS
from equichain.equating.methods.estimators import estimator
from equichain.equating.samples.groups import Group
from equichain.equating.uncertainty.resampling import generator
from equichain.errors import EquatingError
from equichain.planning.conditions import Condition, StudiedLink, run_condition
from equichain.program.plan_tables import Tables
from equichain.program.program import Program
from equichain.readers.plan_file import parse_plan

REFERENCE_N = 200
OURS, PLAIN, PAPER = "chained-linear+hierarchical", "chained-linear", "chained-linear+pointwise"
SHRUNK = (OURS, PAPER, "chained-linear+bayes-synthetic", "chained-linear+synthetic")
QUICK = ("identity", *(name for name, method in ANCHOR_METHODS.items() if method.reads == "moments"))
CURVED = tuple(name for name in ANCHOR_METHODS if name not in QUICK)


def squared_errors(
    cases: Sequence[Case], sizes: Sequence[int], methods: Sequence[str], reps: int, seed: int, linear: bool = False
) -> pd.DataFrame:
    """Each method's mean squared error over the examinees, in score variances, with a row for each method."""
    errors = defaultdict(list)
    for number, case in enumerate(cases):
        new, reference = (Group.of([sample], anchor="V") for sample in (case.pair.new, case.pair.reference))
        priors = tuple(case.linear_priors if linear else case.priors)
        subject = StudiedLink(str(number), new, reference, True, case.pair.truth, priors)
        variance = np.cov(new.scale.points, aweights=subject.weights, ddof=0)
        for n in sizes:
            for each in run_condition(Condition(subject, n, REFERENCE_N, tuple(methods), (3, PRIORS), reps, seed)):
                name = each.method + (", 3 priors" if each.priors == 3 else "")
                errors[name, n].append(subject.weights @ each.rmse**2 / variance)
    return pd.Series({key: np.nanmean(values) for key, values in errors.items()}).unstack()


def coverage(
    cases: Sequence[Case], sizes: Sequence[int], shrink: str, reps: int, seed: int, method: str = PLAIN
) -> pd.DataFrame:
    """The share of examinees whose interval holds the population's line, or its equipercentile function."""
    rows = []
    for number, case in enumerate(cases):
        pair, random = case.pair, generator(seed, f"coverage {number}")
        groups = [Group.of([sample], anchor="V") for sample in (pair.new, pair.reference)]
        line, weights = estimator(ANCHOR_METHODS[PLAIN], *groups).curve.table, groups[0].frequencies / groups[0].n
        plan, tables = link_plan(case, shrink, method), Tables(collateral=tuple(case.priors))
        for n in np.repeat(sizes, reps):
            samples = {"new": sampled(pair.new, n, random), "reference": sampled(pair.reference, REFERENCE_N, random)}
            try:
                columns = Program(plan, samples, tables).conversion("X").columns
            except EquatingError:  # everyone drawn had the same anchor score
                continue
            held = [weights @ ((columns["lower"] <= t) & (t <= columns["upper"])) for t in (line, pair.truth)]
            rows.append({"n": n, "line": held[0], "curve": held[1]})
    return 100 * pd.DataFrame(rows).groupby("n").mean().T


def link_plan(case: Case, shrink: str, method: str = PLAIN):
    scales = case.pair.new.scales
    link = {"new": "new", "reference": "reference", "anchor": "V", "method": method, "shrink": shrink}
    return parse_plan(
        {
            "base": "Y",
            "forms": {form: {"max": scales["total"].max} for form in "XY"},
            "anchors": {"V": {"max": scales["V"].max, "internal": True}},
            "administrations": {
                "new": {"form": "X", "date": "2021-01-01"},
                "reference": {"form": "Y", "date": "2020-01-01"},
            },
            "links": [link],
        }
    )
