"""The demo's second program, in which files of answers arrive by themselves."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from equichain.errors import PlanError
from equichain.simulation.windows import Windows

SEED = 1
GIVEN = ("A_2025-09-13.csv", "A_2025-10-11.csv", "B_2025-11-08.csv", "B_2025-12-13.csv")
SOUND = "C_2026-01-10.csv"
"""Waits in the inbox, and is a new form's first administration."""
LEAK = "C_2026-02-14.csv"
"""Waits in the inbox. Most of its candidates knew the answers to a third of the items."""


def write_monthly_demo(folder: Path) -> Path:
    """Write its plan, keys, exports and inbox, and return the plan's path. A folder that exists is left as it is."""
    path = folder / "equating.toml"
    try:
        if not folder.exists():
            _write_data(folder)
            path.write_bytes(files(__package__).joinpath("monthly_demo.toml").read_bytes())
    except OSError as error:
        raise PlanError(f"Cannot write the demo in {folder}: {error.strerror}. Name another folder.") from None
    return path


def _write_data(folder: Path) -> None:
    windows, random = Windows(folder, SEED, items=60, common=24, pretest=5), np.random.default_rng(SEED + 1)
    for form, earlier in (("A", None), ("B", "A"), ("C", "B")):
        windows.add_form(form, earlier)
    (folder / "inbox").mkdir()
    for name in (*GIVEN, SOUND, LEAK):
        leaked = windows.keys["C"]["item"][:20].tolist() if name == LEAK else []
        answers = windows.answers(name[0], int(random.integers(550, 700)), leaked=leaked)
        answers.insert(2, "gender", random.choice(["F", "M"], len(answers)))
        answers.to_csv(folder / ("exports" if name in GIVEN else "inbox") / name, index=False)
