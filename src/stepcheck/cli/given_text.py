"""Reads the text of an answer or of params, from a file or from standard input."""

import errno
import sys
from pathlib import Path

from stepcheck.cli.argument_types import place_of
from stepcheck.errors import InputError, why_unreadable
from stepcheck.flows.files import read_bounded
from stepcheck.flows.source_file import encoding_of


def read(word: str, help: str) -> str:
    """`word` is a path, or `-`. `help` says what is wanted there."""
    name = place_of(word)
    try:
        data = _bytes_in(word)
    except OSError as error:
        cause = "it is far too large" if error.errno == errno.EFBIG else why_unreadable(error)
        raise InputError(f"{name}: {cause}", help) from None
    encoding = encoding_of(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        message = f"line {line} of {name} is not valid {encoding.upper()}"
        raise InputError(message, "save it as UTF-8") from None


def _bytes_in(word: str) -> bytes:
    if word == "-":
        return read_bounded(sys.stdin.buffer) if sys.stdin else b""
    with Path(word).open("rb") as file:
        return read_bounded(file)
