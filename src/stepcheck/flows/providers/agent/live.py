"""Shows an agent's output as it arrives: a line for each event, or else the text itself."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from stepcheck.audit.readers.jsonl import LineReader, values_in
from stepcheck.audit.readers.registry import formats
from stepcheck.errors import InputError
from stepcheck.flows.providers.agent.talk import Talk
from stepcheck.flows.providers.processes import Sink

_FIRST_LINES = 400


class Live:
    """It has a reader of its own, since the audit's reads far ahead before it chooses a format."""

    def __init__(self, show: Callable[[str], None], plain: Sink) -> None:
        self._show, self._plain = show, plain
        self._talk = Talk()
        self._reader: LineReader[Any] | None = None
        self._tries = _FIRST_LINES

    def feed(self, data: bytes) -> None:
        """Takes whole lines."""
        lines = BytesIO(data)
        try:
            while self._reader is None and self._tries and (line := lines.readline()):
                self._tries -= 1
                if reader := _reader_for(line):
                    self._reader = reader
                    lines.seek(-len(line), 1)
                else:
                    self._plain(line)
            if self._reader is None:
                self._plain(lines.read())
                return
            for event in self._reader.read(lines):
                if told := self._talk.hear(event):
                    self._show(f"{told}\n")
        except (InputError, RecursionError):  # the audit will say what is wrong
            self._reader, self._tries = None, 0


def _reader_for(line: bytes) -> LineReader[Any] | None:
    for value in values_in(line) if line.startswith(b"{") else ():
        for known in formats():
            if known.line_reader and known.recognises(value):
                return known.line_reader(None)
    return None
