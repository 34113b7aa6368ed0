"""Testing programs with a score on every item, simulated from an item response model."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from equichain.equating.irt.items import IrtModel, Items
from equichain.equating.scales import Array
from equichain.equating.uncertainty.resampling import generator
from equichain.simulation.programs import ProgramFiles


@dataclass(frozen=True, eq=False)
class ItemProgram(ProgramFiles):
    """`items` are the true parameters of every form's items, and `abilities` each group's true mean."""

    items: Items
    abilities: Mapping[str, float]

    def form_items(self, administration: str) -> Items:
        form = self.plan["administrations"][administration]["form"]
        return self.items.only(self.plan["forms"][form]["items"])


def item_program(
    forms: int = 3,
    n: int = 1_000,
    seed: int = 0,
    *,
    truth: IrtModel = "2pl",
    items: int = 40,
    anchor_items: int = 12,
    most_steps: int = 1,
    group_sd: float = 0.25,
    **options: Any,
) -> ItemProgram:
    """A chain of forms F1, F2, …, given once each as A1, A2, …, each sharing its first items with the one before.

    Responses follow the model `truth`, which the links fit too unless `options`, their further keys, say otherwise.
    With `most_steps` above 1, every fourth item is worth from 2 to that many points.
    """
    pool = random_items(forms * (items - anchor_items) + anchor_items, truth, generator(seed, "items"), most_steps)
    starts = {k: (k - 1) * (items - anchor_items) for k in range(1, forms + 1)}
    own = {k: pool.only(pool.names[start : start + items]) for k, start in starts.items()}
    link = {"method": "irt-true-score"} | options
    link = ({"model": truth} if link["method"].startswith("irt") else {}) | link
    first = datetime.date(2001, 1, 6)
    plan = {
        "name": "Simulated program",
        "base": "F1",
        "forms": {f"F{k}": _form(each) for k, each in own.items()},
        "anchors": {f"V{k}": {"max": int(own[k].maxima[:anchor_items].sum()), "internal": True} for k in own if k > 1},
        "administrations": {
            f"A{k}": {"form": f"F{k}", "date": first + datetime.timedelta(weeks=k), "file": f"data/A{k}.csv"}
            for k in own
        },
        "links": [{"new": f"A{k}", "reference": f"A{k - 1}", "anchor": f"V{k}"} | link for k in own if k > 1],
    }
    abilities = {f"A{k}": generator(seed, f"group {k}").normal(0, group_sd) for k in own}
    data = {f"A{k}": response_frame(own[k], n, abilities[f"A{k}"], generator(seed, f"A{k}")) for k in own}
    return ItemProgram(plan, data, pool, abilities)


def random_items(count: int, model: IrtModel, random: np.random.Generator, most_steps: int = 1) -> Items:
    """Items named i001, i002, …, as on a licensure test: most examinees get most of them right."""
    maxima = np.ones(count, int)
    if most_steps > 1:
        maxima[3::4] = 2 + np.arange(count // 4) % (most_steps - 1)
    names = tuple(f"i{number:03}" for number in range(1, count + 1))
    return drawn_items(names, maxima, model, random, mean=-0.3, sd=0.9)


def drawn_items(
    names: tuple[str, ...], maxima: Array, model: IrtModel, random: np.random.Generator, *, mean: float, sd: float
) -> Items:
    """Items with random parameters. `mean` and `sd` are those of their steps' difficulties."""
    slopes = np.ones(len(names)) if model == "rasch" else random.lognormal(0.1, 0.25, len(names))
    difficulties = np.concatenate([np.sort(random.normal(mean, sd, steps)) for steps in maxima])
    guessing = random.uniform(0.1, 0.25, len(names)) * (maxima == 1) * (model == "3pl")
    return Items(names, maxima, slopes, -difficulties * slopes.repeat(maxima), guessing)


def item_scores(items: Items, abilities: Array, random: np.random.Generator) -> Array:
    """A score for each examinee and item."""
    blocks = np.array_split(abilities, 1 + len(abilities) * len(items.names) // 1_000_000)
    at_most = (items.probabilities(block)[..., :-1].cumsum(axis=-1) for block in blocks)
    return np.concatenate(
        [(random.random((*each.shape[:2], 1)) > each).sum(axis=-1, dtype=np.int8) for each in at_most]
    )


def response_frame(items: Items, n: int, mean: float, random: np.random.Generator) -> pd.DataFrame:
    """An export of scored items, from a normal group whose standard deviation is 1."""
    return pd.DataFrame(item_scores(items, random.normal(mean, 1, n), random), columns=list(items.names))


def _form(items: Items) -> dict[str, Any]:
    tops = {name: top for name, top in zip(items.names, items.maxima.tolist(), strict=True) if top > 1}
    return {"max": int(items.maxima.sum()), "items": list(items.names)} | ({"item_max": tops} if tops else {})
