"""The fields of an item, as `add` and `edit` take them."""

import argparse
from typing import Any, get_args

from stepcheck.items.grading.model import Actor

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
