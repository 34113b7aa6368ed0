"""Examinees' scores as lines of text, a batch of rows at a time.

Everyone with one raw score has the same cells after `id` and `row`. So each distinct row is formatted once, by the
code that formats every other table, and only the ids and row numbers are formatted for each examinee.
The log holds digests of these bytes, so the recipe never changes.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.publishing.scores import Scores
from equichain.storage.csv_text import csv_text

BATCH_ROWS = 200_000
_NEEDS_NO_ESCAPING = r"^([\p{L}\p{N}][\p{L}\p{N} _.:/#@+()-]*)?$"

Parts = Callable[[Any, Any], list[Any]]
"""From a batch's ids (or None) and row numbers, as Arrow text, the pieces with which each of its lines starts."""


def delimited(scores: Scores, mark: str) -> Iterator[bytes]:
    def line(cells: list[Any]) -> str:
        return csv_text({str(place): [cell] for place, cell in enumerate(cells)}, mark).partition("\n")[2]

    def parts(ids: Any, rows: Any) -> list[Any]:
        return [rows] if ids is None else [escaped_ids(ids, lambda text: line([text])[:-1]), mark, rows]

    yield csv_text(dict.fromkeys(scores.names, ()), mark).encode()
    yield from lines_of(scores, parts, [mark + line(list(row)) for row in zip(*scores.distinct.values(), strict=True)])


def lines_of(scores: Scores, parts: Parts, endings: list[str]) -> Iterator[bytes]:
    """Each examinee's id and row number, followed by the ending that is shared by everyone with their score."""
    for start in range(0, len(scores.rows), BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        own = parts(None if scores.ids is None else scores.ids[batch], pa.array(scores.rows[batch]).cast(pa.string()))
        lines = pc.binary_join_element_wise(*own, pa.array(endings).take(scores.distinct_row[batch]), "")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def escaped_ids(ids: Any, escape: Callable[[str], str]) -> Any:
    """Ids of letters, digits and harmless marks stay as they are, which is nearly all of them."""
    ids = (ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids).cast(pa.string())
    unusual = ~np.asarray(pc.match_substring_regex(ids, _NEEDS_NO_ESCAPING))
    if not unusual.any():
        return ids
    return pc.replace_with_mask(ids, unusual, pa.array(map(escape, ids.filter(unusual).to_pylist()), pa.string()))
