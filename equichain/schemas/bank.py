"""The plan's item bank."""

from pydantic import Field

from equichain.schemas.model import Model, Number


class BankFile(Model):
    """Item parameters on one scale of ability, from which forms are pre-equated."""

    file: str = Field(min_length=1)
    """A table with `item` and `b`, and optionally `a`, `c` and the step difficulties `b1`, `b2`…"""
    D: Number | None = Field(default=None, gt=0, le=10)
    """What multiplies each slope: 1 for the logistic metric, or 1.7 for the normal. A bank with slopes must give it."""
