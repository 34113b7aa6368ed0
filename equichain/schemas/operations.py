"""The plan's `[operations]`: what a scheduled run may do by itself."""

from equichain.schemas.model import Model


class Operations(Model):
    """Settings for scheduled runs. None of them changes a conversion."""
