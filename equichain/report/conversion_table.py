"""A conversion table as the page shows it, and as its download."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_lowercase

from equichain.equating.scales import Array
from equichain.report.form_views import FormView
from equichain.report.words import MISSING, fixed, score
from equichain.storage.csv_text import csv_text

BLOCKS = 3
SHORTEST_BLOCK = 8
LONGEST_BLOCK = 50


@dataclass(frozen=True)
class TableRow:
    cells: str
    """Its cells as HTML. They hold only numbers, and escaping each would double the time for a page."""
    notes: str
    cut: bool


@dataclass(frozen=True)
class Table:
    """`blocks` stand side by side. `notes` has what each letter in a row stands for."""

    headings: list[str]
    blocks: list[list[TableRow]]
    notes: dict[str, str]


def shown_table(view: FormView) -> Table:
    columns = {name: column.tolist() for name, column in view.columns.items()}
    ends = zip(*(map(fixed, columns[end]) for end in ("lower", "upper")), strict=True)
    shown = {
        "Raw": list(map(score, columns["raw"])),
        **({"Reported": list(map(score, columns["reported"]))} if "reported" in columns else {}),
        "Equated": list(map(fixed, columns["equated"])),
        "SE": list(map(fixed, columns["se"])),
        "95% interval": [low if low == MISSING else f"{low} to {high}" for low, high in ends],
    }
    flags: list[list[str]] = [flag.split("; ") if flag else [] for flag in columns["flag"]]
    letters = dict(zip(dict.fromkeys(flag for own in flags for flag in own), ascii_lowercase, strict=False))
    cuts = {focal.row for focal in view.focal_scores if focal.cut}
    rows = [
        TableRow("<td>".join(cells), "".join(letters[flag] for flag in flags[row]), row in cuts)
        for row, cells in enumerate(zip(*shown.values(), strict=True))
    ]
    count = BLOCKS * -(-len(rows) // (BLOCKS * LONGEST_BLOCK))
    length = max(-(-len(rows) // count), SHORTEST_BLOCK)
    blocks = [rows[start : start + length] for start in range(0, len(rows), length)]
    return Table(list(shown), blocks, {letter: flag for flag, letter in letters.items()})


def csv_address(table: Mapping[str, Array]) -> str:
    """The table as CSV at full precision, in a data URL."""
    return "data:text/csv;base64," + base64.b64encode(csv_text(table).encode()).decode()
