"""The plan's `[checks]`: the limits at which a finding warns or holds."""

from typing import Self

from pydantic import Field, model_validator

from equichain.schemas.model import Model, Number


class Limits(Model):
    """The limits at which a check warns, or holds a conversion for a person."""

    confidence: Number = Field(default=0.95, ge=0.5, lt=1)
    """How sure it must be that a difference is not sampling noise before it warns."""
    hold_confidence: Number = Field(default=0.999, ge=0.5, lt=1)
    """How sure it must be before a form is held."""
    anchor_share: Number = Field(default=0.2, ge=0, le=1)
    """Warn when the anchor is a smaller share of the form."""
    anchor_correlation: Number = Field(default=0.8, ge=0, lt=1)
    """Warn when anchor and total correlate less."""
    anchor_correlation_hold: Number = Field(default=0.7, ge=0, lt=1)
    """Hold when they correlate less, and surely less than the warning's limit."""
    anchor_difference: Number = Field(default=0.25, gt=0)
    """Warn when the groups' anchor means are more standard deviations apart."""
    anchor_difference_hold: Number = Field(default=0.5, gt=0)
    """Hold when they are further apart, and surely past the warning's limit."""
    variance_ratio: Number = Field(default=1.25, gt=1)
    """Warn when one group's anchor variance is more than this many times the other's."""
    linear_n: int = Field(default=100, ge=0)
    """Warn when an unshrunk linear link has a smaller group."""
    smoothed_n: int = Field(default=300, ge=0)
    """Warn when an unshrunk kernel or presmoothed link has a smaller group."""
    equipercentile_n: int = Field(default=1500, ge=0)
    """Warn when an unsmoothed equipercentile link has a smaller group."""
    pile: Number = Field(default=0.1, gt=0, le=1)
    """Warn when a larger share of examinees has the lowest, or the highest, possible score."""
    history_difference: Number = Field(default=0.5, gt=0)
    """Warn when the mean percent score is more standard deviations from that of earlier administrations."""
    history_difference_hold: Number = Field(default=0.6, gt=0)
    """Hold an administration whose mean is further away, and beyond what sampling and `cohort_sd` explain."""
    cohort_sd: Number = Field(default=0.3, gt=0)
    """How much sound administrations' means are taken to vary, in standard deviations, until a history shows it."""
    easier_item_hold: Number = Field(default=2.0, gt=0)
    """Hold an administration when two or more items have surely become easier by more than this, in delta."""
    harder_item_hold: Number = Field(default=3.0, gt=0)
    """Hold an administration when an item has surely become harder by more than this, in delta."""
    wrong_key_hold: Number = Field(default=0.25, gt=0)
    """Hold an administration for a wrong key only if a wrong answer correlates better than the key by more."""
    item_drift: Number = Field(default=1.5, gt=0)
    """Warn when an anchor item lies further from the delta plot's line."""
    displacement: Number = Field(default=0.3, gt=0)
    """Warn when an item's difficulty surely differs by more logits from the reference group's, or from the bank's."""
    item_misfit: Number = Field(default=0.05, gt=0)
    """Warn when an item's scores surely differ from its IRT model's by more, as a share of its points."""
    route_difference: Number = Field(default=0.5, gt=0)
    """Report two routes that differ by more raw points: a note within their errors, a warning or a hold beyond."""
    trend: Number = Field(default=0.25, gt=0)
    """Warn when equated means climb or fall along the chain by more standard deviations, beyond chance."""
    trend_hold: Number = Field(default=1.0, gt=0)
    """Hold when they surely do, and by more than this as well."""
    item_move: Number = Field(default=0.25, gt=0, le=1)
    """Name the common items whose position has moved by a larger share of the form's length."""
    anchor_move: Number = Field(default=0.2, gt=0, le=1)
    """Warn when the common items' mean position has moved by a larger share of the form's length."""
    anchor_content: Number = Field(default=0.15, ge=0, le=1)
    """Warn when a larger share of the anchor's items would have to be replaced to mirror the form's content."""
    subgroup_difference: Number = Field(default=0.5, gt=0)
    """Warn when two subgroups' equatings differ by more raw points."""
    reliability: Number = Field(default=0.7, ge=0, le=1)
    """Warn when coefficient alpha is lower."""

    @model_validator(mode="after")
    def _holds_lie_further(self) -> Self:
        if self.anchor_difference_hold < self.anchor_difference:
            raise ValueError("anchor_difference_hold is below anchor_difference. Set both.")
        if self.anchor_correlation_hold > self.anchor_correlation:
            raise ValueError("anchor_correlation_hold is above anchor_correlation. Set both.")
        return self
