"""What the checks read of an administration, besides its sample."""

from collections.abc import Mapping
from typing import Any, Protocol

from equichain.equating.scales import Array


class AdministrationDetails(Protocol):
    """An administration's summary and item statistics, whether it was just read from a file or comes from the store."""

    @property
    def items(self) -> Mapping[str, Array]: ...

    @property
    def summary(self) -> Mapping[str, Any]: ...
