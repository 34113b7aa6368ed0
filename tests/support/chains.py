"""Small simulated chains, and the plans that equate them."""

import datetime

import numpy as np
import pandas as pd

import equichain
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS

SMOOTH = {"presmooth": {"degree": 4}}
NEEDED = {"modified-frequency-estimation": {"anchor_reliability": [0.7, 0.7]}}
"""The keys without which a method cannot work on totals."""
SETTINGS = [
    {"method": name, **anchor, **options, **NEEDED.get(name, {})}
    for methods, anchor in ((PLAIN_METHODS, {"design": "random-groups"}), (ANCHOR_METHODS, {"anchor": "V"}))
    for name, method in methods.items()
    for options in ([{}, SMOOTH] if "presmooth" in method.options else [{}])
    if name != "identity"
]
"""A link's keys for every method that uses its data, with and without presmoothing."""
RANDOM, ANCHOR = {"design": "random-groups"}, {"anchor": "V"}
OPTIONS = {
    "beta4": RANDOM | {"method": "equipercentile", "presmooth": "beta4"},
    "logistic": RANDOM | SMOOTH | {"method": "kernel", "kernel": "logistic"},
    "uniform": ANCHOR | SMOOTH | {"method": "chained-kernel", "kernel": "uniform"},
}
"""Less common options that have every property of `SETTINGS`."""
SETTINGS += OPTIONS.values()
OTHER_SETTINGS = {
    "empty": ANCHOR
    | {"method": "frequency-estimation", "presmooth": {"degree": 3, "anchor_degree": 2, "impossible": "empty"}},
    "spline": RANDOM | {"method": "equipercentile", "postsmooth": 0.1},
    "chained spline": ANCHOR | {"method": "chained-equipercentile", "postsmooth": 0.1},
    "two anchors, tucker": {"anchor": ["V", "W"], "method": "tucker"},
    "two anchors, smoothed": {"anchor": ["V", "W"], "method": "frequency-estimation", "presmooth": {"degree": 2}},
}
"""Those that cannot serve in every test, since they need an internal anchor or several, or work only at the scores."""


def setting_name(setting):
    if names := [name for name, each in (OPTIONS | OTHER_SETTINGS).items() if each == setting]:
        return names[0]
    return setting["method"] + "-anchor" * ("anchor" in setting) + "-smooth" * ("presmooth" in setting)


def group(random, n, ability=0.0, difficulty=0.0, items=20, anchor_items=10):
    """Examinees' totals on `items` unique items and two internal anchors, V and W."""
    theta = random.normal(ability, 0.9, n)
    unique = random.binomial(items, 1 / (1 + np.exp(difficulty - theta)))
    v, w = random.binomial(anchor_items, 1 / (1 + np.exp(-theta)), (2, n))
    return pd.DataFrame({"total": unique + v + w, "V": v, "W": w})


def plan_of(forms, links, top=40, **more):
    """Forms that are each given once, by an administration of the same name. The first is the base."""
    start = datetime.date(2020, 1, 1)
    return {
        "base": forms[0],
        "forms": {form: {"max": top} for form in forms},
        "anchors": {anchor: {"max": 10, "internal": True} for anchor in "VW"},
        "administrations": {
            form: {"form": form, "date": start + datetime.timedelta(days=i)} for i, form in enumerate(forms)
        },
        "links": links,
        **more,
    }


def link(new, reference, method="tucker", **keys):
    anchor = {} if "design" in keys else {"anchor": "V"}
    return {"new": new, "reference": reference, "method": method, **anchor, **keys}


def groups(forms, n=400, seed=1):
    random = np.random.default_rng(seed)
    return {form: group(random, n, 0.1 * (i % 3), 0.2 * (i % 2)) for i, form in enumerate(forms)}


def one_link(new, reference, **setting):
    """The results of linking form B to form A."""
    return equichain.evaluate(plan_of("AB", [link("B", "A", **setting)]), {"A": reference, "B": new})
