"""Reads the text of an answer or of params, from a file or from standard input."""

import errno
import sys
from pathlib import Path

from stepcheck._util.text import encoding_of, text_of
from stepcheck.cli.argument_types import place_of
from stepcheck.errors import InputError, why_unreadable
from stepcheck.flows.files import read_bounded


def read(word: str, help: str) -> str:
    """`word` is a path, or `-`. `help` says what is wanted there."""
    name = place_of(word)
    try:
        data = _bytes_in(word)
    except OSError as error:
        cause = "it is far too large" if error.errno == errno.EFBIG else why_unreadable(error)
        raise InputError(f"{name}: {cause}", help) from None
    try:
        return text_of(data, "strict")
    except UnicodeDecodeError as error:
        line = text_of(data[: error.start]).count("\n") + 1
        message = f"line {line} of {name} is not valid {encoding_of(data).upper()}"
        raise InputError(message, "save it as UTF-8") from None


def _bytes_in(word: str) -> bytes:
    if word == "-":
        return read_bounded(sys.stdin.buffer) if sys.stdin else b""
    with Path(word).open("rb") as file:
        return read_bounded(file)
