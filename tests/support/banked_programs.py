"""A simulated program with a bank: base form A, and form E, which is pre-equated and given as `june`."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd

import equichain
from equichain.simulation.item_programs import random_items, response_frame
from tests.support.projects import Office


def moved(items, shifts):
    """The items, with some of them harder by so much."""
    by_item = np.array([shifts.get(name, 0) for name in items.names])
    return replace(items, intercepts=items.intercepts - (items.slopes * by_item)[items.item_of_step])


def bank_frame(items, D=1.0):
    steps = pd.DataFrame([dict(enumerate(b)) for b in np.split(items.difficulties, items.maxima.cumsum()[:-1])])
    steps.columns = [f"b{k + 1}" for k in steps] if items.maxima.max() > 1 else ["b"]
    slopes = {} if (items.slopes == 1).all() else {"a": items.slopes / D}
    guessing = {"c": items.guessing} if items.guessing.any() else {}
    return pd.DataFrame({"item": items.names, **slopes, **steps, **guessing})


class Banked(Office):
    def __init__(self, folder, model="2pl", length=30, pretest=0, most_steps=1, seed=0):
        self.random = np.random.default_rng(seed)
        self.items = pool = random_items(2 * length + pretest, model, self.random, most_steps)
        self.base, self.scored = pool.only(pool.names[:length]), pool.only(pool.names[length : 2 * length])
        self.pretest, self.taken = pool.names[2 * length :], pool.only(pool.names[length:])
        forms = {"A": self._form(self.base, self.base), "E": self._form(self.taken, self.scored)}
        forms["E"] |= {"pre_equated": True, "unscored": list(self.pretest)}
        scale = {"points": [[0, 0], [forms["A"]["max"], 1000]], "cuts": {"pass": 600}}
        bank = {"file": "bank.csv"} | ({} if model == "rasch" else {"D": 1.7})
        plan = {"name": "Banked", "base": "A", "bank": bank, "forms": forms, "scale": scale, "administrations": {}}
        super().__init__(folder, plan)
        (folder / "data").mkdir(parents=True, exist_ok=True)
        bank_frame(pool.only(pool.names[: 2 * length]), 1.7).to_csv(folder / "bank.csv", index=False)

    @staticmethod
    def _form(items, scored):
        tops = {name: top for name, top in zip(items.names, items.maxima.tolist(), strict=True) if top > 1}
        return {"max": int(scored.maxima.sum()), "items": list(items.names)} | ({"item_max": tops} if tops else {})

    def sit(self, n, shifts=None, mean=0.3, name="june"):
        date = datetime.date(2020, 6, 1) + datetime.timedelta(len(self.plan["administrations"]))
        self.plan["administrations"].setdefault(name, {"form": "E", "date": date, "file": f"data/{name}.csv"})
        self.write(name, frame := response_frame(moved(self.taken, shifts or {}), n, mean, self.random))
        return frame

    def results(self):
        self.project()
        return equichain.evaluate(self.path)
