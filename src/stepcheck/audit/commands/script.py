"""A parsed shell script. Sets of its commands are bit masks over their positions."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from stepcheck._util.shell_grammar import MARK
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
    """One simple command of a script, with its pipes, redirects and conditions."""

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
    drops_errors: bool = False
    """Its standard error goes to a file, or nowhere."""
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


_LONGEST = 200  # every report shows this much whole
_SETTERS = frozenset("cd pushd popd source . eval ulimit umask nvm Set-Location".split())


class Setup(NamedTuple):
    """What a script set up before a command, so that the command can be run again alone."""

    prefix: str = ""
    """The commands that chose the folder and the environment, each followed by `&&`."""
    is_known: bool = True
    has_own_variables: bool = False
    """Some variables have values that `prefix` does not give them."""

    def after(self, setter: str) -> "Setup":
        whole = self.exactly(setter)
        return self._replace(prefix=f"{whole} && ") if whole else UNKNOWN

    def exactly(self, command: str) -> str:
        """A line that runs the command as it ran here. Empty if none can be shown unchanged."""
        line = self.prefix + command
        if not self.is_known or len(line) > _LONGEST or (self.has_own_variables and "$" in command):
            return ""
        # Reports spell controls out, and the markup of some cannot hold the rest.
        is_altered = "`" in line or "  " in line or "##" in line or MARK in line
        return line if line.isprintable() and not is_altered else ""


UNKNOWN = Setup(is_known=False)


def changes_setup(argv: Argv) -> bool:
    return argv[0] in _SETTERS or argv[1:2] == ("activate",)
