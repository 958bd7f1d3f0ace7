"""`stepcheck add`: captures a task, or the open boxes of a Markdown list."""

import argparse
import re
import sys
from contextlib import closing
from pathlib import Path

from stepcheck.cli import item_options, item_output, running
from stepcheck.errors import InputError
from stepcheck.items import operations, texts, views
from stepcheck.items.events import Words
from stepcheck.ledger.opening import open_ledger
from stepcheck.runner.views.commands import Commands
from stepcheck.runner.views.text import joined, some

_ANY_BOX = r"(?m)^[ \t]*(?:[-*+]|[0-9]{1,9}[.)])[ \t]+\[[ xX]\]"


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
        text = item_options.read_text("-" if name is None else name)
    is_list = name is not None or (arguments.text == "-" and re.search(_ANY_BOX, text))
    fields = item_options.given(arguments)
    found = _boxes(text, item_options.place_of(name or "-")) if is_list else [text]
    if len(found) > 1 and fields.keys() - {"actor"}:
        message = f"--next, --done, --check and --artifact describe one task, not {len(found):,}"
        raise InputError(message, "add the list without them, and then use `stepcheck edit`")
    tasks = [operations.checked(Words(one, **fields)) for one in found]
    with closing(open_ledger(arguments.ledger)) as ledger:
        items = operations.add(ledger, tasks, Path.cwd())
    rows, paint = list(map(item_output.data, items)), running.painter(sys.stdout)
    if is_list and arguments.json:
        result = running.document((rows[0] if len(rows) == 1 else {}) | {"items": rows})
    elif len(items) == 1:
        result = item_output.rendered(items[0], arguments)
    else:
        advice = views.then(Commands("", arguments.ledger).plain("clarify"), paint)
        added = [views.heading(row, paint) for row in rows]
        result = joined(added, [f"added {some(len(rows), 'item')}", *advice])
    running.print_result(result, arguments)
    return 0


def _boxes(markdown: str, place: str) -> list[str]:
    from stepcheck.clarify.markdown import open_boxes

    if not (boxes := open_boxes(markdown)):
        raise InputError(f"{place} has no open box", "write each task as: - [ ] the task")
    return [texts.checked(f"{place}:{box.line}: the task", box.text) for box in boxes]
