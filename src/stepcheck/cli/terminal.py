"""Writes to the terminal: results to standard output, faults to standard error."""

import argparse
import os
import sys
from typing import Any, NoReturn, TextIO

from stepcheck.errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"see `{self.prog} --help`")


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(stream: TextIO, text: str, *, utf8: bool = False) -> None:
    """`utf8` is for formats that are UTF-8 whatever the locale."""
    encoding = "utf-8" if utf8 else stream.encoding or "utf-8"
    data = text.encode(encoding, "backslashreplace")
    if buffer := getattr(stream, "buffer", None):
        stream.flush()
        buffer.write(data)
    else:
        stream.write(data.decode(encoding))
    stream.flush()


def complain(message: str, help: str = "", *, level: str = "error") -> None:
    from stepcheck.reports.as_text import problem

    write(sys.stderr, problem(level, message, help, colour=wants_colour(sys.stderr)))
