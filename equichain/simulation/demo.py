"""The simulated licensure program that `equichain demo` runs."""

import tomllib
from importlib.resources import files
from pathlib import Path

from equichain.errors import PlanError
from equichain.readers.plan_file import parse_plan
from equichain.simulation.programs import examinees, populations
from equichain.system_files import is_system_file

SEED = 6
SIZES = (2140, 460, 1875, 2210, 1930, 42, 2305, 1990, 58, 2420, 2085, 27)


def write_demo(folder: Path) -> Path:
    """Write the demo's plan and data, and return the plan's path.

    A folder that already holds the demo is used as it is, edits included. Any other must be empty.
    """
    text = files(__package__).joinpath("demo.toml").read_text(encoding="utf-8")
    path = folder / "equating.toml"
    try:
        if path.is_file() and path.read_bytes().startswith(text.partition("\n")[0].encode()):
            return path
        if folder.exists() and not all(is_system_file(each.name) for each in folder.iterdir()):
            raise PlanError(f"{folder} already holds other files. Name a new or empty folder for the demo.")
        _write_data(folder, text)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise PlanError(f"Cannot write the demo in {folder}: {error.strerror}. Name another folder.") from None
    return path


def _write_data(folder: Path, text: str) -> None:
    plan = parse_plan(tomllib.loads(text))
    groups = populations(plan, SEED, drift=0.0, matched=0.2, group_sd=0.05)
    data = examinees(plan, groups, dict(zip(plan.administrations, SIZES, strict=True)), SEED)
    (folder / "data").mkdir(parents=True)
    for name, frame in data.items():
        frame.insert(0, "id", [f"{name}-{number:04}" for number in range(1, len(frame) + 1)])
        frame.to_csv(folder / str(plan.administrations[name].file), index=False)
