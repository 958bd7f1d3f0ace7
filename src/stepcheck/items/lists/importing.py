"""Brings the items of a list in step with it. It adds and updates, and never closes one."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.items import events as e
from stepcheck.items import operations, texts
from stepcheck.items.journal import Journal
from stepcheck.items.lists.matching import items_of, matched
from stepcheck.items.lists.order import break_cycles, waits
from stepcheck.items.lists.reading import Task
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stamps import actor

Outcome = Literal["added", "updated", "unchanged"]


class Imported(NamedTuple):
    """What came of reading a list."""

    items: list[tuple[Outcome, Item]]
    """In the list's order."""
    ticked: list[str]
    """The open items whose boxes are not open."""
    unticked: list[str]
    """The done items whose boxes are."""
    gone: list[str]
    """The open items whose tasks are no longer in the file."""
    skipped: int
    """How many tasks have no item, since they were over when first read."""
    notes: list[tuple[int, str]]
    """Each with its line."""


def import_list(
    ledger: Ledger,
    tasks: Sequence[Task],
    file: str,
    folder: Path,
    fields: Mapping[str, Any],
    after: Sequence[str] = (),
) -> Imported:
    """`file` is a real path, or empty for a piped list. `fields` of `Words` go to each open task.

    The tasks that wait for no other wait for `after`. If one is refused, nothing is recorded.
    """
    notes: list[tuple[int, str]] = []
    place = operations.place_of(folder)
    operations.check_after(ledger, after)
    with ledger.lock("lists"):
        known = items_of(ledger, file) if file else []
        items = matched(tasks, known)
        items |= _adopted(ledger, [one for one in tasks if one not in items], items, place)
        live = [task for task in tasks if task.is_open or task in items]
        words = {task: operations.checked(e.Words(task.text, **fields)) for task in live}
        operations.refuse_agents_check(words.values())
        graph = waits(tasks, set(live), lambda task, text: notes.append((task.line, text)))
        if any(not item.ending for item in items.values()):
            refuse_in_agent_step("update the items of a list")
        ids = {task: items[task].id if task in items else _free_id(ledger) for task in live}
        given = {ids[task]: [ids[one] for one in graph[task]] for task in live}
        standing = {row["id"]: row["after"] for row in operations.all_items(ledger)}
        order = standing | {
            ids[task]: _merged(items.get(task), given[ids[task]], () if graph[task] else after)
            for task in live
        }
        lines = {name: task.line for task, name in ids.items()}
        for one, other in break_cycles(order, standing):
            notes.append(
                (lines.get(one, 1), f"{one} does not wait for {other}, which waits for it")
            )
        outcomes: list[tuple[Outcome, Item]] = []
        for task, name in ids.items():
            new = replace(words[task], after=tuple(order[name]))
            labels = (task.label, task.tags, task.section, task.twin)
            listed = e.Listed(file, new.text, *labels, after=tuple(given[name]))
            if old := items.get(task):
                if note := _unfollowed(old, listed):
                    notes.append((task.line, note))
                update = partial(_update, new, listed, fields, place)
                item = Journal.load(ledger, name).change(update)
                is_same = (item.words, item.folder) == (old.words, old.folder)
                outcomes.append(("unchanged" if is_same else "updated", item))
                continue
            journal = Journal(ledger, name)
            if not journal.append([e.Added(new, place, actor()), listed], sync=task is live[-1]):
                raise InputError(f"the id {name} was taken meanwhile", "add the list again")
            outcomes.append(("added", journal.item))
    pairs = [(task, items[task]) for task in live if task in items]
    return Imported(
        outcomes,
        ticked=[item.id for task, item in pairs if not task.is_open and not item.ending],
        unticked=[it.id for one, it in pairs if one.is_open and one.has_box and it.state == "done"],
        gone=[item.id for item in known if not item.ending and item.id not in given],
        skipped=len(tasks) - len(live),
        notes=sorted(notes),
    )


def _free_id(ledger: Ledger) -> str:
    """A run can take any id."""
    while ledger.stream(name := ledger.next_id("i")):
        pass
    return name


def _adopted(
    ledger: Ledger, tasks: Sequence[Task], taken: Mapping[Task, Item], place: str
) -> dict[Task, Item]:
    """Pairs tasks, by title, with items that were typed, piped or lost their file.

    They are this folder's, or those of one that is gone, as a work tree is once it is removed.
    """
    used, exists = {item.id for item in taken.values()}, cache(lambda file: Path(file).exists())
    free: defaultdict[str, deque[str]] = defaultdict(deque)
    for row in operations.all_items(ledger):
        is_open = row["state"] != "done" and not row["dropped"]
        if row["id"] not in used and is_open and not (row["file"] and exists(row["file"])):
            free[row["title"]].append(row["id"])
    pairs = {}
    for task in tasks:
        names = free[texts.title_of(task.title)] or free[texts.title_of(task.written)]
        while names and task not in pairs:
            item = operations.look(ledger, names.popleft())
            if item.folder == place or not exists(item.folder):
                pairs[task] = item
    return pairs


def _merged(item: Item | None, given: Sequence[str], more: Sequence[str]) -> list[str]:
    """The list's order, with the waits that the operator has added, and less those taken away."""
    if item and item.ending:
        return [*item.words.after]
    now = dict.fromkeys(item.words.after if item else ())
    before, wanted = set(item.listed.after if item and item.listed else ()), set(given)
    kept = (one for one in now if one in wanted or one not in before)
    return [*dict.fromkeys([*kept, *(one for one in given if one not in before), *more])]


def _is_reworded(item: Item) -> bool:
    """Whether its text holds the operator's own words, which a list must not overwrite."""
    return item.words.text != item.listed.text if item.listed else "\n" in item.words.text


def _unfollowed(item: Item, listed: e.Listed) -> str:
    if listed.text in (item.words.text, item.listed and item.listed.text):
        return ""
    if item.ending:
        return f"the task has changed, but {item.id} is closed: `reopen` it, and add the list again"
    if _is_reworded(item):
        return f"{item.id} keeps the text that you gave it: `edit --text` changes that"
    return ""


def _outdates_check(item: Item, text: str) -> bool:
    """Whether its check was drawn from a title that this text replaces."""
    accepted = {it.command for _, it in item.history if isinstance(it, e.CheckAccepted)}
    old, new = (one.partition("\n")[0] for one in (item.words.text, text))
    return old != new and item.words.check in accepted


def _update(
    new: e.Words, listed: e.Listed, fields: Mapping[str, Any], place: str, item: Item
) -> list[e.Payload]:
    if item.ending and item.listed:  # only where its box is now
        listed = replace(listed, text=item.listed.text, after=item.listed.after)
    changes = {name: getattr(new, name) for name in (*fields, "after")}
    changes |= {} if _is_reworded(item) else {"text": new.text}
    if "text" in changes and _outdates_check(item, new.text):
        changes.setdefault("check", None)
    folder = item.folder if Path(item.folder).exists() else place
    edits = [] if item.ending else operations.edits(item, changes, folder, by_list=True)
    return [*edits, *[listed] * (listed != item.listed)]
