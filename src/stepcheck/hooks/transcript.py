"""Opens the transcript that a payload names, as lines of UTF-8 with a record on each."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from stepcheck._util.text import text_of
from stepcheck.errors import InputError
from stepcheck.hooks.moment import Moment

_OPENING = 4_096


def opened(moment: Moment, parts: Callable[[bytes], Iterable[bytes]] | None = None) -> IO[bytes]:
    """The file itself, or else a converted copy, which does not grow.

    `parts` splits a record that holds a whole session.
    """
    path = Path(moment.transcript)
    if not moment.transcript or not path.is_file():
        raise InputError(f"the payload names no transcript that exists: {moment.transcript!r}")
    with path.open("rb") as file:
        first = file.readline(_OPENING)
    is_plain = text_of(first).lstrip("{ ").startswith('"') and 0 not in first
    if is_plain and not (parts and b'"messages"' in first):
        return path.open("rb")
    from stepcheck.audit.readers.documents import record_lines
    from stepcheck.audit.readers.source import Source

    with Source.open(path) as source:
        if not source.start.strip():
            return path.open("rb")
        lines = record_lines(source)
        return io.BytesIO(b"".join(p for line in lines for p in (parts(line) if parts else [line])))
