"""Item response theory beside R's mirt, TAM and equateIRT, and Python's mirt and girth, on the same data in one run.

    python -m benchmarks.irt_peers [--seed 7919] [--only small|large|chain|links|memory] [--python-peers FOLDER]

Times are CPU seconds from data in memory; set OPENBLAS_NUM_THREADS=1. A peer runs once, in a process of its own, at its
default tolerance, with 61 points of ability and the 3PL's priors. Equichain's time is the median of five runs. A ratio
is printed only if the answers agree within half of Equichain's standard error. FOLDER is where `pip install --target`
put the Python peers.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

import equichain
from benchmarks.released import ROOT, measured
from equichain.equating.irt.calibration import Calibration, calibrate
from equichain.equating.irt.items import IrtModel
from equichain.equating.samples.responses import Responses
from equichain.equating.uncertainty.resampling import generator
from equichain.simulation.item_programs import ItemProgram, item_program, random_items, response_frame

AGREEMENT = 0.5
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL", "RAYON")}
WHOLE_LINKS = {
    "evaluate": "import equichain; equichain.evaluate(plan).table('F2')",
    "a run's steps": "from equichain.flows.order import run_steps; from equichain.pipeline.project import open_project;"
    "run_steps(open_project(plan))",
}


@dataclass(frozen=True)
class Peer:
    language: str
    package: str
    models: tuple[str, ...]
    """Those that it is given. "gpcm" is the 2PL with some items of several steps."""
    covariance: bool = True

    def __str__(self) -> str:
        return f"{self.language} {self.package}" + ", no covariance" * (not self.covariance)

    def run(self, forms: Iterable[pd.DataFrame], model: str) -> tuple[float, pd.DataFrame]:
        """Its CPU seconds and its answer."""
        here = Path(__file__)
        r, python = ["Rscript", here.with_suffix(".R")], [sys.executable, here.with_name("irt_python_peers.py")]
        with tempfile.TemporaryDirectory() as folder:
            for number, frame in enumerate(forms, 1):
                frame.to_csv(Path(folder, f"form{number}.csv"), index=False)
            command = [*(r if self.language == "R" else python), folder, self.package, model]
            printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            return float(printed), pd.read_csv(Path(folder, "answer.csv"))


CALIBRATORS = [
    Peer("R", "mirt", ("rasch", "2pl", "3pl", "gpcm")),
    Peer("R", "TAM", ("rasch", "2pl", "gpcm"), covariance=False),
    Peer("Python", "mirt", ("rasch", "2pl", "3pl", "gpcm")),
    Peer("Python", "girth", ("rasch", "2pl"), covariance=False),
]
EQUATE_IRT = Peer("R", "equateIRT", ("2pl",))


@cache
def installed(peer: Peer) -> bool:
    r, python = ["Rscript", "-e", f"library({peer.package})"], [sys.executable, "-c", f"import {peer.package}"]
    command = r if peer.language == "R" else python
    found = shutil.which(command[0]) and subprocess.run(command, capture_output=True, check=False).returncode == 0
    if not found:
        print(f"{peer.language} {peer.package} is not installed, so its rows are left out.")
    return bool(found)


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    return statistics.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def show(work: str, ours: float, peer: Peer, theirs: float, gaps: Any, errors: Any, their_errors: Any) -> None:
    """`gaps` are between the answers. `errors` are Equichain's for them, and start with those that the peer gives."""
    gap = np.max(np.abs(gaps) / errors)
    ratio = f"{theirs / ours:7.1f} ×" if gap <= AGREEMENT else "   differ"
    agreement = f"answers within {np.abs(gaps).max():.4f}, or {gap:.3f} SE"
    if their_errors is not None:
        shares = their_errors / errors[: len(their_errors)]
        agreement += f"; its SEs are {shares.min():.3f} to {shares.max():.3f} of ours"
    print(f"{work:<22}{ours:8.4f} s   {peer!s:<28}{theirs:8.2f} s{ratio}   {agreement}", flush=True)


