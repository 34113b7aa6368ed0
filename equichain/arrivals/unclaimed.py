"""Files that lie among a program's data, and that nothing in its plan claims."""

import os
from pathlib import Path, PurePosixPath

from equichain.arrivals.file_patterns import is_hidden
from equichain.readers.source_files import named_files
from equichain.schemas.plan import Plan

UNLISTED = "no administration has this file. Add it with `equichain add`, or move it away."


def unclaimed_files(plan: Plan, folder: Path) -> dict[str, str]:
    """Each such file, and why it is not an administration.

    They are those that `[arrivals]` could not place, and those with the folder and the suffix of a listed file.
    """
    listed = (each.file for name, each in plan.administrations.items() if name not in plan.arrived.administrations)
    found = dict[str, str]()
    for parent, suffix in {(path.parent, path.suffix.lower()) for path in map(PurePosixPath, filter(None, listed))}:
        beside = (path for path in (folder / str(parent)).glob("*") if path.suffix.lower() == suffix and path.is_file())
        found |= {str(parent / path.name): UNLISTED for path in beside if not is_hidden((path.name,))}
    if not (found := {**found, **plan.arrived.unplaced}):
        return {}
    claimed, marker = set(map(os.path.normpath, named_files(plan))), plan.operations.ready_suffix
    return {
        file: found[file]
        for file in sorted(found)
        if os.path.normpath(file) not in claimed and not (marker and file.endswith(marker))
    }
