"""The error and coverage of whole chains of small samples, through the product's own assembly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.uncertainty.resampling import generator
from equichain.errors import EquatingError
from equichain.program.program import Program
from equichain.readers.plan_file import parse_plan
from equichain.schemas.plan import Plan
from equichain.simulation.populations import Population
from equichain.simulation.programs import simulated_program


@dataclass(frozen=True)
class Outcome:
    """Over the last form's examinees: root mean squares of the error and of `se`, and the interval's coverage."""

    rmse: float
    se: float
    coverage: float
    undefined: float


def chain_outcomes(
    sizes: Sequence[int],
    shrinks: Mapping[str, Sequence[str | None]],
    programs: int,
    reps: int,
    seed: int,
    truth: str | None = None,
    **design: Any,
) -> dict[str, Outcome]:
    """For each named choice of every link's `shrink`, on the same samples.

    Truth is the chain in the populations, by the plan's method or by method `truth`. For a chained linear link, the
    choice can also be "circle-arc+hierarchical".
    """
    found: dict[str, list[list[float]]] = {name: [] for name in shrinks}
    for number in range(programs):
        options = {"items": 80, "anchor_items": 24, "group_sd": 0.15, "matched": 0.7 * (number % 3 == 0)}
        simulated = simulated_program(len(sizes), 1, 1000 * seed + number, **(options | design))
        plan, random = parse_plan(simulated.plan), generator(seed, f"chain {number}")
        anchors = {name: list(frame.columns[1:]) for name, frame in simulated.data.items()}
        line, weights = _truth(_by_method(plan, truth) if truth else plan, simulated.populations, anchors)
        plans = {name: _shrunk(plan, choice) for name, choice in shrinks.items()}
        for _ in range(reps):
            samples = {
                name: population.sample(name, n, anchors[name], random)
                for (name, population), n in zip(simulated.populations.items(), sizes, strict=True)
            }
            try:
                plain = Program(plan, samples)
                fits = {label: plain.fit(label) for label in plan.link}
            except EquatingError:
                continue
            for name, each in plans.items():
                columns = Program(each, samples, fits=fits).conversion(plan.order[-1]).columns
                held = (columns["lower"] <= line) & (line <= columns["upper"])
                found[name].append(np.array([(columns["equated"] - line) ** 2, columns["se"] ** 2, held]) @ weights)
    means = {name: np.mean(rows, axis=0) for name, rows in found.items()}
    return {
        name: Outcome(error**0.5, variance**0.5, 100 * held, 100 - 100 * len(found[name]) / (programs * reps))
        for name, (error, variance, held) in means.items()
    }


def _shrunk(plan: Plan, shrinks: Sequence[str | None]) -> Plan:
    choices = ((choice or "").rpartition("+") for choice in shrinks)
    return plan.with_links(
        link.model_copy(update={"method": method or link.method, "shrink": shrink or None})
        for link, (method, _, shrink) in zip(plan.links, choices, strict=True)
    )


def _by_method(plan: Plan, method: str) -> Plan:
    return plan.with_links(link.model_copy(update={"method": method}) for link in plan.links)


def _truth(plan: Plan, populations: Mapping[str, Population], anchors: Mapping[str, Sequence[str]]):
    samples = {name: population.exact(name, anchors[name]) for name, population in populations.items()}
    program, last = Program(plan, samples), plan.order[-1]
    return program.estimate(last).curve.table, program.frequencies(last) / program.frequencies(last).sum()
