"""What `--out` may name: a file whose suffix says what it will hold, and that no command reads."""

import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import click

from equichain.arrivals.plan_loading import load_plan
from equichain.errors import EquichainError, PlanError
from equichain.pipeline.project import open_store
from equichain.readers.source_files import named_files

TABLE_SUFFIXES = ("csv", "tsv", "json", "xlsx")
_FORMAT_SUFFIXES = (
    *TABLE_SUFFIXES,
    *("xls", "xlsm", "xlsb", "ods", "parquet", "feather", "sav", "dta", "sas7bdat", "xpt", "rds", "rdata", "sqlite"),
    *("html", "htm", "xml", "pdf", "doc", "docx", "odt", "rtf", "pptx", "png", "jpg", "svg", "toml", "yaml", "jsonl"),
    *("zip", "gz", "tgz", "tar", "bz2", "xz", "zst", "7z", "rar"),
)
"""Suffixes from which people and programs tell a file's format. Any other, such as .txt or .dat, promises none."""


def table_format(given: str | None, out: Path | None) -> str:
    """The format in which to write a table: that of `--format`, or else of the suffix of `--out`, or else text."""
    if given == "xlsx" and not out and sys.stdout.isatty():
        raise click.UsageError("A workbook cannot be shown in a terminal. Add --out FILE.xlsx.")
    require_suffix(out, TABLE_SUFFIXES if given is None else ["txt" if given == "text" else given])
    return given or (_suffix(out) if _suffix(out) in TABLE_SUFFIXES else "text")


def require_suffix(out: Path | None, suffixes: Collection[str]) -> None:
    """Refuse a name that promises another format than one of these."""
    if (suffix := _suffix(out)) in _FORMAT_SUFFIXES and suffix not in suffixes:
        names = " or ".join(f".{each}" for each in suffixes)
        raise PlanError(f"--out {out}: what would be written is no .{suffix} file. End the name in {names}.")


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


def _suffix(out: Path | None) -> str:
    return out.suffix.lower().removeprefix(".") if out else ""
