"""The plan's `[checks]`: the limits at which a finding warns or holds."""

from equichain.schemas.model import Model


class Limits(Model):
    """The limits at which a check warns, or holds a conversion for a person."""
