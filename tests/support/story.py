"""A small program with a past: it uses every kind of stored result, and has been rescored, superseded and kept."""

import datetime
import shutil
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from equichain.flows.order import current_state, run_steps
from equichain.pipeline.project import open_project
from equichain.publishing.keeping import keep
from equichain.publishing.signing import publish
from equichain.simulation.windows import ARRIVALS, Windows
from equichain.storage.store import Store
from tests.support.chains import group, link
from tests.support.damage import command

ITEMS = {anchor: [f"{anchor.lower()}{number}" for number in range(10)] for anchor in "VW"}
CONVERSIONS = [("A", 1), ("B", 1), ("C", 1), ("C", 2), ("D", 1), ("E", 1), ("F", None), ("G", None)]


@dataclass(frozen=True)
class Folder:
    """A program's folder, and what its users do there."""

    path: Path

    @property
    def project(self):
        return open_project(self.path / "equating.toml")

    @property
    def store(self):
        return Store(str(self.path / "store"))

    def write(self, plan=None, **data):
        self.path.mkdir(exist_ok=True)
        if plan:
            (self.path / "equating.toml").write_text(tomli_w.dumps(plan), encoding="utf-8")
        for name, frame in data.items():
            frame.to_csv(self.path / f"{name}.csv", index=False)
        return self

    def read(self, name):
        return pd.read_csv(self.path / f"{name}.csv")

    def add_form(self, form, reference):
        """Give a new form after all the others, with a Tucker link."""
        plan = tomllib.loads((self.path / "equating.toml").read_text(encoding="utf-8"))
        plan["forms"][form] = {"max": 40}
        plan["administrations"][form] = {"form": form, "date": datetime.date(2040, 1, 1), "file": f"{form}.csv"}
        plan["links"].append(link(form, reference))
        return self.write(plan, **{form: group(np.random.default_rng(7), 250)})

    def run(self):
        return run_steps(self.project)

    def publish(self, form, supersede=False):
        return publish(
            current_state(self.project), form, "psychometrician", "Reviewed", supersede=supersede, override=True
        )

    def keep(self, form=None):
        return keep(current_state(self.project), form, "psychometrician", "Scores are already reported")

    def copy(self, path):
        return Folder(shutil.copytree(self.path, path, copy_function=shutil.copyfile))


def plan_with_files(forms, links, **more):
    """Forms of 40 items, each given once by an administration of the same name. The first is the base."""
    return {
        "base": forms[0],
        "forms": {form: {"max": 40} for form in forms},
        "anchors": {anchor: {"max": 10, "internal": True} for anchor in "VW"},
        "administrations": {
            form: {"form": form, "date": datetime.date(2020 + year, 1, 1), "file": f"{form}.csv"}
            for year, form in enumerate(forms)
        },
        "links": links,
        "scale": {"points": [[0, 100], [40, 300]], "min": 100, "max": 300, "cuts": {"pass": 200}},
        **more,
    }


def story_plan():
    links = [
        link("B", "A"),
        link("C", "B", "chained-equipercentile", anchor="W", presmooth={"degree": 4}),
        link("D", "C", "kernel", presmooth={"degree": 4}),
        link("D", "B", "levine", anchor="W"),
        link("E", "D", "chained-linear", shrink="hierarchical"),
        link("G", "F", "chained-linear", shrink="pointwise"),
    ]
    plan = plan_with_files("ABCDEFG", links, name="Story", collateral=[{"file": "history.csv"}])
    for form in "AB":
        plan["forms"][form]["items"] = _item_names(form)
        plan["administrations"][form]["subgroups"] = {"site": ["north", "south"]}
    plan["forms"]["F"]["conversion"] = "given.csv"
    for anchor, items in ITEMS.items():
        plan["anchors"][anchor]["items"] = items
    return plan


