"""A simulated program whose files arrive by themselves."""

import pandas as pd

from equichain.simulation.windows import ARRIVALS, Windows
from tests.support.projects import Office

SCALE = {"points": [[0, 100], [40, 500]], "min": 100, "max": 500, "cuts": {"pass": 340}}


class Desk(Office):
    """Form A has been given in January and February, and B's key has come. Forms have 40 items, 16 of them common."""

    def __init__(self, folder, seed=0, **arrivals):
        plan = {"name": "Arrivals", "base": "A", "arrivals": ARRIVALS | arrivals, "scale": dict(SCALE)}
        super().__init__(folder, plan)
        self.windows = Windows(folder, seed, items=40, common=16, pretest=2)
        self.give = self.windows.give
        self.windows.add_form("A")
        self.windows.add_form("B", "A")
        self.give("A", "2025-01-10")
        self.give("A", "2025-02-10")

    def file(self, name):
        return self.folder / "exports" / f"{name}.csv"

    def key(self, form):
        return self.folder / "keys" / f"{form}.csv"

    def items(self, form):
        return self.windows.keys[form].query("status == 'scored'")["item"].tolist()

    def right(self, *names):
        """Which scored items each examinee got right, worked out here from the answers."""
        key = self.windows.keys[names[0].split("_")[0]].query("status == 'scored'")
        return pd.concat(map(self.read, names))[key["item"].tolist()] == key["key"].tolist()

    def sign(self, form, **options):
        self.run()
        return self.publish(form, "Reviewed", **options)

    def score(self, name, *options):
        form = name.split("_")[0]
        return self.command("score", self.file(name), "--form", form, "--format", "csv", *options)


def pools(state, form):
    (link,) = state.plan.links_of[form]
    return list(link.new), list(link.reference)
