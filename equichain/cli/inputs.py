"""Keeping `--out` from writing over what a program is made of."""

from contextlib import suppress
from pathlib import Path

from equichain.errors import EquichainError, PlanError
from equichain.readers.plan import load_plan
from equichain.readers.spec import named_files
from equichain.steps.project import open_store


def protect_inputs(out: Path | None, plan_path: Path, store_url: str | None, *others: Path) -> None:
    """Refuse the plan, any file that it names or awaits, the store's files, and `others`."""
    if out is None:
        return
    inputs = [plan_path, Path(open_store(plan_path, store_url).location), *others]
    with suppress(EquichainError):  # A publication can be printed without a sound plan.
        inputs += [plan_path.parent / name for name in named_files(load_plan(plan_path))]
    for path in inputs:
        with suppress(OSError, ValueError):
            if out.resolve().is_relative_to(path.resolve()) or out.samefile(path):
                raise PlanError(f"--out would write over {path}, which the command reads. Name another file.")
