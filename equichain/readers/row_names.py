"""A header that is one cell short, because each row starts with a name as R writes them."""

import re
from collections.abc import Sequence

from equichain.readers.cells import is_number
from equichain.readers.sheet import Wanted, names_a_person, sought_headers
from equichain.schemas.reading import fold

_COUNTER = re.compile(
    r"#|n|n[or]\.?|num(ber)?|(row|line|rec(ord)?|seq(uence)?|serial)( ?(n[or]\.?|number))?|obs|index|rank"
)
_ENOUGH_ROWS = 10
"""So many numbers in rising order are not examinees' scores by chance."""


def has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]], first_line: str, wanted: Wanted) -> bool:
    """Whether the column with no header is the first. If it could be the last, every score might be another's.

    `rows` are the first ones below the header, and `first_line` is the first of them as it was written.
    """
    rows = [row for row in rows if "".join(row).strip()]
    if not header or {len(row) for row in rows} != {len(header) + 1} or not any(row[-1].strip() for row in rows):
        return False
    firsts, seconds = ([row[at].strip() for row in rows] for at in (0, 1))
    if len(set(firsts)) < len(rows):
        return False
    # R quotes a row's name and any text, and no other number.
    quoted = first_line.startswith('"') and first_line.count('"') < 2 * len(rows[0])
    if quoted and (_counts_rows(firsts) or (all(map(str.isdigit, firsts)) and not names_a_person(header[0]))):
        return True
    if names_a_person(header[0]) or _COUNTER.fullmatch(fold(header[0])):
        return _could_be_ids(seconds) and (_counts_rows(firsts) or _rise(firsts, 2 if quoted else _ENOUGH_ROWS))
    if len(header) == 2 and fold(header[1]) == fold(wanted.get("count", "count")):
        return _counts_rows(firsts) and _rise(seconds, 2)  # A frequency table's scores rise too.
    no_scores = len(rows) > 1 and (_rise(firsts) or not any(map(is_number, firsts)))
    # Text that follows a quoted name is not a score, so the scores lie further on.
    text_follows = quoted and not any(map(is_number, seconds))
    return _counts_rows(firsts) or (no_scores and (text_follows or fold(header[0]) in sought_headers(wanted)))


def _counts_rows(cells: Sequence[str]) -> bool:
    return list(cells) == [str(number) for number in range(1, len(cells) + 1)]


def _rise(cells: Sequence[str], least: int = _ENOUGH_ROWS) -> bool:
    numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,18}", cell)]
    return len(numbers) == len(cells) >= least and numbers == sorted(set(numbers))


def _could_be_ids(cells: Sequence[str]) -> bool:
    """Whether cells tell people apart. Short numbers that do not rise are more likely scores."""
    if all(is_number(cell) and len(cell) <= 3 for cell in cells):
        return _rise(cells, 2)
    return len(set(cells)) > len(cells) / 2
