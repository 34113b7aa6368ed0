"""Tables without a header, whose columns the plan's `names` give."""

from collections.abc import Sequence

from equichain.errors import DataError
from equichain.readers.cells import MISSING, is_number
from equichain.schemas.reading import fold

NO_HEADER = (
    'If the file has no header, list its columns in order: names = ["id", "total"]. For fixed-width records, give '
    "each field's first and last character: positions = { id = [1, 8], responses = [10, 69] }."
)


def rows_above_data(source: str, rows: Sequence[Sequence[str]], names: Sequence[str]) -> int:
    """How many of a table's first rows are titles, or a header that is the same as `names`. Another is refused."""
    filled = [(at, [fold(cell) for cell in row]) for at, row in enumerate(rows) if "".join(row).strip()]
    while len(filled) > 1 and len(names) > 1 and _is_title(filled[0][1], filled[-1][1]):
        del filled[0]
    if not filled:
        return 0
    (top, first), below, folded = filled[0], [row for _, row in filled[1:]], list(map(fold, names))
    if first == folded:
        return top + 1
    if _is_header(first, below, folded):
        raise DataError(
            f"{source}: row {top + 1} looks like a header, but names is for a file without one. Delete the row, or "
            "say names = [] to read the columns by their headers."
        )
    return top


def check_width(source: str, width: int, names: Sequence[str]) -> None:
    if width != len(names):
        raise DataError(
            f"{source}: its rows have {width} cell{'s' * (width != 1)}, but names lists {len(names)}. Name every "
            'column, with "" for one that is not used. For fixed-width records, give positions instead.'
        )


def _is_title(row: Sequence[str], record: Sequence[str]) -> bool:
    """Whether a row is some words in one cell, and not an examinee who has only a name."""
    words = not any(row[1:]) and any(map(str.isalpha, row[0])) and row[0] not in MISSING
    return words and (is_number(record[0]) or (" " in row[0] and (len(row) == 1 or " " not in record[0])))


def _is_header(first: Sequence[str], below: Sequence[Sequence[str]], names: Sequence[str]) -> bool:
    columns = [{row[at] for row in below if at < len(row)} - MISSING for at in range(len(first))]
    unique = [cell not in column for cell, column in zip(first, columns, strict=True)]
    words = [cell not in MISSING and not is_number(cell) for cell in first]
    if any(
        word and own and len(cell) > 1 and cell in names for cell, word, own in zip(first, words, unique, strict=True)
    ):
        return True
    # Software numbers the columns from 0, and people number the items from 1.
    numbers = [cell for cell, word in zip(first, words, strict=True) if cell and not word]
    counted = [[str(number) for number in range(start, start + len(numbers))] for start in (0, 1)]
    if unique[-1] and ((len(numbers) >= 3 and first == counted[0]) or (len(numbers) >= 5 and numbers == counted[1])):
        return True
    unlike = (
        cell and column and (all(map(is_number, column)) or len(cell) > max(map(len, column)) == 1)
        for cell, column in zip(first, columns, strict=True)
    )
    return all(word and own for cell, word, own in zip(first, words, unique, strict=True) if cell) and any(unlike)
