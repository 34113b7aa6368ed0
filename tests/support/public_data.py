"""Programs on public data (Kolen and Brennan; ACT; OECD), with results from outside Equichain.

In tests/cases, the one-link results are R equate 2.0.9's. The PISA results are a separate implementation's,
whose scores for B1 agree with R equate to 1e-10.
"""

import shutil
import tomllib
from pathlib import Path

import pandas as pd

from examples.pisa.prepare import dataset, scores

CASES = Path(__file__).parents[1] / "cases"


def case_plan(case):
    return tomllib.loads((CASES / case / "equating.toml").read_text())


def case_data(case):
    """Each administration's DataFrame."""
    if case.startswith("pisa"):
        subject = "r" if case == "pisa-chain" else "m"
        names = case_plan(case)["administrations"]
        return {name: scores(int(name.removeprefix("booklet")), subject) for name in names}
    if case == "act-random-groups":
        act = dataset("ACTmath")
        return {
            name: pd.DataFrame({"total": act.scale, "count": act[column]})
            for name, column in (("new", "xcount"), ("old", "ycount"))
        }
    groups = {"new": dataset("KBneatx").copy(), "old": dataset("KBneaty").copy()}
    if case == "kb-external-anchor":
        return {name: group.assign(total=group.total - group.anchor) for name, group in groups.items()}
    return groups


def write_case(case, folder):
    """Lay the case out as a user's program, and return its plan's path."""
    folder.mkdir(parents=True, exist_ok=True)
    administrations = case_plan(case)["administrations"]
    for name, frame in case_data(case).items():
        frame.to_csv(folder / administrations[name]["file"], index=False)
    return Path(shutil.copy(CASES / case / "equating.toml", folder))


def expected(case, name="expected"):
    return pd.read_csv(CASES / case / f"{name}.csv")
