"""Decides whose turn it is in a loop with `after`, whose rounds wait for one another."""

import heapq
from collections.abc import Callable
from functools import partial
from typing import Any

from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.machine.commands import Await, Hold, Pause, Task

_Wake = Callable[[], None]


def earlier_rounds(items: list[Any], field: str) -> list[set[int]] | Failure:
    """For each item, the positions of the items whose `id` its `field` lists."""
    positions: dict[str, int] = {}
    found = []
    for position, item in enumerate(items):
        name = item.get("id") if isinstance(item, dict) else None
        if not isinstance(name, str) or name in positions:
            return Failure("type", f"with `after`, item {position} needs an `id` of its own")
        named = item.get(field, [])
        if not isinstance(named, list) or not all(isinstance(one, str) for one in named):
            return Failure("type", f"`{field}` of item `{name}` is not a list of ids")
        if unknown := [one for one in named if one not in positions]:
            return Failure(
                "type", f"item `{name}` waits for `{unknown[0]}`, which is not before it"
            )
        found.append({positions[one] for one in named})
        positions[name] = position
    return found


class Turns:
    """Lets so many rounds work at once, the earliest first.

    A round that waits, for another round or for a person, takes up no place.
    """

    def __init__(self, most: int) -> None:
        self._free = most
        self._queue: list[tuple[int, _Wake]] = []
        self._went_well: dict[int, bool] = {}
        self._followers: dict[int, list[_Wake]] = {}

    def wait_for(self, earlier: set[int]) -> Task[bool]:
        """Waits until those rounds have ended. False as soon as one is seen to have halted."""
        for position in sorted(earlier):
            if position not in self._went_well:
                yield Pause(self._followers.setdefault(position, []).append)
            if not self._went_well[position]:
                return False
        return True

    def work(self, position: int, task: Task[None]) -> Task[None]:
        """Runs the task while it has a place. `end` gives up the last one."""
        result = None
        yield from self._enter(position)
        while True:
            try:
                wait = task.send(result)
            except StopIteration:
                return
            if is_idle := isinstance(wait, Await | Hold):
                self._leave()
            result = yield wait
            if is_idle:
                yield from self._enter(position)

    def end(self, position: int, *, has_worked: bool, went_well: bool) -> None:
        self._went_well[position] = went_well
        for wake in self._followers.pop(position, ()):
            wake()
        if has_worked:
            self._leave()

    def _enter(self, position: int) -> Task[None]:
        if self._free:
            self._free -= 1
        else:
            yield Pause(partial(self._enqueue, position))

    def _enqueue(self, position: int, wake: _Wake) -> None:
        heapq.heappush(self._queue, (position, wake))

    def _leave(self) -> None:
        if self._queue:
            heapq.heappop(self._queue)[1]()
        else:
            self._free += 1
