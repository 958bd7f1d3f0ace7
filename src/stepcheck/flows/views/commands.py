"""The commands that a person is told to run next, quoted for a POSIX shell."""

import shlex
from collections.abc import Iterable

from msgspec import Struct

from stepcheck._terminal.escaping import one_line
from stepcheck.flows.machine.events import Supervision
from stepcheck.ledger.url import is_postgres, split_url


class Commands(Struct, frozen=True):
    """Writes commands for one run, with the options that must be given again."""

    run_id: str
    ledger: str | None = None
    supervise: Supervision | None = None
    flow: str | None = None
    repeat: tuple[str, ...] = ()
    start: str | None = None

    def resume(self, *, flow: str | None = None, repeat: Iterable[str] = ()) -> str:
        words = _option("--flow", flow or self.flow) + _option("--from", self.start)
        for name in dict.fromkeys((*self.repeat, *repeat)):
            words += _option("--repeat", name)
        supervise = _option("--supervise", self.supervise)
        return _line("resume", self.run_id, *words, *supervise, *self._ledger())

    def answer(self, question: str, value: str) -> str:
        if value.startswith("-"):
            return _line("answer", *self._ledger(), "--", question, value)
        return _line("answer", question, value, *self._ledger())

    def show(self, *words: str) -> str:
        return self.about("show", *words)

    def about(self, command: str, *words: str) -> str:
        return self.plain(command, self.run_id, *words)

    def plain(self, *words: str) -> str:
        return _line(*words, *self._ledger())

    def _ledger(self) -> list[str]:
        place = self.ledger
        if place and is_postgres(place):
            place = split_url(place).shown
        return _option("--ledger", place)


def _option(flag: str, value: str | None) -> list[str]:
    if value is None:
        return []
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _line(*words: str) -> str:
    return " ".join(map(_quoted, ("stepcheck", *words)))


def _quoted(word: str) -> str:
    if one_line(word, len(word)) == word:
        return shlex.quote(word)
    data = word.encode("utf-8", "surrogateescape")
    return "$'" + "".join(chr(b) if bytes([b]).isalnum() else f"\\x{b:02x}" for b in data) + "'"