def tell_story(path):
    random = np.random.default_rng(6)
    sizes = {"C": 300, "D": 300, "E": 40, "F": 120, "G": 30}
    data = {form: _items(random, form, 0.2 * at) for at, form in enumerate("AB")}
    data |= {form: group(random, n, 0.05, 0.1) for form, n in sizes.items()}
    given = pd.DataFrame({"raw": range(41), "equated": 0.97 * np.arange(41) + 0.4})
    folder = Folder(path).write(story_plan(), **data, given=given, history=_collateral(random))
    folder.run()
    folder.publish("C")
    folder.write(
        C=data["C"].assign(
            total=np.minimum(data["C"].total + (np.arange(300) % 3 == 0), 20 + data["C"].V + data["C"].W)
        )
    )
    folder.run()
    folder.publish("D", supersede=True)
    folder.write(D=pd.concat([data["D"], group(random, 12)]))
    folder.run()
    folder.keep()
    folder.run()
    folder.publish("E")
    return folder


def tell_bank_story(path):
    """Answers that arrive by themselves: a pre-equated form, and a rekeyed form with an IRT link. Both are scored."""
    windows = Windows(path, seed=3, items=20, common=8, pretest=2)
    for form, earlier in (("A", None), ("E", None), ("F", "E")):
        windows.add_form(form, earlier)
    bank = pd.concat([windows.keys[form] for form in "AE"]).query("status == 'scored'")
    bank[["item", "a", "b", "c"]].round(3).to_csv(path / "bank.csv", index=False)
    files = [windows.give(form, date, n=150) for form, date in (("E", "2026-01-10"), ("F", "2026-02-14"))]
    item, key = windows.keys["F"].loc[12, ["item", "key"]]
    plan = {
        "base": "A",
        "bank": {"file": "bank.csv", "D": 1.7},
        "forms": {"E": {"items": "keys/E.csv", "pre_equated": True}, "F": {"rekey": {item: sorted({key, "A", "B"})}}},
        "arrivals": ARRIVALS | {"method": "irt-true-score", "model": "rasch"},
        "data": {"exclude": [{"reason": "repeaters", "column": "attempt", "above": 1}]},
        "scale": {"points": [[0, 100], [20, 300]], "cuts": {"pass": 220}},
    }
    folder = Folder(path).write(plan)
    folder.run()
    folder.publish("F")
    for file in files:
        scored = command("score", file, "--plan", path / "equating.toml", "--out", path / f"scores {file.name}")
        assert scored.exit_code == 0, scored.output
    return folder


def tell_survey_story(path):
    """Weighted, clustered samples, and links by the less common methods."""
    random = np.random.default_rng(8)
    links = [
        link("B", "A", anchor=["V", "W"]),
        link("C", "B", "modified-frequency-estimation", anchor_reliability=[0.7, 0.7], postsmooth=0.2),
        link("D", "C", "chained-kernel", kernel="logistic", presmooth="beta4"),
    ]
    plan = plan_with_files("ABCD", links, data={"columns": {"weight": "weight", "cluster": "school"}})
    design = {"weight": random.integers(1, 4, 300), "school": np.arange(300) // 10}
    folder = Folder(path).write(plan, **{form: group(random, 300).assign(**design) for form in "ABCD"})
    folder.run()
    folder.publish("D")
    return folder


def shared_story(tmp_path_factory):
    """One telling for all the tests of a process. Copy it before changing it."""
    return _told(tmp_path_factory.getbasetemp() / "story")


_told = cache(tell_story)


def _item_names(form):
    return [*ITEMS["V"], *ITEMS["W"], *(f"{form}{number}" for number in range(20))]


def _items(random, form, difficulty, n=300):
    chances = 1 / (
        1 + np.exp(np.linspace(-1, 1, 40) + difficulty * (np.arange(40) >= 20) - random.normal(0, 1.2, (n, 1)))
    )
    frame = pd.DataFrame(random.binomial(1, chances), columns=_item_names(form))
    return frame.assign(site=random.choice(["north", "south"], n))


def _collateral(random):
    rows = [
        (f"earlier {number}", "2015-01-01", 40, 40, raw, raw + shift, 0.4)
        for number, shift in enumerate(random.normal(0, 1, 5))
        for raw in range(0, 41, 5)
    ]
    return pd.DataFrame(rows, columns=["equating", "date", "new_max", "reference_max", "raw", "equated", "se"])
