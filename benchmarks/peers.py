"""Equichain beside pyequate and, where it is installed, R equate, on the same data in the same run.

    python -m benchmarks.peers [--reps 1000] [--seed 2027] [--only chain|links|bootstrap]

Everyone starts from data frames in memory. A ratio is printed only after the scores are found to agree.
Neither peer has a standard error for a chain, so their time is that of a bootstrap, link by link.
"""

import argparse
import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyequate

import equichain
from equichain.simulation.programs import SimulatedProgram, simulated_program
from examples.pisa.prepare import dataset

Pair = tuple[pd.DataFrame, pd.DataFrame]

SMOOTH, R_SMOOTH = {"degree": 4, "cross": 2}, 'smoothmethod = "loglinear", degrees = list(4, 2)'
PLAIN = [
    ("mean", None, 'type = "mean"'),
    ("linear", None, 'type = "linear"'),
    ("circle-arc", None, 'type = "circle-arc"'),
    ("equipercentile", None, 'type = "equipercentile"'),
    ("equipercentile", {"degree": 4}, 'type = "equipercentile", smoothmethod = "loglinear", degrees = 4'),
]
ANCHORED = [
    ("tucker", None, 'type = "linear", method = "tucker", ws = -1'),
    ("levine", None, 'type = "linear", method = "levine", ws = -1'),
    ("levine-true-score", None, 'type = "linear", method = "levine", lts = TRUE'),
    ("chained-linear", None, 'type = "linear", method = "chained"'),
    ("braun-holland", None, 'type = "linear", method = "braun/holland", ws = 1'),
    ("tucker-mean", None, 'type = "mean", method = "tucker", ws = -1'),
    ("levine-mean", None, 'type = "mean", method = "levine", ws = -1'),
    ("chained-mean", None, 'type = "mean", method = "chained"'),
    ("nominal-weights", None, 'type = "mean", method = "nominal weights", ws = -1'),
    ("circle-arc", None, 'type = "circle-arc", method = "chained", chainmidp = "linear"'),
    ("frequency-estimation", None, 'type = "equipercentile", method = "frequency estimation", ws = 1'),
    ("frequency-estimation", SMOOTH, f'type = "equipercentile", method = "frequency estimation", ws = 1, {R_SMOOTH}'),
    ("chained-equipercentile", None, 'type = "equipercentile", method = "chained"'),
    ("chained-equipercentile", SMOOTH, f'type = "equipercentile", method = "chained", {R_SMOOTH}'),
]


def seconds(work: Callable[[], Any], repeats: int = 15) -> float:
    """The best of several runs, after one that loads the libraries."""
    work()
    return min(timeit.repeat(work, number=1, repeat=repeats))


