"""What a store knows that the folder may no longer show."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from equichain.schemas.forms import Administration, Anchor, Form
from equichain.schemas.links import Link


@dataclass(frozen=True)
class Remembered:
    """With this, a late or deleted file never relinks a published form. A program with no store remembers nothing."""

    administrations: Mapping[str, Administration] = field(default_factory=dict)
    forms: Mapping[str, Form] = field(default_factory=dict)
    anchors: Mapping[str, Anchor] = field(default_factory=dict)
    """These three are the last run's."""
    signed_links: Mapping[str, Sequence[Link]] = field(default_factory=dict)
    """Each published form's links."""
    held: Collection[str] = ()
    """The administrations that the last run held."""
    file_digest: Callable[[str], str | None] = lambda administration: None
    """The SHA-256 of an administration's file, as last read."""
