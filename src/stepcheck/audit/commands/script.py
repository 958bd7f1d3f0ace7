"""A parsed shell script. Sets of its commands are bit masks over their positions."""

from collections.abc import Iterator

from msgspec import Struct

from stepcheck.audit.commands.wrappers import Argv


class Exit(Struct, frozen=True):
    """What one exit status says."""

    proves: int = 0
    """The commands that succeeded, if it is 0."""
    suspects: int = 0
    """The commands that it may have come from, if it is not."""

    def __or__(self, other: "Exit") -> "Exit":
        return Exit(self.proves | other.proves, self.suspects | other.suspects)


class Command(Struct):
    argv: Argv
    """Its words, without wrappers such as `env`, `timeout` or `uv run`."""
    needs: int = 0
    """The commands that succeeded, if this one ran."""
    rescues: int = 0
    """The commands of which one failed, if this one ran."""
    reports: Exit | None = None
    """The status that stands among its words as `$?`."""
    folder: str = ""
    """Where it runs, as seen from where the script began."""
    filters: tuple[Argv, ...] = ()
    """The commands that its output is piped through."""
    stdin: str | None = None
    reads: str = ""
    """The file that its input comes from."""
    writes: tuple[tuple[str, bool], ...] = ()
    """Each file that its output goes to, and whether it is appended."""
    detached: bool = False
    """Started with `&`."""
    optional: bool = False
    """In a branch, so it may not have run."""
    written: Argv = ()
    """Its words with their wrappers."""
    rerun: str = ""
    """Its source, after what chose its folder and environment; empty if that is not exact."""


class Script(Struct):
    commands: list[Command]
    exit: Exit = Exit()
    understood: bool = True


def positions(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
