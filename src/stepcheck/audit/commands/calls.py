"""A shell call as the observer sees it: what was asked, and how it ended."""

from msgspec import Struct

from stepcheck.audit.commands.roles import Purpose, Role
from stepcheck.audit.commands.script import Script
from stepcheck.audit.events import Place

_RUNS_THINGS = (Purpose.CHECK, Purpose.UNKNOWN, Purpose.FORMAT)


class ParsedShell(Struct, frozen=True):
    """A shell call, parsed, with a role for each of its commands."""

    number: int
    script: Script
    roles: tuple[Role, ...]
    text: str

    @property
    def active(self) -> list[int]:
        """The positions of the commands that can show a run."""
        roles = enumerate(self.roles)
        return [i for i, role in roles if role.kinds or role.maybe or role.purpose in _RUNS_THINGS]


class ShellResult(Struct, frozen=True):
    """What the record shows of how a call went."""

    at: Place
    output: str
    exit_code: int | None = None
    cut: bool = False
    finished: bool = True
