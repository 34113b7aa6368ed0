"""How often the interval covers the truth when common items drift, and how much the term adds when they do not.

python -m benchmarks.anchor_error [PROGRAMS [SEED]]
"""

import sys
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array, ScoreScale
from equichain.errors import EquatingError
from equichain.program.program import Program
from equichain.schemas.plan import Plan
from equichain.simulation.populations import Population, SimulatedItems

ITEMS, COMMON = 80, 20
GROUP_SD = 0.05  # of the groups' mean abilities, so that the methods' own bias is small
PERCENTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
METHODS: dict[str, dict[str, Any]] = {
    "linear": {"method": "chained-linear"},
    "curved": {"method": "chained-equipercentile", "presmooth": {"degree": 4}},
    "shrunk": {"method": "chained-linear", "shrink": "hierarchical"},
}
ANCHORS = ("fresh", "lasting", "lasting, drift adds up")


@dataclass(frozen=True)
class Chain:
    """Each form's blocks of items as they behave when it is given, and its group's mean ability."""

    forms: list[dict[str, SimulatedItems]]
    abilities: Array
    anchors: list[str]
    """Each link's anchor."""

    @classmethod
    def draw(cls, links: int, drift: float, kind: str, group_sd: float, random: np.random.Generator) -> "Chain":
        """From one form to the next, a common item's change in difficulty has standard deviation `drift`."""
        anchors = [f"V{link}" if kind == "fresh" else "V" for link in range(links)]
        bank, forms = {name: SimulatedItems.draw(COMMON, random) for name in dict.fromkeys(anchors)}, []
        for form in range(links + 1):
            blocks = {}
            for name in dict.fromkeys(anchors[max(form - 1, 0) : form + 1]):
                blocks[name] = replace(bank[name], b=bank[name].b + random.normal(0, drift / np.sqrt(2), COMMON))
                if kind == "lasting, drift adds up":
                    blocks[name] = bank[name] = replace(bank[name], b=bank[name].b + random.normal(0, drift, COMMON))
            forms.append(blocks | {"own": SimulatedItems.draw(ITEMS - COMMON * len(blocks), random)})
        return cls(forms, random.normal(0, group_sd, links + 1), anchors)

    def plan(self, options: dict[str, Any]) -> Plan:
        count = len(self.forms)
        links = [{"new": f"g{k + 1}", "reference": f"g{k}", "anchor": name} for k, name in enumerate(self.anchors)]
        return Plan.model_validate(
            {
                "base": "F0",
                "forms": {f"F{k}": {"max": ITEMS} for k in range(count)},
                "anchors": {name: {"max": COMMON, "internal": True} for name in self.anchors},
                "administrations": {f"g{k}": {"form": f"F{k}", "date": f"{2000 + k}-01-01"} for k in range(count)},
                "links": [link | options for link in links],
            }
        )

    def samples(self, n: int, random: np.random.Generator) -> dict[str, Sample]:
        samples = {}
        for k, (blocks, mean) in enumerate(zip(self.forms, self.abilities, strict=True)):
            ability, ones = random.normal(mean, 1, n), np.ones(n)
            right = {name: _answers(items, ability, random) for name, items in blocks.items()}
            scores = {name: each.sum(axis=0) for name, each in right.items()}
            scores["total"], anchors = sum(scores.values()), [name for name in blocks if name != "own"]
            scales = {"total": ScoreScale(0, ITEMS)} | dict.fromkeys(anchors, ScoreScale(0, COMMON))
            named = {name: [(f"{name}.{j}", "", row) for j, row in enumerate(right[name])] for name in anchors}
            items = tuple(AnchorItems.of(name, None, named[name], 1, ones, ones, None) for name in anchors)
            samples[f"g{k}"] = replace(Sample.tally(f"g{k}", scales, scores, anchors=anchors), anchor_items=items)
        return samples

    def truth(self) -> tuple[Array, dict[bool, Array]]:
        """Some scores of the last form and, in its population, their linear (True) and equipercentile equivalents."""
        x, y = (
            Population.normal(blocks, self.abilities[-1]).exact("", []).frequencies()
            for blocks in (self.forms[-1], self.forms[0])
        )
        x, y, points = x / x.sum(), y / y.sum(), np.arange(ITEMS + 1)
        rows = x.cumsum().searchsorted(PERCENTILES)
        (x_mean, x_sd), (y_mean, y_sd) = ((p @ points, np.sqrt(p @ (points - p @ points) ** 2)) for p in (x, y))
        curved = np.interp((x.cumsum() - x / 2)[rows], y.cumsum(), points + 0.5)
        return rows, {True: y_mean + y_sd / x_sd * (rows - x_mean), False: curved}


