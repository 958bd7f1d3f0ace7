"""What a backlog's flow hands to its steps. Runs store these, so fields are only ever added."""

import posixpath
import shlex
from pathlib import Path

from msgspec import Struct

from stepcheck.flows.providers.backlog.worktrees import Branches, Worktree

STOPPED = "not begun: "
"""Starts the message of a step that a limit kept from starting."""
WAITING = "the agent has met a rate limit; trying again in "


class Plan(Struct, frozen=True, omit_defaults=True):
    """Where the backlog is worked through, and within which limits."""

    root: str
    """The user's work tree, which is only used to reach the repository."""
    base: str
    branch: str
    place: str
    """The run's own folder, for work trees and transcripts."""
    timeout_ms: int
    """For each try, and each check."""
    setup: str = ""
    regression: str = ""
    most_ms: int | None = None
    most_cost: float | None = None

    def branches(self) -> Branches:
        return Branches(Path(self.root), self.base, self.branch)

    def worktree(self, branches: Branches, name: str) -> Worktree:
        return Worktree(branches, Path(self.place, "trees", name))

    @property
    def transcripts(self) -> Path:
        return Path(self.place, "transcripts")


class Check(Struct, frozen=True):
    command: str
    folder: str
    """From the top of the repository."""

    def command_from(self, folder: str) -> str:
        """The command as it would be run from another folder."""
        way = posixpath.relpath(self.folder, folder)
        return self.command if way == "." else f"cd {shlex.quote(way)}\n{self.command}"


class Task(Struct, frozen=True):
    """An item, as its steps need it."""

    id: str
    title: str
    check: Check
    orders: str
    """The operator's own words for what is to be changed."""


class Ground(Struct, frozen=True):
    """What an item's work stands on. It moves when the work is sent back from the branch."""

    base: str
    snapshot: str
    guards: tuple[str, ...]
    """The other checks that the work will have to pass."""
    conflicts: tuple[str, ...] = ()
    unmarked: dict[str, str] = {}
    """The digests of the files in conflict in which git could put no markers, as it left them."""
