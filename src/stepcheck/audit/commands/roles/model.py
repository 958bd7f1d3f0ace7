"""What a command is for."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from stepcheck.audit.commands.model import COMPILER_KINDS, Kind
from stepcheck.audit.commands.wrappers import Argv

OwnChecks = Mapping[Argv, tuple[Kind, ...]]
"""A project's own check commands, by their first words."""
COMPILES = frozenset(COMPILER_KINDS)
DELIVERIES = frozenset({Kind.COMMIT, Kind.PUSH, Kind.PR})


class Purpose(StrEnum):
    INERT = "inert"  # prints its own words, or sets the scene
    VIEW = "view"
    PROBE = "probe"  # a view whose exit status 1 is an answer
    FILES = "files"
    FORMAT = "format"
    CHECK = "check"
    VCS = "vcs"
    UNKNOWN = "unknown"  # it could do anything


READ_ONLY = (Purpose.INERT, Purpose.VIEW, Purpose.PROBE)


class Role(Struct, frozen=True):
    purpose: Purpose
    tool: str
    kinds: tuple[Kind, ...] = ()
    """What it runs for certain."""
    maybe: frozenset[Kind] = frozenset()
    """What else its name suggests that it runs."""
    ecosystem: str = ""
    quiet: bool = False
    selectors: tuple[str, ...] = ()
    """The words that narrow it to some tests or files."""
    is_task: bool = False
    """It starts other programs, which may each print a summary."""
