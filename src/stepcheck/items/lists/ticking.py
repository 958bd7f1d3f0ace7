"""Ticks the boxes of done items in their files, and changes no other byte."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stepcheck._language.checkboxes import ticked
from stepcheck._util.atomic import replace_file
from stepcheck._util.text import encoding_of, mark_of
from stepcheck.errors import InputError, cause_of
from stepcheck.items import operations
from stepcheck.items.lists.matching import items_of, matched
from stepcheck.items.lists.reading import read_list
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger

_MARKED = {
    "\ufeff".encode(f"utf-{n}-{end}"): f"utf-{n}-{end}" for n in (16, 32) for end in ("le", "be")
}


class Tick(NamedTuple):
    """What became of one item's box."""

    id: str
    file: str
    line: int | None = None
    changed: bool = False
    problem: str | None = None
    """Why the box could not be ticked."""


def tick(ledger: Ledger, item_ids: Sequence[str]) -> list[Tick]:
    """With no ids, it takes every done item that came from a file."""
    rows = operations.all_items(ledger)
    names = item_ids or [row["id"] for row in rows if row["file"] and row["state"] == "done"]
    items = sorted((operations.look(ledger, name) for name in dict.fromkeys(names)), key=file_of)
    if undone := next((item for item in items if item.state != "done"), None):
        help = f"only a done item is ticked; `stepcheck show {undone.id}` shows where it stands"
        raise InputError(f"item {undone.id} is not done", help)
    ticks = []
    for file, alike in groupby(items, file_of):
        wanted = [item.id for item in alike]
        try:
            ticks += _tick_in(file, wanted, items_of(ledger, file))
        except (OSError, UnicodeError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else "it is not text"
            ticks += [Tick(name, file, problem=cause) for name in wanted]
    return ticks


def file_of(item: Item) -> str:
    """The file of an item's box. It refuses an item that has none."""
    if not (item.listed and item.listed.file):
        help = "only an item from `stepcheck add --from FILE` has a box to tick"
        raise InputError(f"item {item.id} came from no file", help)
    return item.listed.file


def _tick_in(file: str, wanted: Sequence[str], items: Sequence[Item]) -> list[Tick]:
    data = Path(file).read_bytes()
    mark = mark_of(data)
    codec = _MARKED.get(mark) or encoding_of(data)
    text = data[len(mark) :].decode(codec, "surrogateescape")
    parts = re.split(r"(\r\n?|\n)", text)
    tasks = {item.id: task for task, item in matched(read_list(text).tasks, items).items()}
    ticks = []
    for name in wanted:
        if (task := tasks.get(name)) is None:
            ticks.append(Tick(name, file, problem="its task is no longer there"))
        elif not task.is_open:
            ticks.append(Tick(name, file, task.line))
        elif task.has_box and (line := ticked(parts[at := 2 * task.line - 2])):
            parts[at] = line
            ticks.append(Tick(name, file, task.line, changed=True))
        else:
            ticks.append(Tick(name, file, task.line, problem="its task has no box"))
    if (new := mark + "".join(parts).encode(codec, "surrogateescape")) != data:
        # In place, a file keeps its hard links and attributes, and a read-only one is refused.
        with Path(file).open("r+b") as stream:
            if stream.read() != data:
                return [Tick(name, file, problem="it changed meanwhile") for name in wanted]
            if len(new) == len(data):
                stream.seek(0)
                stream.write(new)
        if len(new) != len(data):
            replace_file(Path(file), new)
    return ticks
