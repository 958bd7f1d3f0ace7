"""The base of all that events hold, and how they cite evidence. Pure."""

from msgspec import Struct


class Stored(Struct, frozen=True, rename="camel", omit_defaults=True):
    """A field can be added, with a default. None can be renamed or removed."""


class Attachment(Stored, frozen=True):
    """Evidence, kept under the hash of its content."""

    name: str
    hash: str
    size: int
    media_type: str = "text/plain"