@cache
def has_r() -> bool:
    command = ["Rscript", "-e", "library(equate)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True, check=False).returncode == 0


def in_r(pairs: list[Pair], options: str, top: int, anchor_top: int, reps: int = 0) -> tuple[float, np.ndarray]:
    """R's seconds, and each link's scores as a row."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, pair in enumerate(pairs, 1):
            for side, frame in zip(("new", "reference"), pair, strict=True):
                frame.to_csv(folder / f"{side}{number}.csv", index=False)
        job = f"list(links = {len(pairs)}, max = {top}, anchor_max = {anchor_top}, options = list({options}))"
        (folder / "job.txt").write_text(job)
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), name, str(reps)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return float(printed), pd.read_csv(folder / "answer.csv").to_numpy().T


def in_pyequate(pairs: list[Pair], top: int, reps: int) -> tuple[float, np.ndarray]:
    def tucker(new: np.ndarray, old: np.ndarray) -> np.ndarray:
        weight = len(new) / (len(new) + len(old))
        columns = (pd.Series(column) for column in (new[:, 0], old[:, 0], new[:, 1], old[:, 1]))
        table = pyequate.Tucker(*columns, np.arange(top + 1), weight)
        return table.iloc[:, -1].to_numpy()

    random, start, scores = np.random.default_rng(0), timeit.default_timer(), []
    for pair in pairs:
        groups = [frame.to_numpy() for frame in pair]
        scores.append(tucker(*groups))
        replicates = [tucker(*(g[random.integers(len(g), size=len(g))] for g in groups)) for _ in range(reps)]
        np.std(replicates, axis=0)
    return timeit.default_timer() - start, np.array(scores)


def pairs_of(program: SimulatedProgram) -> list[Pair]:
    def group(name: str, anchor: str) -> pd.DataFrame:
        return program.data[name][["total", anchor]].set_axis(["total", "anchor"], axis=1)

    return [(group(k["new"], k["anchor"]), group(k["reference"], k["anchor"])) for k in program.plan["links"]]


def show(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{work:<58}{ours * 1e3:9.2f} ms   {peer:<9}{theirs * 1e3:11.1f} ms{theirs / ours:9.1f} ×", flush=True)


def chain(seed: int, reps: int) -> None:
    program = simulated_program(10, seed=seed)

    def results() -> equichain.Results:
        return equichain.evaluate(program.plan, program.data)

    analytic = seconds(lambda: results().table("F10"))
    resampled = seconds(lambda: results().bootstrap("F10", reps=reps), repeats=5)
    peers = {"pyequate": in_pyequate(pairs_of(program), 125, reps)}
    if has_r():
        peers["R equate"] = in_r(pairs_of(program), ANCHORED[0][2], 125, 30, reps)
    for peer, (theirs, links) in peers.items():
        scores = np.arange(126.0)
        for link in links[::-1]:
            scores = link[0] + scores * (link[-1] - link[0]) / 125
        np.testing.assert_allclose(results().table("F10").equated, scores, atol=1e-2 if peer == "pyequate" else 1e-8)
        show("Ten-form Tucker chain, table with errors", analytic, peer, theirs)
        show(f"The same by our bootstrap, {reps:,} replications", resampled, peer, theirs)


def links(seed: int, reps: int) -> None:
    (pair,) = pairs_of(simulated_program(2, seed=seed))
    # R treats anchor scores that only one group earned differently, so the data have none.
    shared = list(set(pair[0].anchor) & set(pair[1].anchor))
    anchored = pair[0][pair[0].anchor.isin(shared)], pair[1][pair[1].anchor.isin(shared)]
    for groups, settings in (((pair[0][["total"]], pair[1][["total"]]), PLAIN), (anchored, ANCHORED)):
        for method, presmooth, options in settings:

            def table(groups: Pair = groups, method: str = method, presmooth: Any = presmooth) -> pd.DataFrame:
                # Between 0 and 1, R's weight multiplies counts for these two, and ours proportions.
                weight = 1 if method in ("braun-holland", "frequency-estimation") else None
                known = {"anchor_scale": 30, "internal": True, "weight": weight} if "anchor" in groups[0] else {}
                return equichain.equate(*groups, method, scale=125, presmooth=presmooth, **known).table()

            theirs, (scores,) = in_r([groups], options, 125, 30)
            sound = (table().flag == "").to_numpy()
            np.testing.assert_allclose(table().equated[sound], scores[sound], atol=1e-5, err_msg=method)
            name = method + ", smoothed" * bool(presmooth) + ", anchor" * (groups is anchored)
            show(f"One link: {name}", seconds(table), "R equate", theirs)


def bootstrap(seed: int, reps: int) -> None:
    pair = dataset("KBneatx"), dataset("KBneaty")

    def equating() -> equichain.Equating:
        return equichain.equate(*pair, "chained-equipercentile", scale=36, anchor_scale=12, presmooth=SMOOTH)

    theirs, (scores,) = in_r([pair], ANCHORED[-1][2], 36, 12, reps)
    np.testing.assert_allclose(equating().table().equated, scores, atol=1e-5)
    ours = seconds(lambda: equating().bootstrap(reps, seed), repeats=5)
    show("Bootstrap of smoothed chained equipercentile", ours, "R equate", theirs)


if __name__ == "__main__":
    jobs = {"chain": chain, "links": links, "bootstrap": bootstrap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", choices=jobs)
    given = parser.parse_args()
    for name, job in jobs.items():
        if given.only in (None, name) and (name == "chain" or has_r()):
            job(given.seed, given.reps)
    if not has_r():
        print("R equate is not installed, so its rows are left out.")
