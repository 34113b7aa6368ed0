"""Which of the files given to `add` are new to a plan, and what they hold."""

import filecmp
import os
from collections.abc import Sequence
from pathlib import Path

from equichain.errors import DataError
from equichain.readers.source_files import file_bytes, named_files
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.input_files import given_files, key_profiles
from equichain.scaffold.profiles import profiles
from equichain.schemas.plan import Plan
from equichain.schemas.reading import Reading


def new_profiles(paths: Sequence[Path], plan: Plan, folder: Path) -> tuple[list[FileProfile], list[str]]:
    """The profiles, and why each other file is left out. In a folder, what the plan has already is passed over."""
    listed: dict[str, dict[str | None, str]] = {}
    for name, each in plan.administrations.items():
        if each.file:
            listed.setdefault(os.path.realpath(folder / each.file), {})[each.sheet] = name
    others = {os.path.realpath(folder / file) for file in named_files(plan)} - listed.keys()
    originals = [each.file for each in plan.administrations.values() if each.file and (folder / each.file).is_file()]
    found, refused = list[FileProfile](), list[str]()
    given = given_files(paths, folder)
    lists = key_profiles(given, folder)
    for file, named in given.items():
        path = os.path.realpath(folder / file)
        sheets = listed.get(path, {})
        try:
            if path in others and not named:
                continue
            fresh, skipped = list[FileProfile](), list[str]()
            if None not in sheets:
                fresh, skipped = profiles(file, file_bytes(folder, file), _reading(plan), lists)
            fresh = [one for one in fresh if not sheets or (one.sheet and one.sheet not in sheets)]
            if sheets and not fresh and named:
                raise DataError(f"{file}: is in the plan already, as administration {next(iter(sheets.values()))}.")
            if not sheets and not fresh:
                raise DataError(" ".join(skipped))
            if not sheets and fresh[0].layout != "item list":
                _refuse_copy(file, originals, folder)
                originals.append(file)
            found += fresh
        except DataError as error:
            refused.append(str(error))
    return found, refused


def _reading(plan: Plan) -> Reading:
    """`[data]`, with the headers that the latest administration maps by itself."""
    latest = plan.administrations[plan.timeline[-1]].columns if plan.timeline else {}
    return plan.data.model_copy(update={"columns": latest | plan.data.columns})


def _refuse_copy(file: str, originals: Sequence[str], folder: Path) -> None:
    for original in originals:
        if filecmp.cmp(folder / file, folder / original, shallow=False):
            raise DataError(f"{file}: is a copy of {original}. Remove it, or replace it with the right export.")
