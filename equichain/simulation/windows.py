"""A simulated program that drops a file of answers for each window, and a key for each new form."""

import datetime
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from equichain.simulation.populations import SimulatedItems

OPTIONS = np.array(list("ABCD"))
ARRIVALS = {"files": "exports/{form}_{date}.csv", "items": "keys/{form}.csv"}
"""The plan's `[arrivals]` for these files."""


class Windows:
    """Draws forms from an item bank, and examinees' answers to them. Each form takes its common items from another."""

    def __init__(self, folder: Path, seed: int = 0, items: int = 60, common: int = 24, pretest: int = 0) -> None:
        self.folder, self.items, self.common, self.pretest = folder, items, common, pretest
        self.random = np.random.default_rng(seed)
        self.keys: dict[str, pd.DataFrame] = {}
        """Each form's items, with their `key`, `status` and the parameters `a`, `b` and `c`."""
        self._items_drawn = self._examinees_drawn = 0
        for part in ("exports", "keys"):
            (folder / part).mkdir(parents=True, exist_ok=True)

    def add_form(self, form: str, sharing_with: str | None = None, difficulty: float = -0.5) -> Path:
        """Write a new form's key. Its common items are among the last that were new on the other form."""
        earlier = self.keys[sharing_with].query("status == 'scored'").tail(self.common) if sharing_with else None
        count = self.items - (0 if earlier is None else len(earlier)) + self.pretest
        drawn, numbers = (
            SimulatedItems.draw(count, self.random, difficulty, matched=1),
            self._items_drawn + np.arange(count),
        )
        self._items_drawn += count
        columns = {"item": [f"IT{1000 + number}" for number in numbers], "key": self.random.choice(OPTIONS, count)}
        status = np.where(np.arange(count) < count - self.pretest, "scored", "pretest")
        new = pd.DataFrame(columns | {"status": status, "a": 1.3 * drawn.a, "b": drawn.b, "c": drawn.c})
        self.keys[form] = pd.concat([earlier, new], ignore_index=True)
        self.keys[form][["item", "key", "status"]].to_csv(path := self.folder / "keys" / f"{form}.csv", index=False)
        return path

    def answers(self, form: str, n: int, ability: float = 0.0, leaked: Collection[str] = ()) -> pd.DataFrame:
        """Answers with an `id` and an `attempt`. A fifth are repeaters, and weaker. Most know the `leaked` items."""
        key, random = self.keys[form], self.random
        attempt = 1 + (random.random(n) < 0.2)
        theta = (ability + random.standard_normal(n) - 0.5 * (attempt - 1))[:, None]
        a, b, c = (key[name].to_numpy() for name in "abc")
        right = random.random((n, len(key))) < c + (1 - c) / (1 + np.exp(-1.7 * a * (theta - b)))
        right |= key["item"].isin(leaked).to_numpy() & (random.random((n, 1)) < 0.8)
        place = OPTIONS.searchsorted(key["key"].to_numpy(str)) + ~right * random.integers(1, len(OPTIONS), right.shape)
        ids = [f"C{number:07}" for number in range(self._examinees_drawn, self._examinees_drawn + n)]
        self._examinees_drawn += n
        chosen = pd.DataFrame(OPTIONS[place % len(OPTIONS)], columns=key["item"].tolist())
        return pd.concat([pd.DataFrame({"id": ids, "attempt": attempt}), chosen], axis=1)

    def give(
        self, form: str, date: datetime.date | str, n: int = 300, ability: float = 0.0, leaked: Collection[str] = ()
    ) -> Path:
        """Write a window's file."""
        path = self.folder / "exports" / f"{form}_{date}.csv"
        self.answers(form, n, ability, leaked).to_csv(path, index=False)
        return path
