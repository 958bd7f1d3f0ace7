"""`stepcheck add`: captures a task, or the open boxes of a Markdown list."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from stepcheck._util.words import plural
from stepcheck.cli import argument_types, running
from stepcheck.cli.items import item_input, item_options, item_output
from stepcheck.errors import InputError
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import joined
from stepcheck.items import operations, texts, views
from stepcheck.items.events import Words
from stepcheck.items.state import Item
from stepcheck.items.summary import Data
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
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
    item_options.add_arguments(parser)
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.text is None) == (arguments.file is None):
        help = 'for instance: stepcheck add "Sort out the backups"'
        raise InputError("give either the task's TEXT or --from FILE", help)
    name, text = arguments.file, arguments.text
    if name is not None or text == "-":
        text = item_input.read_text("-" if name is None else name)
    is_list = name is not None or (arguments.text == "-" and _is_checklist(text))
    fields = item_options.given(arguments)
    found = _open_boxes(text, argument_types.place_of(name or "-")) if is_list else [text]
    if len(found) > 1 and fields.keys() - {"actor"}:
        message = f"--next, --done, --check and --artifact describe one task, not {len(found):,}"
        raise InputError(message, "add the list without them, and then use `stepcheck edit`")
    tasks = [operations.checked(Words(one, **fields)) for one in found]
    with closing(open_ledger(arguments.ledger)) as ledger:
        earlier = operations.open_items(ledger) if is_list else []
        items = operations.add(ledger, tasks, Path.cwd())
    _warn_of_repeats(items, earlier, arguments.ledger)
    rows, paint = list(map(item_output.data, items)), running.painter(sys.stdout)
    if is_list and arguments.json:
        result = running.document((rows[0] if len(rows) == 1 else {}) | {"items": rows})
    elif len(items) == 1:
        result = item_output.rendered(items[0], arguments)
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
