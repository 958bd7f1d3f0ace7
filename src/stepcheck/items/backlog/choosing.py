"""Picks the items that `do --all` takes, and puts each after those that it waits for."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stepcheck.items.state import Item

MOST_ITEMS = 500


class Choice(NamedTuple):
    taken: list[Item]
    left: dict[str, str]
    """Why each of the other open items is left out, by its id."""


def why_unready(item: Item, *, is_deferred: bool) -> str:
    if is_deferred:
        return "deferred"
    if item.state != "clarified":
        return "not clarified"
    return "" if item.words.check else "no check"


def choose(items: Sequence[Item], obstacles: Mapping[str, str]) -> Choice:
    """`items` are all the open ones, oldest first. `obstacles` says why some cannot be taken."""
    places = {item.id: place for place, item in enumerate(items)}
    waits = {item.id: {one for one in item.words.after if one in places} for item in items}
    followers: dict[str, list[str]] = {}
    for name, earlier in waits.items():
        for one in earlier:
            followers.setdefault(one, []).append(name)
    ready = [places[name] for name in waits if not waits[name] and name not in obstacles]
    taken: dict[str, Item] = {}
    while ready and len(taken) < MOST_ITEMS:
        item = items[heapq.heappop(ready)]
        taken[item.id] = item
        for name in followers.get(item.id, ()):
            waits[name].discard(item.id)
            if not waits[name] and name not in obstacles:
                heapq.heappush(ready, places[name])

    def why(name: str) -> str:
        if name in obstacles:
            return obstacles[name]
        if waits[name]:
            return f"waits for {min(waits[name], key=places.__getitem__)}, which is left out"
        return f"one run takes {MOST_ITEMS} items"

    return Choice([*taken.values()], {name: why(name) for name in places if name not in taken})
