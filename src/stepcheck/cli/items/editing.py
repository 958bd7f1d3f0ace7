"""`stepcheck add`, `edit` and `defer`: they capture an item, or change it."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

from stepcheck._util.inputs import Input
from stepcheck.cli import argument_types, running
from stepcheck.cli.argument_types import place_of
from stepcheck.cli.items import printing
from stepcheck.errors import InputError
from stepcheck.items import operations, texts
from stepcheck.items.events import Words
from stepcheck.items.grading.model import Actor
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.stamps import now_ms

_FORMS = "a date (2031-05-17, tomorrow), a local time (2031-05-17T09:00) or a duration (4h, 3d)"
_YEAR_9999_MS = 253_370_764_800_000
"""Past this, no date can be shown."""
_FIELDS = {
    "next_action": ("--next", "ACTION", "the next action, in your own words"),
    "done_condition": ("--done", "CONDITION", "how someone else could tell that it is finished"),
    "check": ("--check", "COMMAND", "a shell command that must pass for `done` to close it"),
    "artifact": ("--artifact", "TEXT", "what it should leave behind"),
}


def configure_add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        metavar="TEXT",
        nargs="?",
        help=f"the task, in up to {texts.LONGEST:,} characters; - reads it from standard input, "
        "where a Markdown list with boxes is taken as --from takes it",
    )
    parser.add_argument(
        "--from",
        dest="file",
        type=argument_types.path,
        metavar="FILE",
        help="add the open tasks of this Markdown list, or update them; - is standard input",
    )
    _add_after(parser, "an item that must close first; repeat it, or use commas, for several")
    _add_fields(parser)
    running.add_arguments(parser)


def run_add(arguments: argparse.Namespace) -> int:
    if (arguments.text is None) == (arguments.file is None):
        help = 'for instance: stepcheck add "Sort out the backups"'
        raise InputError("give either the task's TEXT or --from FILE", help)
    name, text = arguments.file, arguments.text
    if name is not None or text == "-":
        text = _read_text("-" if name is None else name)
    fields, arguments.after = _given_fields(arguments), _ids(arguments.after or ())
    if name is not None or (arguments.text == "-" and _is_checklist(text)):
        from stepcheck.cli.items.lists import add_list

        return add_list(name or "-", text, fields, arguments)
    words = operations.checked(Words(text, **fields, after=arguments.after))
    with closing(open_ledger(arguments.ledger)) as ledger:
        items = operations.add(ledger, [words], Path.cwd())
    printing.print_items(items, arguments)
    return 0


def _add_after(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--after", action="append", metavar="ITEM", help=purpose)


def _ids(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for value in values for name in value.replace(",", " ").split())


def _is_checklist(text: str) -> bool:
    """A task may quote a tool's output, in which `✓` looks like a closed box."""
    from stepcheck.items.grading.markdown import blocks, walk

    found = blocks(text)
    boxes = {block.box for top in found for block in walk(top)}
    has_prose = any(top.kind == "paragraph" for top in found)
    return "open" in boxes or ("closed" in boxes and ("[x]" in text.lower() or not has_prose))


def configure_edit(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "An empty value, as in --check '', clears a field. Any change but one of spacing,\n"
        "order or folder sends the item back to `captured`, and withdraws its question."
    )
    printing.add_ids(parser, "the ids of the items, such as i3")
    parser.add_argument("--text", help="the task; - reads it from standard input")
    _add_fields(parser)
    _add_after(parser, "an item that must close first; those given replace those that it had")
    parser.add_argument("--folder", type=Path, help="where the check runs")
    running.add_arguments(parser)


def run_edit(arguments: argparse.Namespace) -> int:
    changes = {field: value or None for field, value in _given_fields(arguments).items()}
    if (text := arguments.text) is not None:
        changes["text"] = _read_text(text) if text == "-" else text
    if len(set(arguments.items)) > 1 and changes.get("text"):
        raise InputError("--text describes one task", "edit one item at a time")
    if arguments.after is not None:
        changes["after"] = _ids(arguments.after)
    if not changes and not arguments.folder:
        help = "give --text, --next, --done, --check, --artifact, --actor, --after or --folder"
        raise InputError("there is nothing to change", help)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        names = operations.open_ones(ledger, arguments.items)
        for name in names[1:]:
            operations.check_after(ledger, changes.get("after") or (), name)
        items = [operations.edit(ledger, name, changes, arguments.folder) for name in names]
    printing.print_items(items, arguments)
    return 0


def configure_defer(parser: argparse.ArgumentParser) -> None:
    printing.add_ids(parser, "the ids of items, or of their open questions")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--until", metavar="WHEN", help=f"when it comes back by itself: {_FORMS}")
    when.add_argument("--undo", action="store_true", help="bring it back now")
    running.add_arguments(parser)


def run_defer(arguments: argparse.Namespace) -> int:
    until_ms = None if arguments.until is None else _moment_ms(arguments.until)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        names = operations.open_ones(ledger, arguments.items)
        if arguments.undo:
            items = [operations.recall(ledger, name) for name in names]
        else:
            items = [operations.defer(ledger, name, until_ms) for name in names]
    printing.print_items(items, arguments)
    return 0


def _moment_ms(word: str) -> int:
    try:
        at_ms = int(argument_types.future_time(word) * 1000)
    except argparse.ArgumentTypeError:
        raise InputError(f"--until `{word}` is not a time", f"give {_FORMS}") from None
    if at_ms <= now_ms():
        raise InputError(f"--until `{word}` is not in the future", f"give {_FORMS}")
    if at_ms >= _YEAR_9999_MS:
        raise InputError(f"--until `{word}` is too far off", "leave it out to defer with no end")
    return at_ms


def _add_fields(parser: argparse.ArgumentParser) -> None:
    for field, (flag, metavar, purpose) in _FIELDS.items():
        parser.add_argument(flag, dest=field, metavar=metavar, help=purpose)
    parser.add_argument("--actor", choices=get_args(Actor), help="who acts (default: operator)")


def _given_fields(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {field: getattr(arguments, field) for field in (*_FIELDS, "actor")}
    return {field: value for field, value in values.items() if value is not None}


def _read_text(name: str) -> str:
    """Of a file, or for `-` of standard input."""
    try:
        return _text(name).replace("\r\n", "\n").replace("\r", "\n")
    except InputError as error:
        raise InputError(f"{place_of(name)}: {error.message}", error.help) from None


def _text(name: str) -> str:
    if name == "-" and sys.stdin is None:
        return ""
    with Input.open(None if name == "-" else Path(name)) as source:
        content = source.whole(texts.LARGEST_LIST_MIB, "give only the tasks, or split the list")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {number} is not UTF-8 text", "save it as UTF-8") from None
