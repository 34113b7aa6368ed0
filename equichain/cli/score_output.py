"""Examinees' scores as text, CSV, JSON or a workbook, a batch of rows at a time.

Everyone with one raw score has the same cells after `id` and `row`. So each distinct row is formatted once, by the
code that formats every other table, and only the ids and row numbers are formatted for each examinee.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.cli.output import DELIMITERS, printable, table_bytes, text_table
from equichain.cli.spreadsheets import require_fits_sheet
from equichain.publishing.scoring import Scores
from equichain.storage.csv_text import csv_text

BATCH_ROWS = 200_000
_NEEDS_NO_ESCAPING = r"^([\p{L}\p{N}][\p{L}\p{N} _.:/#@+()-]*)?$"

Parts = Callable[[Any, Any], list[Any]]
"""From a batch's ids (or None) and row numbers, as Arrow text, the pieces with which each of its lines starts."""


def score_chunks(scores: Scores, output_format: str) -> Iterator[bytes]:
    """The same bytes as `table_bytes` would give for `scores.columns()`."""
    if output_format == "xlsx":
        require_fits_sheet(len(scores.rows))
        yield table_bytes(scores.columns(), "xlsx", scores.form)
    elif output_format == "json":
        yield from _json(scores)
    elif output_format == "text":
        yield from _text(scores)
    else:
        yield from _delimited(scores, DELIMITERS[output_format])


def _delimited(scores: Scores, mark: str) -> Iterator[bytes]:
    def line(cells: list[Any]) -> str:
        return csv_text({str(place): [cell] for place, cell in enumerate(cells)}, mark).partition("\n")[2]

    def parts(ids: Any, rows: Any) -> list[Any]:
        return [rows] if ids is None else [_escaped(ids, lambda text: line([text])[:-1]), mark, rows]

    yield csv_text(dict.fromkeys(scores.names, ()), mark).encode()
    yield from _lines(scores, parts, [mark + line(list(row)) for row in zip(*scores.distinct.values(), strict=True)])


def _json(scores: Scores) -> Iterator[bytes]:
    def parts(ids: Any, rows: Any) -> list[Any]:
        if ids is None:
            return ['\n  {\n    "row": ', rows]
        escaped = _escaped(ids, lambda text: json.dumps(text, ensure_ascii=False)[1:-1])
        return ['\n  {\n    "id": "', escaped, '",\n    "row": ', rows]

    objects = table_bytes(scores.distinct, "json").decode().removesuffix("\n]\n") + ","
    yield b"["
    last = b""
    for chunk in _lines(scores, parts, ["," + members for members in objects.split("\n  {")[1:]]):
        yield last
        last = chunk
    yield last.removesuffix(b",") + b"\n]\n"


def _text(scores: Scores) -> Iterator[bytes]:
    header, *distinct = text_table(scores.distinct).split("\n")
    row_width = max(len("row"), len(str(scores.rows.max())))
    shown = None if scores.ids is None else _escaped(scores.ids, printable)
    id_width = 0 if shown is None else max(len("id"), pc.max(pc.utf8_length(shown)).as_py())

    def parts(ids: Any, rows: Any) -> list[Any]:
        own = [] if ids is None else [pc.utf8_rpad(_escaped(ids, printable), id_width + 2)]
        return [*own, pc.utf8_lpad(rows, row_width)]

    yield f"{'id'.ljust(id_width + 2) if id_width else ''}{'row'.rjust(row_width)}  {header}\n".encode()
    yield from _lines(scores, parts, [f"  {distinct_row}\n" for distinct_row in distinct])


def _lines(scores: Scores, parts: Parts, endings: list[str]) -> Iterator[bytes]:
    """Each examinee's id and row number, followed by the ending that is shared by everyone with their score."""
    for start in range(0, len(scores.rows), BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        own = parts(None if scores.ids is None else scores.ids[batch], pa.array(scores.rows[batch]).cast(pa.string()))
        lines = pc.binary_join_element_wise(*own, pa.array(endings).take(scores.distinct_row[batch]), "")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def _escaped(ids: Any, escape: Callable[[str], str]) -> Any:
    """Ids of letters, digits and harmless marks stay as they are, which is nearly all of them."""
    ids = (ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids).cast(pa.string())
    unusual = ~np.asarray(pc.match_substring_regex(ids, _NEEDS_NO_ESCAPING))
    if not unusual.any():
        return ids
    return pc.replace_with_mask(ids, unusual, pa.array(map(escape, ids.filter(unusual).to_pylist()), pa.string()))
