"""The fields of an item, as `add` and `edit` take them."""

import argparse
import sys
from pathlib import Path
from typing import Any, get_args

from stepcheck.clarify.model import Actor
from stepcheck.errors import InputError
from stepcheck.readers.source import MIB, open_source

_LARGEST_MIB = 4
_FIELDS = {
    "next_action": ("--next", "ACTION", "the next action, in your own words"),
    "done_condition": ("--done", "CONDITION", "how someone else could tell that it is finished"),
    "check": ("--check", "COMMAND", "a shell command that must pass for `done` to close it"),
    "artifact": ("--artifact", "TEXT", "what it should leave behind"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for field, (flag, metavar, purpose) in _FIELDS.items():
        parser.add_argument(flag, dest=field, metavar=metavar, help=purpose)
    parser.add_argument("--actor", choices=get_args(Actor), help="who acts (default: operator)")


def given(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {field: getattr(arguments, field) for field in (*_FIELDS, "actor")}
    return {field: value for field, value in values.items() if value is not None}


def place_of(name: str) -> str:
    return "standard input" if name == "-" else name


def read_text(name: str) -> str:
    """Of a file, or for `-` of standard input."""
    try:
        return _text(name).replace("\r\n", "\n").replace("\r", "\n")
    except InputError as error:
        raise InputError(f"{place_of(name)}: {error.message}", error.help) from None


def _text(name: str) -> str:
    if name == "-" and sys.stdin is None:
        return ""
    content = bytearray()
    with open_source(None if name == "-" else Path(name)) as source:
        for line in source.lines():
            content += line
            if len(content) > _LARGEST_MIB * MIB:
                message = f"it is larger than the limit of {_LARGEST_MIB} MiB"
                raise InputError(message, "give only the tasks, or split the list")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {number} is not UTF-8 text", "save it as UTF-8") from None
