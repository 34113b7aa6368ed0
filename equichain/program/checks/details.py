"""What the checks read of an administration, besides its sample."""

from collections.abc import Mapping
from typing import Any, Protocol

from equichain.equating.scales import Array
from equichain.schemas.examinee_data import ExamineeData


class AdministrationDetails(Protocol):
    """What is known of an administration, whether it was just read from a file or comes from the store."""

    @property
    def items(self) -> Mapping[str, Array]: ...

    @property
    def summary(self) -> Mapping[str, Any]: ...

    @property
    def examinees(self) -> ExamineeData: ...
