"""A page as it was at one moment. It is a stored format, and all that a check ever sees."""

from typing import Literal

from msgspec import field

from stepcheck.ledger.stored import Stored


class Element(Stored, frozen=True):
    tag: str
    parent: int
    """Its index, which is lower than this one's, or -1."""
    start: int
    end: int
    """With `start`, its pieces of the page's text."""
    attributes: dict[str, str] = field(default_factory=dict)
    holds_text: bool = False
    """Whether it has a text node of its own, shown or not."""
    visible: bool = False
    enabled: bool = True
    value: str | None = None
    """Only a form's field has one."""
    withheld: bool = False
    """Its value is a password."""
    role: str | None = None
    """Only an element in the accessibility tree has one."""
    name: str = ""


class Snapshot(Stored, frozen=True):
    format: Literal[1]
    url: str
    text: tuple[str, ...] = ()
    """What the page shows, in pieces, so that masking a secret moves nothing else."""
    elements: tuple[Element, ...] = ()
    gap: str = ""
    """Why nothing was captured."""
    has_ui_tree: bool = False


def spaced(text: str) -> str:
    """Texts are compared with each run of white space as one space."""
    return " ".join(text.split())
