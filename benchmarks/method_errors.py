"""The standard errors of the less common methods, beside Monte Carlo truth.

    python -m benchmarks.method_errors [--reps 1000] [--n 1000] [--seed 31] [--only TEXT]

Forms have 40 items, of which two internal anchors have 10 each. A figure is the mean `se` of 60 samples over the
standard deviation of `reps` samples' tables, averaged from the new group's 5th percentile to its 95th.
"""

import argparse
import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import equichain
from equichain.equating.uncertainty.resampling import follow
from equichain.program.fitting import legs
from equichain.program.loading import load_samples
from equichain.simulation.item_programs import item_scores, random_items

RANDOM, ANCHOR, SMOOTH = {"design": "random-groups"}, {"anchor": "V"}, {"presmooth": {"degree": 4}}
BOTH = {"design": "counterbalanced"}
MODIFIED = ANCHOR | {"method": "modified-frequency-estimation"}
LINKS: dict[str, dict[str, Any]] = {
    "spline, S = 0.05": RANDOM | {"method": "equipercentile", "postsmooth": 0.05},
    "spline, S = 0.2": RANDOM | {"method": "equipercentile", "postsmooth": 0.2},
    "spline, S = 1": RANDOM | {"method": "equipercentile", "postsmooth": 1},
    "spline, frequency estimation": ANCHOR | {"method": "frequency-estimation", "postsmooth": 0.2},
    "spline, chained": ANCHOR | {"method": "chained-equipercentile", "postsmooth": 0.2},
    "beta4": RANDOM | {"method": "equipercentile", "presmooth": "beta4"},
    "beta4, chained": ANCHOR | {"method": "chained-equipercentile", "presmooth": "beta4"},
    "logistic kernel": RANDOM | SMOOTH | {"method": "kernel", "kernel": "logistic"},
    "uniform kernel": RANDOM | SMOOTH | {"method": "kernel", "kernel": "uniform"},
    "impossible cells empty": ANCHOR
    | {"method": "frequency-estimation", "presmooth": {"degree": 4, "anchor_degree": 3, "impossible": "empty"}},
    "single group, cross": {"design": "single-group", "reference": "Y", "method": "equipercentile"}
    | {"presmooth": {"degree": 3, "cross": 1}},
    "modified, given reliabilities": MODIFIED | {"anchor_reliability": [0.7, 0.7]},
    "modified, alpha": MODIFIED,
    "counterbalanced linear": BOTH | {"method": "linear"},
    "counterbalanced equipercentile": BOTH | {"method": "equipercentile"},
    "counterbalanced kernel": BOTH | SMOOTH | {"method": "kernel"},
    "two anchors, Tucker": {"anchor": ["V", "W"], "method": "tucker"},
    "two anchors, frequency estimation": {"anchor": ["V", "W"], "method": "frequency-estimation"},
    "two anchors, smoothed": SMOOTH | {"anchor": ["V", "W"], "method": "frequency-estimation"},
}


def error_ratio(keys: dict[str, Any], n: int, reps: int, seed: int) -> tuple[float, float, float]:
    """The mean ratio, the lowest and the highest."""
    random = np.random.default_rng(seed)
    items = random_items(60, "2pl", random)
    names = list(items.names)
    forms = {"X": names[:40], "Y": names[:20] + names[40:]}
    by_item = keys is MODIFIED
    plan = {
        "base": "Y",
        "forms": {form: {"max": 40} | ({"items": own} if by_item else {}) for form, own in forms.items()},
        "anchors": {
            name: {"max": 10, "internal": True} | ({"items": own} if by_item else {})
            for name, own in (("V", names[:10]), ("W", names[10:20]))
        },
        "administrations": {form.lower(): {"form": form, "date": datetime.date(2026, 1, 1)} for form in forms},
        "links": [{"new": "x", "reference": "y"} | keys],
    }

    def group(form: str, ability: float) -> pd.DataFrame:
        scores = item_scores(items, random.normal(ability, 1, n), random).astype(int)
        if by_item:
            return pd.DataFrame(scores, columns=names)[forms[form]]
        v, w, x, y = (part.sum(axis=1) for part in np.split(scores, [10, 20, 40], axis=1))
        totals = {"X": v + w + x, "Y": v + w + y}
        return pd.DataFrame({"total": totals.pop(form), "V": v, "W": w} | totals)

    def data() -> dict[str, pd.DataFrame]:
        return {"x": group("X", 0.15 * ("anchor" in keys)), "y": group("Y", 0)}

    results = [equichain.evaluate(plan, data()) for _ in range(60)]
    parsed, errors = results[0].plan, np.array([each.table("X").se for each in results])
    samples = (load_samples(parsed, Path(), data()).samples for _ in range(reps))
    tables = [follow([leg.curve for leg in legs(parsed, parsed.links[0], each)]).table for each in samples]
    shares = sum(each.program.samples["x"].frequencies() for each in results).cumsum() / (60 * n)
    central = (shares > 0.05) & (shares < 0.95)
    ratios = errors[:, central].mean(axis=0) / np.std(tables, axis=0, ddof=1)[central]
    return ratios.mean(), ratios.min(), ratios.max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("reps", 1000), ("n", 1000), ("seed", 31)):
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    for name, keys in LINKS.items():
        if given.only in name:
            mean, low, high = error_ratio(keys, given.n, given.reps, given.seed)
            print(f"{name:<36}{mean:.2f}   ({low:.2f} to {high:.2f})", flush=True)
