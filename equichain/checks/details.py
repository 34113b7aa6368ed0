"""What the checks keep of an administration besides its sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from equichain.equating.samples import Array


class Described(Protocol):
    """`Details`, or an `Ingested`."""

    @property
    def items(self) -> Mapping[str, Array]: ...

    @property
    def summary(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Details:
    """An `Ingested` without its rows."""

    items: Mapping[str, Array]
    summary: Mapping[str, Any]
