"""Tables as Parquet objects. Reading one does not import pandas."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.storage.references import Ref
from equichain.storage.store import Store


def put_table(store: Store, columns: Mapping[str, Array]) -> Ref:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(dict(columns)), sink, compression="zstd", store_schema=False)
    return store.write(sink.getvalue().to_pybytes(), "parquet")


def get_table(store: Store, ref: Ref) -> dict[str, Array]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.ParquetFile(pa.BufferReader(store.read(ref))).read(use_threads=False)
    return {name: _values(column) for name, column in zip(table.column_names, table.columns, strict=True)}


def _values(column: Any) -> Array:
    from pyarrow import types

    if len(column) and (types.is_floating(column.type) or types.is_integer(column.type)):
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.array(column.to_pylist(), dtype=object if types.is_string(column.type) else None)
