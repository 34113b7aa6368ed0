"""The plan's `[operations]`: what a scheduled run may do by itself."""

from typing import Literal

from pydantic import Field

from equichain.schemas.model import Model, Name, Number


class Operations(Model):
    """Settings for `serve` and `portfolio`. None of them changes a conversion."""

    publish: Literal["never", "clean"] = "never"
    """With "clean", a form's first draft is published when no check has anything to say about it or its chain."""
    scores: str | None = Field(default=None, pattern=r"^[^\x00-\x1f\x7f]+$")
    """A folder, relative to the plan, that gets each clean administration's scores once its form is published."""
    settle_seconds: Number = Field(default=30, ge=0, le=86_400)
    """How long a file must have been left alone before it is taken as whole."""
    ready_suffix: Name | None = Field(default=None, pattern=r"^[\w.-]+$")
    """With ".done", `x.csv` is taken as whole only once `x.csv.done` is at least as new."""
    overdue_days: int = Field(default=14, strict=True, ge=0, le=3_650)
    """How long after an administration's date its missing file raises an alert."""
    lineage: str | None = Field(default=None, min_length=1)
    """A file, or an http(s) address, that gets OpenLineage events after each run and publication."""
