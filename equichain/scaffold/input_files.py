"""Finding the data among the files and folders that `init` or `add` is given."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from equichain.errors import DataError
from equichain.readers.source_files import file_bytes
from equichain.scaffold.file_names import natural_order
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.headerless_files import likeliest_header
from equichain.scaffold.headers import SPELLINGS
from equichain.scaffold.key_files import item_lists
from equichain.scaffold.profiles import profiles
from equichain.schemas.reading import Reading

_LARGEST_KEY = 1_000_000
_DATA_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".parquet",
    ".prn",
    ".sav",
    ".zsav",
    ".dta",
    ".sas7bdat",
    ".xpt",
)


def profile_files(paths: Sequence[Path], folder: Path, reading: Reading) -> tuple[list[FileProfile], list[str]]:
    """The profiles, with paths relative to `folder`, and why anything was skipped.

    A file that is named must be readable. A folder may also hold notes and empty exports.
    """
    named = given_files(paths, folder)
    found: list[FileProfile] = []
    skipped = [
        f"{_relative(file, folder)}: is not a kind of file that is looked for. If it holds data, name it."
        for path in paths
        if path.is_dir()
        for file in sorted(path.iterdir())
        if file.suffix.lower() not in (*_DATA_SUFFIXES, ".toml") and not file.name.startswith(".")
        if _relative(file, folder) not in named
    ]
    lists = key_profiles(named, folder)
    for name, required in named.items():
        try:
            sheets, reasons = profiles(name, file_bytes(folder, name), reading, lists)
        except DataError as error:
            if required:
                raise
            sheets, reasons = [], [str(error)]
        found += sheets
        skipped += reasons
    return found, skipped


def key_profiles(names: Iterable[str], folder: Path) -> list[FileProfile]:
    """The keys and item lists among these files. Any fault is reported when the file is read in its turn."""
    lists = []
    for name in names:
        with suppress(DataError, OSError):
            if (folder / name).stat().st_size <= _LARGEST_KEY:
                content = file_bytes(folder, name)
                header = likeliest_header(name, content, SPELLINGS["item"], Reading())
                lists += item_lists(name, content, header, Reading())
    return lists


def given_files(paths: Sequence[Path], folder: Path) -> dict[str, bool]:
    """Each file, relative to `folder`, and whether it was named itself rather than by its folder."""
    return {_relative(file, folder): file == path for path in paths for file in _within(path)}


def _within(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(filter(_is_data, path.iterdir()), key=lambda file: natural_order(file.name))


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in _DATA_SUFFIXES and not path.name.startswith((".", "~$"))


def _relative(path: Path, folder: Path) -> str:
    """The path from `folder`, or the whole path where there is none, as to another of Windows' drives."""
    whole = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(whole, folder)).as_posix()
    except ValueError:
        return whole.as_posix()
