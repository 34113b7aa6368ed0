"""Printing. Results go to stdout and notes to stderr, as plain text in which nothing is markup."""

import json
import math
import shutil
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from equichain.cli.spreadsheets import xlsx_bytes
from equichain.errors import PlanError
from equichain.storage.csv_text import Columns, csv_text
from equichain.storage.user_files import write_whole

DELIMITERS = {"csv": ",", "tsv": "\t"}


def print_table(columns: Columns, output_format: str = "text") -> None:
    """Columns as aligned text, as CSV, or as a JSON list of rows. The last two are at full precision."""
    write_result(table_bytes(columns, output_format))


def table_bytes(columns: Columns, output_format: str, sheet: str = "Sheet") -> bytes:
    if output_format == "xlsx":
        return xlsx_bytes(columns, sheet)
    if output_format in DELIMITERS:
        return csv_text(columns, DELIMITERS[output_format]).encode()
    if output_format == "json":
        return _json([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
    return f"{text_table(columns)}\n".encode()


def write_result(
    content: bytes | Iterable[bytes], out: Path | None = None, then: Callable[[], None] = lambda: None
) -> None:
    """Write to stdout, or to a file that appears whole or not at all. `then` is called once all is written."""
    chunks = [content] if isinstance(content, bytes) else content
    try:
        if out is None:
            for chunk in chunks:
                click.echo(chunk, nl=False)
            then()
        else:
            write_whole(out, chunks, then)
    except BrokenPipeError:
        raise  # Click ends quietly when a reader such as `head` has had enough.
    except OSError as error:
        place = f"--out {out}" if out else "The output"
        close = " If another program has it open, close it there." * isinstance(error, PermissionError)
        raise PlanError(f"{place}: {error.strerror}. Name a file that can be written.{close}") from None


def as_columns(rows: Iterable[Mapping[str, Any]], names: Sequence[str]) -> dict[str, list[Any]]:
    rows = list(rows)
    return {name: [row.get(name) for row in rows] for name in names}


def frame_columns(frame: Any) -> Columns:
    """The columns of a pandas data frame."""
    return {str(name): column.to_numpy() for name, column in frame.items()}


def print_json(value: Any) -> None:
    """NaN becomes null."""
    write_result(_json(value))


def _json(value: Any) -> bytes:
    return json.dumps(_plain(value), indent=2, ensure_ascii=False, allow_nan=False, default=str).encode() + b"\n"


def text_table(columns: Columns, indent: str = "") -> str:
    """Numbers are set to the right, whole if a column's all are and otherwise to three decimals."""
    aligned = [_aligned(name, [_plain(cell) for cell in cells]) for name, cells in columns.items()]
    return "\n".join((indent + "  ".join(row)).rstrip() for row in zip(*aligned, strict=True))


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    """Text wrapped to the terminal, with digests and paths left whole."""
    width = min(shutil.get_terminal_size((120, 24)).columns, 120)
    later = indent if hanging is None else hanging
    return textwrap.fill(
        text, width, initial_indent=indent, subsequent_indent=later, break_long_words=False, break_on_hyphens=False
    )


def note(text: str) -> None:
    click.echo(paragraph(text), err=True)


def printable(text: str) -> str:
    """A file's text, such as an id, without the characters that a terminal would obey."""
    return text if text.isprintable() else repr(text)[1:-1]


def _aligned(name: str, cells: list[Any]) -> list[str]:
    numbers = [cell for cell in cells if isinstance(cell, int | float) and not isinstance(cell, bool)]
    decimals = next((places for places in (0, 1, 2) if all(round(cell, places) == cell for cell in numbers)), 3)
    texts = [name, *(_text(cell, decimals) for cell in cells)]
    width = max(map(len, texts))
    right = numbers or any(text.endswith("%") for text in texts)
    return [text.rjust(width) if right else text.ljust(width) for text in texts]


def _text(cell: Any, decimals: int) -> str:
    return printable("" if cell is None else f"{cell:z.{decimals}f}" if isinstance(cell, float) else str(cell))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
