"""`stepcheck add --from` and `tick`: they read a task list, and tick its boxes."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

from stepcheck._util.words import plural
from stepcheck.cli import running
from stepcheck.cli.argument_types import place_of
from stepcheck.cli.items import printing
from stepcheck.cli.terminal import complain
from stepcheck.errors import InputError
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import clean, joined
from stepcheck.items import texts, views
from stepcheck.items.lists.importing import Imported, Outcome, import_list
from stepcheck.items.lists.reading import TaskList, read_list, some
from stepcheck.items.lists.ticking import Tick, tick
from stepcheck.ledger.opening import open_ledger

_HOW = "write each task as: - [ ] the task"


def add_list(name: str, text: str, fields: Mapping[str, Any], arguments: argparse.Namespace) -> int:
    place, found = place_of(name), read_list(text)
    waiting = [task for task in found.tasks if task.is_open]
    for task in waiting:
        texts.checked(f"{place}:{task.line}: the task", task.text)
    if len(waiting) > 1 and fields.keys() - {"actor"}:
        message = f"--next, --done, --check and --artifact describe one task, not {len(waiting):,}"
        raise InputError(message, "add the list without them, and then use `stepcheck edit`")
    file = os.path.realpath(name) if name != "-" and Path(name).is_file() else ""
    texts.checked("the file's name", file or "-")
    nothing = InputError(f"{place} has no open box", _HOW)
    if not waiting and not (file and found.tasks):
        raise nothing
    with closing(open_ledger(arguments.ledger)) as ledger:
        result = import_list(ledger, found.tasks, file, Path.cwd(), fields, arguments.after)
    if not result.items and not result.gone:
        raise nothing
    _warn(found, result, place, arguments.ledger)
    rows = [printing.data(item) | {"outcome": outcome} for outcome, item in result.items]
    if arguments.json:
        rest = {"ticked": result.ticked, "gone": result.gone, "skipped": result.skipped}
        rest |= {"left_out": sorted(found.unboxed + found.unread)}
        shown = running.document((rows[0] if len(rows) == 1 else {}) | {"items": rows} | rest)
    else:
        shown = joined(_report(rows, result.skipped, arguments.ledger))
    running.print_result(shown, arguments)
    return 0


def _report(rows: Sequence[dict[str, Any]], skipped: int, ledger: str | None) -> Iterator[str]:
    paint, counts = running.painter(sys.stdout), Counter(row["outcome"] for row in rows)
    for row in rows:
        if row["outcome"] != "unchanged":
            yield views.heading(row, paint) + " (updated)" * (row["outcome"] == "updated")
    added, updated, unchanged = (counts[outcome] for outcome in get_args(Outcome))
    summary = f"added {plural(added, 'item')}"
    summary += f", updated {updated:,}, left {unchanged:,} alone" * bool(updated or unchanged)
    yield summary + f"; skipped {plural(skipped, 'closed task')}" * bool(skipped)
    if any(row["state"] == "captured" and not row["dropped"] for row in rows):
        yield from views.then(Commands("", ledger).plain("clarify"), paint)


def _warn(found: TaskList, result: Imported, place: str, ledger: str | None) -> None:
    for message in found.omissions(place):
        running.warn(message, _HOW)
    for line, note in result.notes:
        running.warn(f"{place}:{line}: {note}")
    for ids, state, command in (
        (result.ticked, "ticked in the list, but still open", "done"),
        (result.unticked, "done, but not ticked in the list", "tick"),
        (result.gone, "no longer in the list, but still open", "drop"),
    ):
        if ids:
            advice = Commands(ids[0], ledger).about(command, *ids[1:])
            running.warn(f"{place}: {state}: {some(ids)}", f"if the list is to agree: {advice}")


def configure_tick(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "items", metavar="ITEM", nargs="*", help="done items (default: all that came from a file)"
    )
    running.add_arguments(parser)


def run_tick(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        ticks = tick(ledger, arguments.items)
    if arguments.json:
        text = running.document({"items": [one._asdict() for one in ticks]})
    else:
        text = joined(tick_lines(ticks) or ["no box was ticked"])
    running.print_result(text, arguments)
    return tick_status(ticks)


def tick_lines(ticks: Sequence[Tick]) -> list[str]:
    return [
        f"{'ticked' if one.changed else 'already ticked'} {one.id}: {clean(one.file)}:{one.line}"
        for one in ticks
        if not one.problem
    ]


def tick_status(ticks: Sequence[Tick]) -> int:
    """Tells of each box that could not be ticked, and is 1 if there was any."""
    for one in (failed := [one for one in ticks if one.problem]):
        help = "tick it by hand, or add the list again from where it is now"
        complain(f"{one.file}: cannot tick {one.id}: {one.problem}", help)
    return 1 if failed else 0
