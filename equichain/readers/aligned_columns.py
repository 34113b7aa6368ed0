"""Columns that are lined up with spaces, as a program prints a table."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from equichain.equating.scales import Array
from equichain.readers.sheet import names_a_person
from equichain.readers.text_lines import MAX_CHARACTERS, SPACE, Lines, Span
from equichain.schemas.reading import fold

_RULE = re.compile(r" *(--|==)[-=+ ]*")
_CELL = re.compile(rb'(?m)^ +|((?:"[^"\r\n]*"|[^ \r\n])++)(?: +(?=[\r\n]|\Z)|( ) *)?')


def single_spaced(content: bytes) -> bytes:
    """The text with one space between cells and none around them. Quoted spaces are kept."""
    return _CELL.sub(rb"\1\2", content)


def is_padded(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows that were split at every space have spaces to spare, and not empty cells."""
    rows = [row for row in rows if any(row)]
    if not any("" in row for row in rows):
        return False
    header, *body = rows
    widths = {len(row) for row in body}
    if widths == {len(header)} and all(map(all, body)):  # Some columns have no header.
        return False
    # R writes a row's name before its cells.
    regular = widths <= {len(header)} or (widths == {len(header) + 1} and all(row[0] for row in body) and header[0])
    return not regular or "" in header[1:-1] or not (header[0] or all(row[0] for row in body))


def body_below(lines: Lines, header_lines: int) -> Lines:
    """The lines below a header that hold anything, without a rule of dashes at either end."""
    body = lines[header_lines:]
    body = body[body.filled > 0]
    first, last = (any(map(_RULE.fullmatch, end.plain())) for end in (body[:1], body[-1:]))
    return body[int(first) : len(body) - last]


def printed_columns(title: str, body: Lines, headers: Collection[str]) -> list[tuple[str, Span]] | None:
    """Each header of the line `title` with the characters under it, if spaces part the columns from top to bottom.

    Cells may then be empty, or have spaces in them. `headers` are those sought, which may be of several words.
    """
    width = max(len(title), int(body.filled.max(initial=0)))
    if not len(body) or len(body) * width > MAX_CHARACTERS or '"' in title:
        return None
    used = np.zeros(width, bool)
    for at in np.array_split(np.arange(len(body)), len(body) * width // 10**7 + 1):
        used |= (body[at].grid(0, width) != SPACE).any(axis=0)
    marks = "".join("x" if own or mark != " " else " " for own, mark in zip(used, title.ljust(width), strict=True))
    spans: list[Span] = []
    for start, stop in (run.span() for run in re.finditer("x+", marks)):
        if spans and _is_one_column(title, spans[-1], (start, stop), used, headers):
            start = spans.pop()[0]
        spans.append((start, stop))
    columns = [(title[start:stop].strip(), (start, stop)) for start, stop in spans]
    # Where cells merely follow one another, two headers fall in one column, or a column has no header.
    if any(_several_headers(name, headers) for name, _ in columns) or not all(name for name, _ in columns[1:]):
        return None
    if not columns[0][0] and not all(used[slice(*span)].any() for _, span in columns):
        return None  # The cells stand to the left of their headers.
    return columns if _keeps_cells_apart(columns, body) else None


def _is_one_column(title: str, left: Span, right: Span, used: Array, headers: Collection[str]) -> bool:
    if right[0] - left[1] > 1:
        return False
    first, second = (title[slice(*span)].strip() for span in (left, right))
    if not first or not second:
        return bool(first)
    unused = [name for name, span in ((first, left), (second, right)) if not used[slice(*span)].any()]
    if unused and names_a_person(f"{first} {second}"):
        return True
    return fold(f"{first} {second}") in headers or any(fold(name) not in headers for name in unused)


def _several_headers(name: str, headers: Collection[str]) -> bool:
    has_sought_word = not names_a_person(name) and any(fold(word) in headers for word in name.split()[1:])
    return fold(name) not in headers and ("  " in name or has_sought_word)


def _keeps_cells_apart(columns: Sequence[tuple[str, Span]], body: Lines) -> bool:
    """Whether most rows that have one word for each header have their numbers in columns of their own."""
    lines = body[:: len(body) // 200 + 1].plain()
    joined = [
        any(re.search(r"\S +[-.]?\d|\d +\S", line[slice(*span)]) for _, span in columns)
        for line in lines
        if len(line.split()) == len(columns)
    ]
    return sum(joined) < len(lines) / 2
