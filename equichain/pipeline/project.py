"""A plan, the folder that its files are in, and its store."""

from dataclasses import dataclass
from pathlib import Path

from equichain.readers.plan_file import load_plan
from equichain.schemas.plan import Plan
from equichain.storage.store import Store


@dataclass(frozen=True)
class Project:
    plan: Plan
    folder: Path
    store: Store


def open_project(plan_path: Path | str, store_url: str | None = None) -> Project:
    return Project(load_plan(Path(plan_path)), Path(plan_path).parent, open_store(plan_path, store_url))


def open_store(plan_path: Path | str, store_url: str | None = None) -> Store:
    """The store that is named, or else `store/` beside the plan. The plan itself need not exist."""
    return Store(store_url or str(Path(plan_path).parent / "store"))
