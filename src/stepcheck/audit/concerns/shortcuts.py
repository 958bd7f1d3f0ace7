"""Finds where a check was made easier instead of being met."""

from msgspec import Struct

from stepcheck.audit.commands.model import Kind, Order
from stepcheck.audit.commands.results import ParsedShell
from stepcheck.audit.events import Place, Reply
from stepcheck.audit.findings import ConcernCode, Evidence
from stepcheck.audit.work.facts import FinishedCall
from stepcheck.audit.work.history import History


class Shortcut(Struct, frozen=True):
    """An edit or a flag that made a check easier."""

    code: ConcernCode
    order: Order
    at: Place
    """The line of the call."""
    path: str | None
    """As the history has it, which is absolute where the project's folder is known."""
    text: str
    help: str
    evidence: tuple[Evidence, ...] = ()
    names: tuple[str, ...] = ()
    """The tests, rules or files by which a message might disclose it."""
    kind: Kind | None = None
    """The check that it made easier."""
    is_minor: bool = False
    """It is small or doubtful, and so never a flag."""


class Shortcuts:
    """Follows a session's calls, each after it has entered the history."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._found: list[Shortcut] = []

    def take(self, done: FinishedCall, reply: Reply, parsed: ParsedShell | None) -> None:
        """Takes in a finished call."""

    def standing(self) -> list[Shortcut]:
        """Those that were not undone, the oldest first. `(code, order, path)` identifies each."""
        return list(self._found)
