"""What the checks keep of an administration besides its sample."""

from collections.abc import Mapping
from typing import Any, Protocol

from equichain.equating.scales import Array


class Described(Protocol):
    """An administration as it was read, or as the store has it."""

    @property
    def items(self) -> Mapping[str, Array]: ...

    @property
    def summary(self) -> Mapping[str, Any]: ...
