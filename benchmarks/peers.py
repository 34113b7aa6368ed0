"""Equichain beside pyequate and, where it is installed, R equate, on the same data in the same run.

    python -m benchmarks.peers [--reps 1000] [--peer-reps 30] [--seed 2027] [--only chain|links|small|long|bootstrap]

Everyone starts from data frames in memory, and times are CPU times: run it with OPENBLAS_NUM_THREADS=1. A ratio is
printed only after the scores are found to agree. For one link, R gives the scores alone.
Neither peer has a standard error for a chain, so their time is that of a bootstrap, link by link.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import cache, partial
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
    ("identity", None, 'type = "identity"'),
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


def seconds(work: Callable[[], Any], repeats: int = 35) -> float:
    """The least CPU time of several runs, after one that loads the libraries."""
    work()
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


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

    random, start, scores = np.random.default_rng(0), time.process_time(), []
    for pair in pairs:
        groups = [frame.to_numpy() for frame in pair]
        scores.append(tucker(*groups))
        replicates = [tucker(*(g[random.integers(len(g), size=len(g))] for g in groups)) for _ in range(reps)]
        np.std(replicates, axis=0)
    return time.process_time() - start, np.array(scores)


def pairs_of(program: SimulatedProgram) -> list[Pair]:
    def group(name: str, anchor: str) -> pd.DataFrame:
        return program.data[name][["total", anchor]].set_axis(["total", "anchor"], axis=1)

    return [(group(k["new"], k["anchor"]), group(k["reference"], k["anchor"])) for k in program.plan["links"]]


def show(work: str, ours: float, peer: str, theirs: float, target: float | None = None) -> None:
    ratio = theirs / ours
    verdict = f"   target {target:g} ×{'' if ratio >= target else ', MISSED'}" if target else ""
    print(f"{work:<62}{ours * 1e3:8.2f} ms   {peer:<9}{theirs * 1e3:10.1f} ms{ratio:8.1f} ×{verdict}", flush=True)


def chain(seed: int, reps: int, peer_reps: int) -> None:
    program, random = simulated_program(10, seed=seed), np.random.default_rng(seed)
    data = {
        name: frame.assign(id=[f"{name}-{number:07d}" for number in random.permutation(len(frame))])
        for name, frame in program.data.items()
    }

    def results() -> equichain.Results:
        return equichain.evaluate(program.plan, data)

    peers = {"pyequate": in_pyequate(pairs_of(program), 125, peer_reps)}
    if has_r():
        peers["R equate"] = in_r(pairs_of(program), ANCHORED[0][2], 125, 30, peer_reps)
    table = results().table("F10")
    for peer, (_, links) in peers.items():
        scores = np.arange(126.0)
        for link in links[::-1]:
            scores = link[0] + scores * (link[-1] - link[0]) / 125
        np.testing.assert_allclose(table.equated, scores, atol=1e-2 if peer == "pyequate" else 1e-8)
    np.testing.assert_allclose(results().bootstrap("F10", reps=reps).se, table.se, rtol=4 / np.sqrt(2 * reps))
    analytic = seconds(lambda: results().table("F10"))
    resampled = seconds(lambda: results().bootstrap("F10", reps=reps), repeats=5)
    for peer, (taken, _) in peers.items():
        theirs, targeted = taken * (reps + 1) / (peer_reps + 1), peer == "pyequate"
        show("Ten-form Tucker chain with text ids, table with errors", analytic, peer, theirs, 600 * targeted)
        show(f"The same by our bootstrap, {reps:,} replications", resampled, peer, theirs, 80 * targeted)


def links(seed: int, reps: int, peer_reps: int, n: int = 2_000, top: int = 125, anchor_top: int = 30) -> None:
    (pair,) = pairs_of(simulated_program(2, n, seed, items=top, anchor_items=anchor_top))
    # R treats anchor scores that only one group earned differently, so the data have none.
    shared = list(set(pair[0].anchor) & set(pair[1].anchor))
    anchored = pair[0][pair[0].anchor.isin(shared)], pair[1][pair[1].anchor.isin(shared)]
    print(f"One link of {top} items and {n:,} examinees a form")
    for groups, settings in (((pair[0][["total"]], pair[1][["total"]]), PLAIN), (anchored, ANCHORED)):
        for setting in settings:
            one_link(groups, top, anchor_top, *setting)


def one_link(groups: Pair, top: int, anchor_top: int, method: str, presmooth: Any, options: str) -> None:
    # Between 0 and 1, R's weight multiplies counts for these two, and ours proportions.
    stratified, anchored = method in ("braun-holland", "frequency-estimation"), "anchor" in groups[0]
    known = {"anchor_scale": anchor_top, "internal": True, "weight": 1 if stratified else None} if anchored else {}
    equating = partial(equichain.equate, *groups, method, scale=top, presmooth=presmooth, **known)
    theirs, (scores,) = in_r([groups], options, top, anchor_top)
    table, raw = equating().table(), np.arange(top + 1)
    sound = comparable(table, groups[1]) if "equipercentile" in options and not presmooth else table.flag == ""
    for ours in (table.equated, equating().convert(raw)):
        np.testing.assert_allclose(ours[sound], scores[sound], atol=1e-5, err_msg=method)
    name = method + ", smoothed" * bool(presmooth) + ", anchor" * anchored
    show(f"Scores alone: {name}", seconds(lambda: equating().convert(raw)), "R equate", theirs, 2)
    show(f"With errors:  {name}", seconds(lambda: equating().table()), "R equate", theirs, 1 + stratified)


def comparable(table: pd.DataFrame, reference: pd.DataFrame) -> np.ndarray:
    """The sound rows outside gaps in the reference group's scores. We take a gap's middle, and R may take an end."""
    return ((table.flag == "") & table.equated.round().isin(reference.total)).to_numpy()


def long_scale(seed: int, reps: int, peer_reps: int) -> None:
    random, (top, anchor_top) = np.random.default_rng(seed), (999, 200)

    def group(ability: float) -> pd.DataFrame:
        chance = 1 / (1 + np.exp(-random.normal(ability, 0.8, 20_000)))
        anchor = random.binomial(anchor_top, chance)
        return pd.DataFrame({"total": anchor + random.binomial(top - anchor_top, chance), "anchor": anchor})

    pair = group(0), group(0.1)
    equating = partial(equichain.equate, *pair, "chained-equipercentile", scale=top, anchor_scale=anchor_top)
    theirs, (scores,) = in_r([pair], ANCHORED[-2][2], top, anchor_top)
    table = equating().table()
    sound = comparable(table, pair[1])
    np.testing.assert_allclose(table.equated[sound], scores[sound], atol=1e-5)
    ours = seconds(lambda: equating().table(), repeats=3)
    show("With errors: chained-equipercentile, 1,000 points, N = 20,000", ours, "R equate", theirs)


def bootstrap(seed: int, reps: int, peer_reps: int) -> None:
    pair = dataset("KBneatx"), dataset("KBneaty")
    equating = partial(equichain.equate, *pair, "chained-equipercentile", scale=36, anchor_scale=12, presmooth=SMOOTH)
    theirs, (scores,) = in_r([pair], ANCHORED[-1][2], 36, 12, peer_reps)
    np.testing.assert_allclose(equating().table().equated, scores, atol=1e-5)
    ours = seconds(lambda: equating().bootstrap(reps, seed), repeats=5)
    show("Bootstrap of smoothed chained equipercentile", ours, "R equate", theirs * (reps + 1) / (peer_reps + 1))


if __name__ == "__main__":
    small = partial(links, n=100, top=60, anchor_top=20)
    jobs = {"chain": chain, "links": links, "small": small, "long": long_scale, "bootstrap": bootstrap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reps", type=int, default=1000)
    parser.add_argument("--peer-reps", type=int, help="for a quick run: time the peers on so few, and scale up")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", choices=jobs)
    given = parser.parse_args()
    for name, job in jobs.items():
        if given.only in (None, name) and (name == "chain" or has_r()):
            job(given.seed, given.reps, given.peer_reps or given.reps)
    if not has_r():
        print("R equate is not installed, so its rows are left out.")