def _answers(items: SimulatedItems, ability: Array, random: np.random.Generator) -> Array:
    a, b, c, theta = (
        each.astype(np.float32) for each in (items.a[:, None], items.b[:, None], items.c[:, None], ability)
    )
    return random.random((len(a), len(theta)), np.float32) < c + (1 - c) / (1 + np.exp(-1.7 * a * (theta - b)))


@dataclass(frozen=True)
class Coverage:
    """Over programs and `PERCENTILES`: how often each interval covers, and the mean `se` over its sampling part."""

    total: float
    sampling: float
    growth: float
    lowest: float
    """What the whole interval covers at the lowest of the percentiles."""


def coverage(
    methods: dict[str, dict[str, Any]],
    links: int,
    n: int,
    drift: float,
    kind: str,
    programs: int,
    seed: int,
    group_sd: float = GROUP_SD,
) -> dict[str, Coverage]:
    """A program for which a method is undefined is left out of that method's figures."""
    random, found = np.random.default_rng([seed, links, n, round(100 * drift)]), {name: [] for name in methods}
    for _ in range(programs):
        chain = Chain.draw(links, drift, kind, group_sd, random)
        samples, (rows, truths) = chain.samples(n, random), chain.truth()
        for name, options in methods.items():
            program = Program(plan := chain.plan(options), samples)
            try:
                table, estimate = program.conversion(f"F{links}").columns, program.estimate(f"F{links}")
            except EquatingError:
                continue
            sampling = program.errors.components(estimate.function, program.errors.table(estimate.form, "reported"))
            miss = np.abs(table["equated"][rows] - truths[plan.links[0].definition.straight])
            margins = (table["upper"] - table["equated"])[rows], sampling.margin[rows]
            found[name].append(
                [*(miss <= each for each in margins), table["se"][rows] / sampling.variance[rows] ** 0.5]
            )
    means = {name: np.mean(each, axis=0) for name, each in found.items()}
    return {name: Coverage(*each.mean(axis=1).tolist(), each[0, 0]) for name, each in means.items()}


def main(programs: int = 1_000, seed: int = 2028) -> None:
    def show(label: str, cells: dict[str, Coverage]) -> None:
        texts = (f"{k} {v.total:.1%} ({v.sampling:.0%}) {v.growth:.2f} {v.lowest:.0%}" for k, v in cells.items())
        print(label, *texts, sep="; ", flush=True)

    print(
        "For each method: coverage with the term (and without), the growth of se, and coverage at the 10th percentile"
    )
    for links, n, drift in product((1, 4), (50, 2_000), (0, 0.1, 0.2)):
        show(f"fresh, {links} links, N {n}, drift {drift}", coverage(METHODS, links, n, drift, "fresh", programs, seed))
    linear = {"linear": METHODS["linear"]}
    for kind, drift in product(ANCHORS[1:], (0, 0.1, 0.2)):
        show(f"{kind}, 4 links, N 2000, drift {drift}", coverage(linear, 4, 2_000, drift, kind, programs, seed))
    both = linear | {"levine": {"method": "levine"}}
    for group_sd, drift in product((0.1, 0.2), (0, 0.2)):
        cells = coverage(both, 1, 2_000, drift, "fresh", programs, seed, group_sd)
        show(f"fresh, 1 link, N 2000, drift {drift}, groups' sd {group_sd}", cells)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
