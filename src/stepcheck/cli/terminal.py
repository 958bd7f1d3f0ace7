"""Writes to the terminal: results to standard output, faults to standard error."""

import os
import sys
from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def write(stream: TextIO | None, text: str, *, utf8: bool = False) -> None:
    """Writes and flushes text. `utf8` is for formats that are UTF-8 whatever the locale."""
    if stream is None:  # it was closed before we started
        return
    encoding = "utf-8" if utf8 else stream.encoding or "utf-8"
    data = text.encode(encoding, "backslashreplace")
    try:
        if buffer := getattr(stream, "buffer", None):
            stream.flush()
            buffer.write(data)
        else:
            stream.write(data.decode(encoding))
        stream.flush()
    except OSError:
        # Otherwise Python complains again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def complain(message: str, help: str = "", *, level: str = "error") -> None:
    from stepcheck._terminal.diagnostics import problem

    write(sys.stderr, problem(level, message, help, colour=wants_colour(sys.stderr)))
