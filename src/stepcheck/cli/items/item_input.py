"""Reads a task, or a list of them, from a file or from standard input."""

import sys
from pathlib import Path

from stepcheck._util.inputs import Input
from stepcheck.cli.argument_types import place_of
from stepcheck.errors import InputError

_LARGEST_MIB = 4


def read_text(name: str) -> str:
    """Of a file, or for `-` of standard input."""
    try:
        return _text(name).replace("\r\n", "\n").replace("\r", "\n")
    except InputError as error:
        raise InputError(f"{place_of(name)}: {error.message}", error.help) from None


def _text(name: str) -> str:
    if name == "-" and sys.stdin is None:
        return ""
    with Input.open(None if name == "-" else Path(name)) as source:
        content = source.whole(_LARGEST_MIB, "give only the tasks, or split the list")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {number} is not UTF-8 text", "save it as UTF-8") from None
