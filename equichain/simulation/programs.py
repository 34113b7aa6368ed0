"""Whole testing programs, simulated from three-parameter logistic items."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from equichain.equating.uncertainty.resampling import generator
from equichain.readers.plan_file import parse_plan
from equichain.schemas.plan import Plan
from equichain.simulation.populations import Population, SimulatedItems


@dataclass(frozen=True, eq=False)
class ProgramFiles:
    """`equichain.evaluate(program.plan, program.data)` equates it."""

    plan: dict[str, Any]
    data: dict[str, pd.DataFrame]

    def write(self, folder: Path) -> Path:
        """Lay it out as a user's files, and return the plan's path."""
        (folder / "data").mkdir(parents=True, exist_ok=True)
        for name, frame in self.data.items():
            frame.to_csv(folder / self.plan["administrations"][name]["file"], index=False)
        path = folder / "equating.toml"
        path.write_text(tomli_w.dumps(self.plan), encoding="utf-8")
        return path


@dataclass(frozen=True, eq=False)
class SimulatedProgram(ProgramFiles):
    populations: dict[str, Population]


def simulated_program(
    forms: int = 10,
    n: int | Sequence[int] = 2_000,
    seed: int = 0,
    *,
    items: int = 125,
    anchor_items: int = 30,
    double: bool = False,
    one_anchor: bool = False,
    drift: float = 0.0,
    matched: float = 0.7,
    group_sd: float = 0.05,
    method: str = "tucker",
    **options: Any,
) -> SimulatedProgram:
    """A chain of forms F1, F2, …, given once each as A1, A2, … to `n` examinees (one size, or one for each).

    With `double`, each form is also linked to the one before last. Each link has a fresh internal anchor, or
    all have the same with `one_anchor`. `options` are further keys for every link, such as `shrink`.
    `populations` explains the rest. More forms with the same seed leave the earlier ones alone, but for the
    last one or two, which gain an anchor.
    """
    numbers, start = range(1, forms + 1), datetime.date(2001, 1, 6)
    pairs = [(k, k - back) for k in numbers for back in (1, 2)[: 1 + double] if k > back]
    links = [
        {"new": f"A{new}", "reference": f"A{old}", "anchor": "V" if one_anchor else f"V{old}_{new}", "method": method}
        for new, old in pairs
    ]
    plan = {
        "name": "Simulated program",
        "base": "F1",
        "forms": {f"F{k}": {"max": items} for k in numbers},
        "anchors": {link["anchor"]: {"max": anchor_items, "internal": True} for link in links},
        "administrations": {
            f"A{k}": {"form": f"F{k}", "date": start + datetime.timedelta(weeks=k), "file": f"data/A{k}.csv"}
            for k in numbers
        },
        "links": [link | options for link in links],
    }
    parsed = parse_plan(plan)
    groups = populations(parsed, seed, drift=drift, matched=matched, group_sd=group_sd)
    sizes = dict(zip(groups, np.broadcast_to(n, forms).tolist(), strict=True))
    return SimulatedProgram(plan, examinees(parsed, groups, sizes, seed), groups)


def populations(plan: Plan, seed: int, *, drift: float, matched: float, group_sd: float) -> dict[str, Population]:
    """Each administration's population, for a plan whose anchors are internal.

    Each form's own items are `drift` harder than the last form's. `matched` is as in `SimulatedItems.draw`, and
    `group_sd` is the standard deviation of the groups' mean abilities.
    """
    shared = {
        name: SimulatedItems.draw(int(anchor.max), generator(seed, f"anchor {name}"), matched=matched)
        for name, anchor in plan.anchors.items()
    }
    groups, anchors = {}, _anchors(plan)
    for position, (form, scored) in enumerate(plan.forms.items()):
        blocks = {name: shared[name] for name in anchors[form]}
        count = int(scored.max) - sum(len(items.b) for items in blocks.values())
        blocks["own items"] = SimulatedItems.draw(
            count, generator(seed, f"form {form}"), -0.6 + drift * position, matched
        )
        for name in plan.administrations_of[form]:
            groups[name] = Population.normal(blocks, generator(seed, f"group {name}").normal(0, group_sd))
    return groups


def examinees(
    plan: Plan, groups: Mapping[str, Population], sizes: Mapping[str, int], seed: int
) -> dict[str, pd.DataFrame]:
    """Each administration's file: a row for each examinee, with the total and the form's anchors."""
    anchors = _anchors(plan)
    return {
        name: pd.DataFrame(groups[name].draw(n, anchors[plan.administrations[name].form], generator(seed, name)))
        for name, n in sizes.items()
    }


def _anchors(plan: Plan) -> dict[str, list[str]]:
    anchors: dict[str, list[str]] = defaultdict(list)
    for link in plan.links:
        for form in (plan.new_form(link), plan.reference_form(link)):
            if link.anchor and link.anchor not in anchors[form]:
                anchors[form].append(link.anchor)
    return anchors
