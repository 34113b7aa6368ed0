"""The demo programs in which files of answers arrive by themselves: one with links, and one with an item bank."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from equichain.errors import PlanError
from equichain.simulation.windows import Windows

SEED = 1
GIVEN = ("A_2025-09-13.csv", "A_2025-10-11.csv", "B_2025-11-08.csv", "B_2025-12-13.csv")
SOUND = "C_2026-01-10.csv"
"""Waits in the inbox, and is a new form's first administration."""
LEAK = "C_2026-02-14.csv"
"""Waits in the inbox. Most of its candidates knew the answers to a third of the items."""
ON_THE_DAY = "E_2026-06-06.csv"
"""Waits in the bank program's inbox. Three of its items have become easier since they were banked."""


def write_monthly_demo(folder: Path) -> Path:
    return _write(folder, "monthly_demo.toml", _monthly_data)


def write_bank_demo(folder: Path) -> Path:
    return _write(folder, "bank_demo.toml", _bank_data)


def _write(folder: Path, plan: str, write_data: Callable[[Path], None]) -> Path:
    """Write a plan, keys, exports and inbox, and return the plan's path. A folder that exists is left as it is."""
    path = folder / "equating.toml"
    try:
        if not folder.exists():
            (folder / "inbox").mkdir(parents=True)
            write_data(folder)
            path.write_bytes(files(__package__).joinpath(plan).read_bytes())
    except OSError as error:
        raise PlanError(f"Cannot write the demo in {folder}: {error.strerror}. Name another folder.") from None
    return path


def _bank_data(folder: Path) -> None:
    windows = Windows(folder, SEED, items=60)
    windows.add_form("A")
    windows.pretest = 5
    windows.add_form("E", difficulty=-0.3)
    bank = pd.concat(windows.keys.values()).query("status == 'scored'")
    bank[["item", "a", "b", "c"]].round(3).to_csv(folder / "bank.csv", index=False)
    windows.keys["E"].loc[:2, "b"] -= 0.5
    windows.answers("E", 1200).drop(columns="attempt").to_csv(folder / "inbox" / ON_THE_DAY, index=False)


def _monthly_data(folder: Path) -> None:
    windows, random = Windows(folder, SEED, items=60, common=24, pretest=5), np.random.default_rng(SEED + 1)
    for form, earlier in (("A", None), ("B", "A"), ("C", "B")):
        windows.add_form(form, earlier)
    for name in (*GIVEN, SOUND, LEAK):
        leaked = windows.keys["C"]["item"][:20].tolist() if name == LEAK else []
        answers = windows.answers(name[0], int(random.integers(550, 700)), leaked=leaked)
        answers.insert(2, "gender", random.choice(["F", "M"], len(answers)))
        answers.to_csv(folder / ("exports" if name in GIVEN else "inbox") / name, index=False)
