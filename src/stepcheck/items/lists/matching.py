"""Finds the item of each task in a list, also after the list was edited."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from stepcheck._util import git
from stepcheck.items import operations
from stepcheck.items.events import Listed
from stepcheck.items.lists.reading import Task
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger

_KEYS: tuple[Callable[[Task | Listed], object], ...] = (
    lambda it: (it.label, it.section, _title(it), it.twin),
    lambda it: it.label and (it.label, _title(it)),
    lambda it: (it.section, _title(it)),
    lambda it: _title(it),  # before the label, since a new task renumbers those after it
    lambda it: it.label and (it.label, it.section),
    lambda it: it.label,
)
"""From the surest sign that two are the same task to the least sure."""


def items_of(ledger: Ledger, file: str) -> list[Item]:
    """The items that came from this file, in whichever work tree of its repository."""
    name, identity = Path(file).name, cache(_identity)
    rows = (row for row in operations.all_items(ledger) if Path(row["file"] or "").name == name)
    ours = (row for row in rows if row["file"] == file or identity(row["file"]) == identity(file))
    return [operations.look(ledger, row["id"]) for row in ours]


def _identity(file: str) -> object:
    words = ("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-prefix")
    return git.ask(Path(file).parent, *words).text or file


def matched(tasks: Sequence[Task], items: Sequence[Item]) -> dict[Task, Item]:
    """Pairs tasks with the items that were read from them."""
    pairs: dict[Task, Item] = {}
    for key in _KEYS:
        used = {item.id for item in pairs.values()}
        free: defaultdict[object, deque[Item]] = defaultdict(deque)
        for item in sorted(items, key=lambda one: one.ending is not None):
            if item.listed and item.id not in used and (sign := key(item.listed)):
                free[sign].append(item)
        for task in sorted(tasks, key=lambda one: not one.is_open):
            if task not in pairs and (alike := free.get(key(task))) and _may_be(task, alike[0]):
                pairs[task] = alike.popleft()
    return pairs


def _may_be(task: Task, item: Item) -> bool:
    """A new task that has taken over an item's label gets neither its closing nor its check."""
    if not (item.listed and (item.ending or item.words.check)):
        return True
    old, new = _title(item.listed).split(), _title(task).split()
    return SequenceMatcher(None, old, new).ratio() >= (0.6 if item.ending else 0.3)


def _title(it: Task | Listed) -> str:
    return it.text.partition("\n")[0].casefold().rstrip(".")
