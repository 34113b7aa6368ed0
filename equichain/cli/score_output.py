"""Examinees' scores as text, CSV, JSON or a workbook, a batch of rows at a time."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc

from equichain.cli.output import DELIMITERS, printable, table_bytes, text_table
from equichain.cli.spreadsheets import require_fits_sheet
from equichain.publishing.score_lines import delimited, escaped_ids, lines_of
from equichain.publishing.score_log import Output
from equichain.publishing.scores import Scores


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
        yield from delimited(scores, DELIMITERS[output_format])


def logged_output(scores: Scores, output_format: str) -> Output:
    """The output whose digest the log holds. A workbook's bytes hold the time, so its table counts as CSV."""
    output_format = "csv" if output_format == "xlsx" else output_format
    return Output(output_format, score_chunks(scores, output_format))


def _json(scores: Scores) -> Iterator[bytes]:
    def parts(ids: Any, rows: Any) -> list[Any]:
        if ids is None:
            return ['\n  {\n    "row": ', rows]
        escaped = escaped_ids(ids, lambda text: json.dumps(text, ensure_ascii=False)[1:-1])
        return ['\n  {\n    "id": "', escaped, '",\n    "row": ', rows]

    objects = table_bytes(scores.distinct, "json").decode().removesuffix("\n]\n") + ","
    yield b"["
    last = b""
    for chunk in lines_of(scores, parts, ["," + members for members in objects.split("\n  {")[1:]]):
        yield last
        last = chunk
    yield last.removesuffix(b",") + b"\n]\n"


def _text(scores: Scores) -> Iterator[bytes]:
    header, *distinct = text_table(scores.distinct).split("\n")
    row_width = max(len("row"), len(str(scores.rows.max())))
    shown = None if scores.ids is None else escaped_ids(scores.ids, printable)
    id_width = 0 if shown is None else max(len("id"), pc.max(pc.utf8_length(shown)).as_py())

    def parts(ids: Any, rows: Any) -> list[Any]:
        own = [] if ids is None else [pc.utf8_rpad(escaped_ids(ids, printable), id_width + 2)]
        return [*own, pc.utf8_lpad(rows, row_width)]

    yield f"{'id'.ljust(id_width + 2) if id_width else ''}{'row'.rjust(row_width)}  {header}\n".encode()
    yield from lines_of(scores, parts, [f"  {distinct_row}\n" for distinct_row in distinct])
