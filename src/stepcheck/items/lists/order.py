"""Works out which tasks of a list wait for which. It does no I/O."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, pairwise
from typing import TypeVar

from stepcheck.errors import InputError
from stepcheck.items.lists.reading import ID, Task

T = TypeVar("T")

_MOST_WAITS = 200_000
_NAME = rf"(?:{ID}|\d+(?:\.\d+)*)\b"
_TO = r"\s*(?:[-\u2013\u2014]|\.\.\.?|to|through)\s*"
_STATED = re.compile(
    r"(?<!not )(?<!no )(?<![a-z])(?:(?:depends?(?: on)?|dependenc(?:y|ies)|deps|blocked by|"
    rf"prerequisites?)[*_: ]+(?:tasks? )?|(?:after|requires|needs)[*_: ]+(?:tasks? |(?={ID})))"
    rf"({_NAME}(?:(?:{_TO}|(?: \([^()]{{1,60}}\))?[, ]+(?:and |& |\+ )?){_NAME})*)",
    re.I,
)
_RANGE = re.compile(rf"({_NAME})(?:{_TO}({_NAME}))?", re.I)
_COUNTED = re.compile(rf"{ID}|TXXX|\d")


def waits(
    tasks: Sequence[Task], live: Collection[Task], warn: Callable[[Task, str], None]
) -> dict[Task, list[Task]]:
    """The nearest predecessors of each live task, among the live ones.

    Numbered tasks follow one another, but for neighbours marked `[P]`. Other tasks wait only for
    the phase before theirs. A parent waits for its nested tasks, and any task for those it names.
    """
    nested: defaultdict[Task | None, list[Task]] = defaultdict(list)
    for task in tasks:
        nested[task.parent].append(task)
    graph: dict[Task, list[Task]] = {}
    size = 0

    def place(siblings: list[Task], before: list[Task]) -> list[Task]:
        """Returns the tasks that must close for all of these to be over."""
        nonlocal size
        for _, together in groupby(siblings, _batch):
            ends: list[Task] = []
            for task in together:
                last = place(nested[task], before)
                if task in live:
                    graph[task], size = [*last], size + len(last)
                    ends.append(task)
                elif last is not before:
                    ends += last
                if size > _MOST_WAITS:
                    raise InputError("its phases are too large to order", "split the list")
            before = ends or before
        return before

    def is_ordered(task: Task) -> bool:
        return bool(task.phase or "P" in task.tags or _COUNTED.match(task.label))

    place([task for task in nested[None] if is_ordered(task)], [])
    place([task for task in nested[None] if not is_ordered(task)], [])
    places = {task.label.upper(): at for at, task in enumerate(tasks) if task.label}
    stated = {task: [*_stated(task, tasks, places, warn)] if places else [] for task in graph}
    for task, named in stated.items():
        graph[task] = [*dict.fromkeys([*graph[task], *(one for one in named if one in live)])]
    for task, other in break_cycles(graph, stated):
        warn(task, f"it does not wait for line {other.line}, which waits for it")
    return graph


def _batch(task: Task) -> object:
    """Neighbours for which this is the same may be done side by side."""
    if "P" in task.tags:
        return task.heading, "P"
    return task if _COUNTED.match(task.label) else task.phase


def _stated(
    task: Task, tasks: Sequence[Task], places: Mapping[str, int], warn: Callable[[Task, str], None]
) -> Iterator[Task]:
    for clause in _STATED.finditer(task.text):
        for first, last in _RANGE.findall(clause[1].upper()):
            if first in places and (last or first) in places:
                named = tasks[places[first] : places[last or first] + 1]
                yield from (one for one in named if one is not task)
            elif first.startswith("T"):
                warn(task, f"it waits for {last if first in places else first}, which is not there")


def cycle_in(graph: Mapping[T, Sequence[T]]) -> list[T]:
    """A circle in which each waits for the next, and the last is the first; or nothing."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def break_cycles(graph: dict[T, list[T]], firm: Mapping[T, Sequence[T]]) -> list[tuple[T, T]]:
    """Takes a wait out of each circle, if possible none of the firm ones, and returns them."""
    removed = []
    while circle := cycle_in(graph):
        one, other = min(pairwise(circle), key=lambda pair: pair[1] in firm.get(pair[0], ()))
        graph[one].remove(other)
        removed.append((one, other))
    return removed
