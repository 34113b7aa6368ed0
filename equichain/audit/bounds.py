"""Limits on the memory that an audit package may take, since small compressed files can decode to huge tables."""

import math
from typing import Any

from equichain.audit.needed_responses import is_responses
from equichain.errors import StoreError
from equichain.storage.backend import Backend
from equichain.storage.parts import MAX_REPEATED, PartReader
from equichain.storage.references import Ref
from equichain.storage.store import Store

ALLOWANCE = 64 * 2**20
MAX_GROWTH = 8
"""A package has its tables as CSV too, so their numbers cannot honestly take more than this many times its size."""


class BoundedStore(Store):
    """Counts what each table and result would take in memory before it is decoded. `size` is that of all its files."""

    def __init__(self, location: str, files: Backend, size: int) -> None:
        super().__init__(location, files)
        self._room, self._counted = ALLOWANCE + MAX_GROWTH * size, set[Ref]()
        self._parts = PartReader(self.read, MAX_REPEATED)
        self._responses = set[Ref]()

    def leaves_out(self, ref: Ref) -> bool:
        return not self.files.exists(ref.path)

    def read(self, ref: Ref) -> bytes:
        content = super().read(ref)
        if not ref.is_json and ref not in self._counted:
            self._count(ref, _table_bytes(content, ref in self._responses))
        return content

    def json(self, ref: Ref) -> dict[str, Any]:
        record = super().json(ref)
        if record.get("kind") == "result" and ref not in self._counted:
            self._count(ref, _array_bytes(record["value"]))
        if record.get("kind") == "step":
            self._responses.update(each for name, each in record["outputs"].items() if is_responses(name))
        return record

    def _count(self, ref: Ref, size: int) -> None:
        if size > self._room:
            raise StoreError(
                f"{self.location}: is refused, since {ref.path} would take far more memory than the package's size "
                "accounts for. Equichain did not write it so. Ask for another copy."
            )
        self._room -= size
        self._counted.add(ref)


def _table_bytes(content: bytes, of_responses: bool) -> int:
    """A column of text may repeat its longest value in every row. Response patterns stay at one byte for a score."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    about = pq.read_metadata(pa.BufferReader(content))
    width = 1 if of_responses and set(about.schema.to_arrow_schema().types) == {pa.int8()} else 8
    groups = (about.row_group(number) for number in range(about.num_row_groups))
    columns = ((group.num_rows, group.column(number)) for group in groups for number in range(group.num_columns))
    return sum(
        abs(column.total_uncompressed_size)
        + max(rows, column.num_values, 0)
        * (abs(column.total_uncompressed_size) if "BYTE" in column.physical_type else width)
        for rows, column in columns
    )


def _array_bytes(value: Any) -> int:
    if isinstance(value, dict) and "$array" in value:
        return 8 * math.prod(int(side) if side >= 0 else ALLOWANCE for side in value["shape"])
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(map(_array_bytes, parts))
