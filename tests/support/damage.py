"""The catalogue of damage, and ways to see what a folder holds."""

import json
import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from click.testing import CliRunner

from equichain.cli.main import main


def flipped_bit(content):
    at = len(content) // 2
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def truncation(content):
    return content[: len(content) // 2]


def deletion(content):
    return None


def edited_record(content):
    """Still well formed, so only a digest can tell."""
    if not content.startswith(b"PAR1"):
        text = content.decode()
        last = list(re.finditer(r"\d", text))[-1].start()
        return (text[:last] + ("0" if text[last] == "1" else "1") + text[last + 1 :]).encode()
    table, sink = pq.read_table(pa.BufferReader(content)), pa.BufferOutputStream()
    columns = [column if pa.types.is_string(column.type) else pc.add(column, 1) for column in table.columns]
    pq.write_table(pa.table(columns, names=table.column_names), sink)
    return sink.getvalue().to_pybytes()


CATALOGUE = [flipped_bit, truncation, deletion, edited_record]


def damage(path, how):
    """Returns what the file held."""
    before = path.read_bytes()
    if (after := how(before)) is None:
        path.unlink()
    else:
        assert after != before
        path.write_bytes(after)
    return before


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def reported_problems(*arguments):
    """What `verify` names, with the conversions that each affects."""
    result = command("verify", *arguments, "--format", "json")
    problems = json.loads(result.stdout)["problems"]
    assert result.exit_code == (4 if problems else 0)
    return {problem["name"]: problem["affects"] for problem in problems}
