"""How often two halves of a real anchor agree, within sampling errors and within total errors.

Each pair of PISA 2009 USA booklets (OECD) shares one cluster of items. It is split at random, by item or by passage.

python -m benchmarks.anchor_halves
"""

import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import equichain
from equichain.equating.estimates import weighted_sum
from examples.pisa.prepare import dataset, responses

FEWEST_ITEMS = 8


def booklets() -> dict[int, pd.DataFrame]:
    """Each booklet's item scores, for the examinees with no blank item."""
    numbers = sorted(dataset("PISAbooklets").bookid.unique())
    return {number: responses(number, "").dropna().astype(int) for number in numbers}


def agreement(old: pd.DataFrame, new: pd.DataFrame, half: list[str], passages: bool, folder: Path) -> list[bool]:
    """Whether the links by `half` of the common items and by the rest agree at the mean.

    They are held to 1.96 sampling errors, to 1.96 total errors, and to the 95% interval.
    """
    top = dataset("PISAitems").set_index("itemid")["max"]
    halves = {"V": half, "W": [item for item in new if item in old and item not in half]}
    for form, scores in (("A", old), ("B", new)):
        items = pd.DataFrame({"item": scores.columns, "max": top[scores.columns].to_numpy()})
        items.assign(passage=items["item"].str[:4] if passages else "").to_csv(folder / f"{form}.csv", index=False)
    plan = {
        "base": "A",
        "forms": {
            form: {"max": top[x.columns].sum(), "items": folder / f"{form}.csv"} for form, x in (("A", old), ("B", new))
        },
        "anchors": {
            name: {"max": top[items].sum(), "internal": True, "items": items} for name, items in halves.items()
        },
        "administrations": {"a": {"form": "A", "date": "2009-01-01"}, "b": {"form": "B", "date": "2009-01-02"}},
        "links": [
            {"name": name, "new": "b", "reference": "a", "anchor": name, "method": "chained-linear"} for name in halves
        ],
    }
    program = equichain.evaluate(plan, {"a": old, "b": new}).program
    gap, row = weighted_sum([program.fit(name).function for name in halves], (1, -1)), round(new.sum(axis=1).mean())
    errors = program.errors.with_anchors(gap, program.errors.factor(gap, "reported"))
    margins = 1.96 * np.sqrt(errors.variance), 1.96 * np.sqrt(errors.total), errors.margin
    return [abs(gap.curve.table[row]) <= each[row] for each in margins]


def rates(passages: bool, splits: int = 10, seed: int = 0, pairs: int | None = None) -> tuple[float, ...]:
    """The number of pairs of booklets, and the shares of splits that agree, in the order of `agreement`."""
    random, found = np.random.default_rng(seed), []
    with tempfile.TemporaryDirectory() as folder:
        for old, new in list(combinations(booklets().values(), 2))[:pairs]:
            common = pd.Series([item for item in new if item in old])
            labels = common.str[:4] if passages else common
            for _ in range(splits if len(common) >= FEWEST_ITEMS and labels.nunique() >= 4 else 0):
                chosen = random.permutation(labels.unique())[: labels.nunique() // 2]
                found.append(agreement(old, new, common[labels.isin(chosen)].tolist(), passages, Path(folder)))
    return len(found) // splits, *np.mean(found, axis=0).tolist()


if __name__ == "__main__":
    for by_passage in (False, True):
        pairs, sampling, total, interval = rates(by_passage)
        unit = "passage" if by_passage else "item"
        print(f"By {unit}, {pairs} pairs: {sampling:.1%} by sampling errors, {total:.1%} by se, {interval:.1%} by t")