def calibration(seed: int, kind: str, examinees: int, count: int) -> None:
    """Each item's slope and first intercept are compared."""
    model: IrtModel = "2pl" if kind == "gpcm" else kind
    random = generator(seed, f"{kind} {examinees}")
    items = random_items(count, model, random, most_steps=4 if kind == "gpcm" else 1)
    frame = response_frame(items, examinees, 0, random)

    def fitted() -> tuple[Calibration, np.ndarray]:
        fit = calibrate(Responses(items.names, items.maxima, frame.to_numpy()), np.ones(examinees), model, "the sample")
        return fit, np.sqrt(fit.covariance.diagonal())

    fit, errors = fitted()
    places = np.concatenate([count + np.cumsum(items.maxima) - items.maxima, np.arange(count * (model != "rasch"))])
    work, ours = f"{kind}, {examinees:,} × {count}", seconds(fitted)
    for peer in CALIBRATORS:
        if kind in peer.models and installed(peer):
            theirs, answer = peer.run([frame], model)
            gaps = np.concatenate([answer.intercept, answer.slope])[: len(places)] - fit.parameters.vector[places]
            show(work, ours, peer, theirs, gaps, errors[places], answer.get("se"))


def small(seed: int) -> None:
    for kind in ("rasch", "2pl", "3pl", "gpcm"):
        calibration(seed, kind, 2_000, 60)


def large(seed: int) -> None:
    for kind in ("rasch", "2pl", "3pl"):
        calibration(seed, kind, 20_000, 125)


def five_forms(seed: int, **options: Any) -> ItemProgram:
    return item_program(5, 2_000, seed, items=60, anchor_items=20, **options)


def table(program: ItemProgram) -> pd.DataFrame:
    return equichain.evaluate(program.plan, program.data).table("F5")


def chain(seed: int) -> None:
    """equateIRT composes the constants and puts each loss on the new group's scale, so the tables differ a little."""
    program = five_forms(seed)
    found, ours = table(program), seconds(lambda: table(program))
    if installed(EQUATE_IRT):
        theirs, answer = EQUATE_IRT.run(program.data.values(), "2pl")
        found = found.iloc[answer.raw]
        gaps = answer.equated.to_numpy() - found.equated.to_numpy()
        show("Five-form 2PL chain", ours, EQUATE_IRT, theirs, gaps, found.se.to_numpy(), answer.se)


def links(seed: int) -> None:
    """Equichain alone: the other kinds of link, and the bootstrap, as multiples of the true-score chain."""
    program = five_forms(seed)
    observed, fixed = five_forms(seed, method="irt-observed-score"), five_forms(seed, linking="fixed-anchor")
    plain = seconds(lambda: table(program))
    for work, taken in {
        "True scores": plain,
        "Observed scores": seconds(lambda: table(observed)),
        "Fixed anchors": seconds(lambda: table(fixed)),
        "Bootstrap of 200": seconds(lambda: equichain.evaluate(program.plan, program.data).bootstrap("F5", 200), 1),
    }.items():
        print(f"{work:<22}{taken:8.4f} s{taken / plain:7.1f} × the true-score chain", flush=True)


def memory(seed: int) -> None:
    """The peak of a whole process that links two forms, from Parquet files. A run's steps go without Prefect."""
    program = item_program(2, 200_000, seed, items=125, anchor_items=30)
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in program.data.items():
            program.plan["administrations"][name]["file"] = f"{name}.parquet"
            frame.to_parquet(Path(folder, f"{name}.parquet"))
        (plan := Path(folder, "equating.toml")).write_text(tomli_w.dumps(program.plan), encoding="utf-8")
        for work, code in WHOLE_LINKS.items():
            taken, peak = measured(ROOT, folder, "-c", f"import pathlib; plan = pathlib.Path({plan.name!r}); {code}")
            print(f"2PL link, 200,000 × 125, by {work:<14}{peak:6.2f} GB{taken:6.1f} s by the clock", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (memory, small, chain, links, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7919)
    parser.add_argument("--only", choices=jobs)
    parser.add_argument("--python-peers", metavar="FOLDER")
    given = parser.parse_args()
    os.environ |= ONE_THREAD
    if given.python_peers:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), given.python_peers]))
    for name, job in jobs.items():
        if given.only in (None, name):
            job(given.seed)
