"""A program with everything that is awkward to show: markup in names, item data, half points and every state."""

import datetime

import numpy as np
import pandas as pd
import tomli_w

from equichain.flows.order import current_state, run_steps
from equichain.pipeline.project import open_project
from equichain.publishing.signing import publish

PROGRAM = '<script>alert("program")</script> & {{ Sons }}'
MARKUP = "-<img src=x onerror=alert(1)> $x^$ 'a' 看"
LONG = "Registered nurse, computer-delivered, second revision for the northern jurisdictions, " + "x" * 70
DRIFTER = "<b>$i_$</b>"
SHARED = [DRIFTER, *(f"s{number}" for number in range(11))]
ITEMS = {
    form: SHARED + [f"{letter}{number}" for number in range(18)] for form, letter in (("Base", "a"), (MARKUP, "b"))
}


def awkward_plan():
    forms = {form: {"max": 30, "items": items} for form, items in ITEMS.items()}
    forms |= {"Old": {"max": 30, "conversion": "old.csv"}, "Same": {"max": 30}, "Half": {"max": 30, "step": 0.5}}
    forms |= {LONG: {"max": 30}, "Next": {"max": 30}}
    names = ["base", "<i>marked</i>", "old", "same", "half", "long " + "y" * 90, "next"]
    given = {
        name: {"form": form, "date": datetime.date(2020 + place, 3, 1), "file": f"{place}.csv"}
        for place, (name, form) in enumerate(zip(names, forms, strict=True))
    }
    for name in names[:2]:
        given[name] |= {"subgroups": {"site": ["north", "<u>south</u>"]}}
    given["base"]["exclude"] = [{"column": "status", "equals": "void", "reason": "<s>voided</s>"}]
    random = {"design": "random-groups"}
    return {
        "name": PROGRAM,
        "base": "Base",
        "forms": forms,
        "anchors": {"V": {"max": 12, "internal": True, "items": SHARED}},
        "administrations": given,
        "links": [
            {"new": names[1], "reference": "base", "anchor": "V", "method": "tucker"},
            {"new": "same", "reference": "old", "method": "identity", **random},
            {"new": "half", "reference": "base", "method": "equipercentile", **random},
            {"new": names[5], "reference": "half", "method": "kernel", "presmooth": {"degree": 3}, **random},
            {"new": names[5], "reference": "old", "method": "linear", "shrink": "synthetic", **random},
            {"new": "next", "reference": names[5], "method": "mean", **random},
        ],
        "scale": {
            "points": [[0, 0], [30, 60]],
            "cuts": {
                "<em>pass</em>": [{"score": 30}, {"score": 32, "from": datetime.date(2025, 1, 1)}],
            },
        },
    }


def write_awkward(folder):
    """Returns the plan's path. The marked-up form is published, the long one is held, and Next is waiting."""
    random, n = np.random.default_rng(5), 600
    for place, items in enumerate(ITEMS.values()):
        difficulty = np.r_[np.linspace(-1.3, 1.3, 12), random.normal(0, 0.7, 18)]
        difficulty[0] += 1.5 * place
        right = random.random((n, 30)) < 1 / (1 + np.exp(difficulty - random.normal(0, 1.1, (n, 1))))
        frame = pd.DataFrame(right.astype(int), columns=items)
        frame["id"] = [f"examinee{place}x{number}" for number in range(n)]
        frame["site"] = random.choice(["north", "<u>south</u>"], n)
        frame["status"] = ["void"] * 7 + ["fine"] * (n - 7)
        frame.to_csv(folder / f"{place}.csv", index=False)
    for place, (top, chance) in enumerate([(30, 0.7), (30, 0.52), (60, 0.5), (30, 0.55)], 2):
        totals = random.binomial(top, random.beta(12 * chance, 12 * (1 - chance), n)) * 30 / top
        pd.DataFrame({"total": totals}).to_csv(folder / f"{place}.csv", index=False)
    pd.DataFrame({"raw": range(31), "equated": np.linspace(1, 29.5, 31)}).to_csv(folder / "old.csv", index=False)
    path = folder / "equating.toml"
    path.write_text(tomli_w.dumps(awkward_plan()), encoding="utf-8")
    run_steps(open_project(path))
    publish(current_state(open_project(path)), MARKUP, "<b>psychometrician</b>", "<br>reviewed")
    return path
