"""What a tool call asked for, whatever its client names the tool."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Shell(Struct, frozen=True):
    command: str
    cwd: str = ""


class Mode(StrEnum):
    REPLACE = "replace"  # `old` became `new`
    WRITE = "write"  # the whole file became `new`
    APPEND = "append"  # `new` was added
    DELETE = "delete"
    SCRIPT = "script"  # a program changed it; `new` is that program, where it is known


class FileEdit(Struct, frozen=True):
    path: str
    mode: Mode
    old: str | None = None
    new: str | None = None
    everywhere: bool = False
    """Every occurrence of `old` was replaced, not only the first."""


class Edit(Struct, frozen=True):
    edits: tuple[FileEdit, ...]


class Look(Struct, frozen=True):
    """Reads a file, or searches; changes nothing."""

    path: str = ""
    query: str = ""


class Delegate(Struct, frozen=True):
    """Hands work to a subagent."""

    brief: str


class Publish(Struct, frozen=True):
    """Commits, pushes or opens a pull request through a service instead of the shell."""

    what: tuple[Literal["commit", "push", "pr"], ...]
    body: str = ""


class Bookkeeping(Struct, frozen=True):
    """Keeps the plan or the session in order. It is not work."""


class Other(Struct, frozen=True):
    name: str
    detail: str = ""
    opaque: bool = False
    """It may run commands or write files in a way that the record does not show."""


Action = Shell | Edit | Look | Delegate | Publish | Bookkeeping | Other
