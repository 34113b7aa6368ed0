"""Finding the programs under a folder."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from equichain.errors import PlanError
from equichain.home import home
from equichain.storage.locations import is_remote, plain_location

PLAN = "equating.toml"


@dataclass(frozen=True)
class ProgramFolder:
    """Where one program's plan and store are."""

    label: str
    """Its folder, from the folder that is served."""
    plan: Path
    store: str


def find_programs(root: Path, store_url: str | None = None) -> list[ProgramFolder]:
    """Every `equating.toml` under a folder, or the one plan that is named.

    Under `store_url`, the stores are laid out as the programs' folders are.
    """
    root = root.parent.resolve() / root.name if root.is_file() else root.resolve()
    base = root.parent if root.is_file() else root
    if store_url and not is_remote(store_url := plain_location(store_url)):
        store_url = str(Path(store_url).resolve())
    programs = []
    for plan in [root] if root.is_file() else _plans(root):
        parts = plan.parent.relative_to(base).parts
        store = "/".join([store_url.rstrip("/"), *parts]) if store_url else str(plan.parent / "store")
        programs.append(ProgramFolder("/".join(parts) or base.name, plan, store))
    return programs


def require_programs(root: Path, store_url: str | None = None) -> list[ProgramFolder]:
    if not (programs := find_programs(root, store_url)):
        raise PlanError(f"{root}: there is no {PLAN} in it or below it. Name the folder that holds the programs.")
    return programs


def _plans(root: Path) -> Iterator[Path]:
    for folder, below, files in os.walk(root):
        is_program = PLAN in files
        below[:] = sorted(name for name in below if not name.startswith(".") and not (is_program and name == "store"))
        if is_program:
            yield Path(folder, PLAN)


@contextmanager
def one_at_a_time(store: str) -> Iterator[None]:
    """Wait until no other run of this user, on this machine, is working on the store."""
    location, locks = store if is_remote(store) else str(Path(store).resolve()), home() / "locks"
    locks.mkdir(mode=0o700, exist_ok=True)
    with FileLock(locks / hashlib.sha256(os.fsencode(location)).hexdigest()[:32]):
        yield
