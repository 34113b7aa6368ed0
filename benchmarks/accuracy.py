"""Analytic errors against Monte Carlo truth, and how often the drift test rejects when there is no drift.

python -m benchmarks.accuracy [--reps 2000] [--only errors|drift]
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.samples.patterns import Sample
from equichain.program.program import Program
from equichain.readers.plan_file import parse_plan
from equichain.simulation.populations import Population, SimulatedItems
from equichain.simulation.programs import simulated_program

SMOOTH = {"presmooth": {"degree": 4}}
SETTINGS = [
    {"method": name, **design, **options}
    for methods, design in ((PLAIN_METHODS, {"anchor": None, "design": "random-groups"}), (ANCHOR_METHODS, {}))
    for name, method in methods.items()
    for options in ([{}, SMOOTH] if "presmooth" in method.options else [{}])
    if name != "identity"
]


def replicates(plan: dict[str, Any], groups: dict[str, Population], n: int, reps: int, seed: int) -> Iterator[Program]:
    """The plan on fresh samples from the populations."""
    parsed, random = parse_plan(plan), np.random.default_rng(seed)
    for _ in range(reps):
        samples: dict[str, Sample] = {
            name: group.sample(name, n, [block for block in group.blocks if block in parsed.anchors], random)
            for name, group in groups.items()
        }
        yield Program(parsed, samples)


def error_ratios(setting: dict[str, Any], reps: int, seed: int = 1) -> np.ndarray:
    """Mean analytic error ÷ true error in a three-form chain at N = 1,000, over the middle 90% of examinees."""
    program = simulated_program(3, n=1, seed=seed, items=50, anchor_items=15, group_sd=0.1)
    plan = program.plan | {"links": [link | setting for link in program.plan["links"]]}
    tables = [each.conversion("F3").columns for each in replicates(plan, program.populations, 1000, reps, seed)]
    frequencies = program.populations["A3"].exact("A3", []).frequencies()
    rank = (frequencies.cumsum() - frequencies / 2) / frequencies.sum()
    analytic, equated = (
        np.array([t[name][(rank > 0.05) & (rank < 0.95)] for t in tables]) for name in ("se", "equated")
    )
    return np.nanmean(analytic, axis=0) / equated.std(axis=0, ddof=1)


def false_alarms(setting: dict[str, Any], n: int, reps: int, seed: int = 1) -> float:
    """The share of drift tests with p < 0.05. The groups are alike, so no method has bias that could show."""
    plan = simulated_program(3, n=1, items=60, anchor_items=15, double=True, **setting).plan
    random = np.random.default_rng(seed)
    anchors = {name: SimulatedItems.draw(15, random, matched=0.7) for name in plan["anchors"]}
    groups = {
        f"A{k}": Population.normal(
            {name: items for name, items in anchors.items() if str(k) in name}
            | {"own": SimulatedItems.draw(30, random, matched=0.7)}
        )
        for k in (1, 2, 3)
    }
    drifts = [program.drift("F3") for program in replicates(plan, groups, n, reps, seed)]
    return float(np.mean([drift.p_value < 0.05 for drift in drifts if drift]))


def name_of(setting: dict[str, Any]) -> str:
    return setting["method"] + ", smoothed" * ("presmooth" in setting) + ", no anchor" * ("design" in setting)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reps", type=int, default=2000)
    parser.add_argument("--only", choices=["errors", "drift"])
    given = parser.parse_args()
    if given.only != "drift":
        print(
            f"Analytic ÷ true error: mean, lowest and highest score. Truth is good to {(2 * given.reps) ** -0.5:.1%}."
        )
        for setting in SETTINGS:
            ratios = error_ratios(setting, given.reps)
            print(f"{name_of(setting):<42}{ratios.mean():7.3f}{ratios.min():7.3f}{ratios.max():7.3f}", flush=True)
    if given.only != "errors":
        print(f"False alarms of the drift test at 5%, good to {(0.0475 / (2 * given.reps)) ** 0.5:.1%}.")
        curved = [{"method": "chained-equipercentile", **options} for options in ({}, SMOOTH)]
        straight = [{"method": name} for name in ("tucker", "levine", "chained-linear", "tucker-mean", "circle-arc")]
        for setting, n in [(each, 1000) for each in straight + curved] + [(straight[0], 100), (straight[0], 25)]:
            print(f"{name_of(setting):<42}N = {n:<6}{false_alarms(setting, n, 2 * given.reps):7.1%}", flush=True)
