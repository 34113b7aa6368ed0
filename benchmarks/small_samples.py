"""Accuracy and coverage with small samples: `python -m benchmarks.small_samples [PART …] [--seed N]`.

The model's constants were chosen with seed 1. The default seed is another.
"""

import argparse
from dataclasses import asdict

import pandas as pd

from benchmarks import paper_bayes
from benchmarks.small_arcs import ARC, arc_coverage, arc_ratios
from benchmarks.small_cases import cases
from benchmarks.small_chains import chain_outcomes
from benchmarks.small_links import CURVED, OURS, PAPER, PLAIN, QUICK, SHRUNK, coverage, squared_errors

SIZES = (10, 25, 50, 100, 200)
PROGRAMS = {"simulated": 90, "ADM": 45}


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(2).to_string()}", flush=True)


def accuracy(seed: int) -> None:
    for source, programs in PROGRAMS.items():
        links = list(cases(source, programs, 6, seed))
        quick = squared_errors(links, SIZES, (*QUICK, *SHRUNK), 16, seed)
        curved = squared_errors(links[::6], SIZES, (OURS, *CURVED), 16, seed)
        ratios = pd.concat([quick.loc[OURS] / quick, curved.loc[OURS] / curved.loc[list(CURVED)]])
        show(f"{source}: MSE of hierarchical with 12 priors, divided by that of each method", ratios)
        linear = squared_errors(links, SIZES, (OURS, PAPER, PLAIN, "circle-arc"), 16, seed, linear=True)
        show(f"{source}: the same when no prior is curved", linear.loc[OURS] / linear)


def study_2(seed: int) -> None:
    table = paper_bayes.measured(2, (PLAIN, *SHRUNK), (10, 25), (3, 12), pools=50, reps=200, seed=seed)
    show("RMSE in the paper's Study 2", table.rmse.unstack("n"))


def link_coverage(seed: int) -> None:
    for source, programs in PROGRAMS.items():
        links = list(cases(source, programs, 6, seed))
        found = {"hierarchical": coverage(links, (10, 25, 100), "hierarchical", 2, seed)}
        for shrink in ("bayes-synthetic", "pointwise", "synthetic"):
            found[shrink] = coverage(links, (10, 25, 100), shrink, 1, seed)
        if outliers := [case for case in links if case.pair.outlier]:
            found["hierarchical, outlier forms"] = coverage(outliers, (10, 25, 100), "hierarchical", 20, seed)
        show(f"{source}: coverage of one shrunk link's 95% interval", pd.concat(found))


def unshrunk_chains(seed: int) -> None:
    found = {
        (method, links, n): asdict(
            chain_outcomes([n] * (links + 1), {"": [None] * links}, 40, reps, seed, method=method)[""]
        )
        for method, links, reps in (
            (PLAIN, 2, 30),
            ("tucker", 2, 30),
            ("levine", 2, 30),
            ("circle-arc", 2, 30),
            (PLAIN, 10, 15),
        )
        for n in (10, 25, 100)
    }
    show("Unshrunk chains, with every sample of size N", _frame(found, "method", "links", "N"))


def shrunk_chains(seed: int) -> None:
    shrinks, found = {"none": [None] * 10, "hierarchical": ["hierarchical"] * 10}, {}
    for anchors in ("fresh", "one"):
        for forms, drift in (("steady", 0.0), ("drifting", 0.1)):
            for n in (10, 25):
                design = {"method": PLAIN, "one_anchor": anchors == "one", "drift": drift}
                for shrink, outcome in chain_outcomes([n] * 11, shrinks, 240, 1, seed, **design).items():
                    found[anchors, forms, n, shrink] = asdict(outcome)
    show("Ten links, with every sample of size N", _frame(found, "anchors", "forms", "N", "shrink"))


def mixed_chains(seed: int) -> None:
    """Where links are not shrunk together."""
    designs = {
        "large on small": (
            [2000, 25, 2000],
            {"none": [None, None], "first link": ["hierarchical", None], "both": ["hierarchical"] * 2},
        ),
        "ten of 25": ([25] * 11, {"none": [None] * 10, "pointwise": ["pointwise"] * 10}),
    }
    found = {
        (name, anchors, forms, shrink): asdict(outcome)
        for name, (sizes, shrinks) in designs.items()
        for anchors, forms in (("fresh", "steady"), ("fresh", "drifting"), ("one", "drifting"))
        for shrink, outcome in chain_outcomes(
            sizes, shrinks, 150, 1, seed, method=PLAIN, one_anchor=anchors == "one", drift=0.1 * (forms == "drifting")
        ).items()
    }
    show("Other chains", _frame(found, "chain", "anchors", "forms", "shrunk"))


def arc_accuracy(seed: int) -> None:
    for source, programs in PROGRAMS.items():
        links = list(cases(source, programs, 4, seed))
        title = f"{source}: MSE of the shrunk arc, divided by the lesser of circle-arc's and the shrunk line's"
        show(title, arc_ratios(links, SIZES, 12, seed))
        show(f"{source}: the same with no anchor", arc_ratios(links[::2], SIZES, 12, seed, anchored=False))


def arc_intervals(seed: int) -> None:
    for source, programs in PROGRAMS.items():
        links = list(cases(source, programs, 3, seed))
        show(f"{source}: coverage of the equipercentile function by the shrunk arc", arc_coverage(links, SIZES, seed))


def arc_chains(seed: int) -> None:
    """Against the chained equipercentile chain in the populations."""
    designs = {
        "five of 25": ([25] * 6, {"lines": ["hierarchical"] * 5, "arcs": [ARC] * 5}),
        "large on small": ([2000, 25, 2000], {"lines": ["hierarchical"] * 2, "arcs": [ARC] * 2}),
    }
    found = {
        (name, anchors, shape): asdict(outcome)
        for name, (sizes, shrinks) in designs.items()
        for anchors in ("fresh", "one")
        for shape, outcome in chain_outcomes(
            sizes, shrinks, 60, 1, seed, "chained-equipercentile", method=PLAIN, one_anchor=anchors == "one"
        ).items()
    }
    show("Chains of shrunk lines and of shrunk arcs", _frame(found, "chain", "anchors", "shape"))


def _frame(rows: dict, *names: str) -> pd.DataFrame:
    return pd.DataFrame(rows).T.rename_axis(names).assign(se_over_rmse=lambda table: table.se / table.rmse)


PARTS = {
    part.__name__: part
    for part in (
        *(accuracy, study_2, link_coverage, unshrunk_chains, shrunk_chains, mixed_chains),
        *(arc_accuracy, arc_intervals, arc_chains),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.seed)
