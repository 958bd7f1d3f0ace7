"""`stepcheck add`, `edit` and `defer`: they capture an item, or change it."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

from stepcheck._util.inputs import Input
from stepcheck._util.words import plural
from stepcheck.cli import argument_types, running
from stepcheck.cli.argument_types import place_of
from stepcheck.cli.items import printing
from stepcheck.errors import InputError
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import joined
from stepcheck.items import operations, texts, views
from stepcheck.items.events import Words
from stepcheck.items.grading.model import Actor
from stepcheck.items.state import Item
from stepcheck.items.summary import Data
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
_LARGEST_MIB = 4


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
        help="add each open box (- [ ]) of this Markdown file; - is standard input",
    )
    parser.add_argument("--after", action="append", default=[])
    _add_fields(parser)
    running.add_arguments(parser)


def run_add(arguments: argparse.Namespace) -> int:
    if (arguments.text is None) == (arguments.file is None):
        help = 'for instance: stepcheck add "Sort out the backups"'
        raise InputError("give either the task's TEXT or --from FILE", help)
    name, text = arguments.file, arguments.text
    if name is not None or text == "-":
        text = _read_text("-" if name is None else name)
    is_list = name is not None or (arguments.text == "-" and _is_checklist(text))
    fields = _given_fields(arguments)
    found = _open_boxes(text, argument_types.place_of(name or "-")) if is_list else [text]
    if len(found) > 1 and fields.keys() - {"actor"}:
        message = f"--next, --done, --check and --artifact describe one task, not {len(found):,}"
        raise InputError(message, "add the list without them, and then use `stepcheck edit`")
    tasks = [
        operations.checked(Words(one, **fields, after=tuple(arguments.after))) for one in found
    ]
    with closing(open_ledger(arguments.ledger)) as ledger:
        earlier = operations.open_items(ledger) if is_list else []
        items = operations.add(ledger, tasks, Path.cwd())
    _warn_of_repeats(items, earlier, arguments.ledger)
    rows, paint = list(map(printing.data, items)), running.painter(sys.stdout)
    if is_list and arguments.json:
        result = running.document((rows[0] if len(rows) == 1 else {}) | {"items": rows})
    elif len(items) == 1:
        result = printing.rendered(items[0], arguments)
    else:
        advice = views.then(Commands("", arguments.ledger).plain("clarify"), paint)
        added = [views.heading(row, paint) for row in rows]
        result = joined(added, [f"added {plural(len(rows), 'item')}", *advice])
    running.print_result(result, arguments)
    return 0


def _open_boxes(markdown: str, place: str) -> list[str]:
    from stepcheck.items.grading.markdown import blocks, open_boxes, unboxed

    found = blocks(markdown)
    if not (boxes := open_boxes(found)):
        raise InputError(f"{place} has no open box", "write each task as: - [ ] the task")
    tasks = [texts.checked(f"{place}:{box.line}: the task", box.text) for box in boxes]
    if left := unboxed(found):
        message = f"{place}:{left[0].line}: left out {plural(len(left), 'list item')} with no box"
        running.warn(message, "to add one, write it as: - [ ] the task")
    return tasks


def _is_checklist(text: str) -> bool:
    """A task may quote a tool's output, in which `✓` looks like a closed box."""
    from stepcheck.items.grading.markdown import blocks, walk

    found = blocks(text)
    boxes = {block.box for top in found for block in walk(top)}
    has_prose = any(top.kind == "paragraph" for top in found)
    return "open" in boxes or ("closed" in boxes and ("[x]" in text.lower() or not has_prose))


def _warn_of_repeats(items: Sequence[Item], earlier: Sequence[Data], ledger: str | None) -> None:
    """A list that is added twice would otherwise double the to-do list unseen."""
    first = {row["title"]: row["id"] for row in reversed(earlier)}
    titles = ((item.id, texts.title_of(item.words.text)) for item in items)
    repeats = [(new, old) for new, title in titles if (old := first.setdefault(title, new)) != new]
    if repeats:
        (new, old), more = repeats[0], len(repeats) - 1
        message = f"{new} has the title of {old}, which is still open"
        message += f"; so it is with {more:,} more" if more else ""
        running.warn(message, f"if it is the same task: {Commands(new, ledger).about('drop')}")


def configure_edit(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "An empty value, as in --check '', clears a field. Any change but one of spacing\n"
        "or of the folder sends the item back to `captured`, and withdraws its question."
    )
    parser.add_argument("item", metavar="ITEM", help="the item's id, such as i3")
    parser.add_argument("--text", help="the task; - reads it from standard input")
    _add_fields(parser)
    parser.add_argument("--folder", type=Path, help="where the check runs")
    running.add_arguments(parser)


def run_edit(arguments: argparse.Namespace) -> int:
    changes = {field: value or None for field, value in _given_fields(arguments).items()}
    if (text := arguments.text) is not None:
        changes["text"] = _read_text(text) if text == "-" else text
    if not changes and not arguments.folder:
        help = "give --text, --next, --done, --check, --artifact, --actor or --folder"
        raise InputError("there is nothing to change", help)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        item = operations.edit(ledger, arguments.item, changes, arguments.folder)
    printing.print_item(item, arguments)
    return 0


def configure_defer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of an item, or of its open question")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--until", metavar="WHEN", help=f"when it comes back by itself: {_FORMS}")
    when.add_argument("--undo", action="store_true", help="bring it back now")
    running.add_arguments(parser)


def run_defer(arguments: argparse.Namespace) -> int:
    until_ms = None if arguments.until is None else _moment_ms(arguments.until)
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        if arguments.undo:
            item = operations.recall(ledger, arguments.item)
        else:
            item = operations.defer(ledger, arguments.item, until_ms)
    printing.print_item(item, arguments)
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
        content = source.whole(_LARGEST_MIB, "give only the tasks, or split the list")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {number} is not UTF-8 text", "save it as UTF-8") from None
