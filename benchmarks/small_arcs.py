"""The shrunk circle-arc against the two methods that it combines: plain circle-arc, and the shrunk line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.small_cases import PRIORS, Case
from benchmarks.small_links import OURS, REFERENCE_N, coverage
from equichain.equating.samples.groups import Group
from equichain.planning.conditions import Condition, StudiedLink, run_condition

ARC = "circle-arc+hierarchical"


def arc_ratios(
    cases: Sequence[Case], sizes: Sequence[int], reps: int, seed: int, anchored: bool = True
) -> pd.DataFrame:
    """Its mean squared error over the lesser of theirs, by how much the forms differ and by its priors."""
    line = OURS if anchored else "linear+hierarchical"
    errors = defaultdict(list)
    for number, case in enumerate(cases):
        pair, forms = case.pair, "differ little" if case.tight else "differ"
        samples = pair.new, pair.reference if anchored else pair.equivalent
        new, reference = (Group.of([sample], anchor="V" if anchored else None) for sample in samples)
        for kind, priors in (("none", []), ("straight", case.linear_priors), ("half curved", case.priors)):
            subject = StudiedLink(str(number), new, reference, anchored, pair.truth, tuple(priors))
            weights = subject.weights / np.cov(new.scale.points, aweights=subject.weights, ddof=0)
            for n in sizes:
                condition = Condition(subject, n, REFERENCE_N, (ARC, line, "circle-arc"), (PRIORS,), reps, seed)
                for each in run_condition(condition):
                    errors[each.method, forms, kind, n].append(weights @ each.rmse**2)
    means = pd.Series({key: np.nanmean(values) for key, values in errors.items()})
    return (means[ARC] / np.minimum(means[line], means["circle-arc"])).rename_axis(["forms", "priors", "N"]).unstack()


def arc_coverage(cases: Sequence[Case], sizes: Sequence[int], seed: int) -> pd.DataFrame:
    """How often its interval holds the population's equipercentile function, with no priors and with them."""
    kinds = {"none": [replace(case, priors=[]) for case in cases], "half curved": cases}
    found = {kind: coverage(each, sizes, "hierarchical", 1, seed, "circle-arc") for kind, each in kinds.items()}
    return pd.DataFrame({kind: table.loc["curve"] for kind, table in found.items()}).T
