"""What each file is now, and what it was when any check ran.

A file's state stands for its content: two states are equal if the record shows that the content is.
So an edit that is undone, a backup that is put back and a stash that is popped need no rule.
"""

import zlib
from bisect import bisect, bisect_left
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.commands.model import Order
from stepcheck.audit.work.facts import PERHAPS, Affected, Change, State

KEPT_FILES = 2_000
KEPT_CHANGES = 40  # of each file
_KEPT_RETURNED = 200
ABSENT: State = ("absent", 0)
UNNAMED = ""
"""The path that stands for all the files which were changed without being named."""
_WRITTEN = "written"
_COMMENT_MARKS = ("#", "//", "/*", "* ", "--")


class _File(Struct):
    """A file's changes. Every claim asks about it for many runs, so answers are kept."""

    first: State
    changes: list[Change]
    # Moments with equally many changes before them get the same answers, until the next change.
    orders: list[Order] = []
    standing: dict[int, Change | None] = {}
    undone: dict[int, Change | None] = {}

    def add(self, change: Change) -> None:
        self.changes.append(change)
        if len(self.changes) > KEPT_CHANGES:  # older runs then differ from every later state
            oldest, second, *rest = self.changes
            self.first = unknown_state(oldest.order)
            self.changes = [replace(second, affected=oldest.affected | second.affected), *rest]
        self.orders = sorted([one.order for one in self.changes])
        self.standing, self.undone = {}, {}

    def state_at(self, order: Order) -> State:
        return next((c.state for c in reversed(self.changes) if c.order <= order), self.first)

    def change_after(self, order: Order) -> Change | None:
        if (before := bisect(self.orders, order)) not in self.standing:
            self.standing[before] = None
            if self.state_at(order) != self.changes[-1].state:
                later = [change for change in self.changes if change.order > order]
                last = next((c for c in reversed(later) if c.affected.possible), later[-1])
                self.standing[before] = replace(last, affected=_together(later))
        return self.standing[before]

    def undone_after(self, order: Order) -> Change | None:
        if (before := bisect(self.orders, order)) not in self.undone:
            self.undone[before] = None
            earlier = [change for change in self.changes if change.order <= order]
            states, now = [self.first, *(c.state for c in earlier)], self.changes[-1].state
            if now != states[-1] and now in states:
                self.undone[before] = replace(earlier[-1], affected=_together(self.changes))
        return self.undone[before]


class WorkTree:
    """The changes to files, kept by file, the one that was changed last at the end."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._forgotten: Change | None = None
        self._returned: dict[str, None] = {}
        """The files that last went back to a state which they had before. Few ever do."""

    def state(self, path: str, order: Order | None = None) -> State:
        """The file's state then, or now."""
        if (file := self._files.get(path)) is None:
            return (f"found at {path}", 0)
        return file.changes[-1].state if order is None else file.state_at(order)

    def add(self, change: Change, *, creates: bool = False) -> None:
        """`creates`: the file was not there before."""
        first = ABSENT if creates else self.state(change.path)
        file = self._files.pop(change.path, None) or _File(first, [])
        self._files[change.path] = file
        file.add(change)
        self._returned.pop(change.path, None)
        states = [file.first, *(one.state for one in file.changes)]
        if any(a == change.state != b for a, b in pairwise(states)):
            keep(self._returned, change.path, None, _KEPT_RETURNED)
        if len(self._files) > KEPT_FILES:
            last = self._files.pop(next(iter(self._files))).changes[-1]
            label = "more files changed than the audit keeps"
            self._forgotten = replace(last, label=label, path=UNNAMED, affected=PERHAPS)

    def is_new(self, path: str) -> bool:
        """Whether the record shows that the file was created."""
        return path in self._files and self._files[path].first == ABSENT

    def is_as_at_first(self, path: str) -> bool:
        """Whether the file was changed, and then put back or removed again."""
        file = self._files.get(path)
        return file is not None and file.changes[-1].state == file.first and len(file.changes) > 1

    def reach(self, path: str) -> Affected:
        """All the checks that the changes to a file could affect."""
        return _together(self._files[path].changes if path in self._files else [])

    def changes_after(self, order: Order) -> list[Change]:
        """One change for each file that is not as it was then, the newest first."""
        return sorted(self.unsorted_after(order), key=lambda change: change.order, reverse=True)

    def unsorted_after(self, order: Order) -> Iterator[Change]:
        """The same one by one, for a caller who may need only the first."""
        for file in reversed(self._files.values()):
            if file.changes[-1].order <= order:
                break
            if change := file.change_after(order):
                yield change
        if self._forgotten and self._forgotten.order > order:
            yield self._forgotten

    def change_of(self, path: str) -> Change | None:
        """All that stands of the changes to one file, as one."""
        return self._files[path].change_after((0, 0)) if path in self._files else None

    def undone_after(self, orders: list[Order]) -> dict[Order, list[Change]]:
        """For each of these sorted moments, the changes that stood and were then taken back."""
        found: dict[Order, list[Change]] = {}
        for file in filter(None, map(self._files.get, reversed(self._returned))):
            first = bisect_left(orders, file.changes[0].order)
            for order in orders[first : bisect_left(orders, file.changes[-1].order)]:
                if change := file.undone_after(order):
                    found.setdefault(order, []).append(change)
        return found


def unknown_state(order: Order) -> State:
    """A state that equals no other."""
    return (f"made at {order}", 0)


def written(text: str) -> State:
    return (_WRITTEN, _digest(text))


def replaced(state: State, old: str, new: str) -> State:
    """The state after `old` became `new`.

    The digest is a sum over lines, so edits cancel out however they are cut into pieces.
    """
    # Lines that only changed places have the same sum.
    difference = _digest(new) - _digest(old) or _checksum(new) - _checksum(old)
    return (state[0], state[1] + difference)


def _digest(text: str) -> int:
    lines = map(str.rstrip, text.split("\n"))
    code = "\n".join([line for line in lines if not line.lstrip().startswith(_COMMENT_MARKS)])
    return sum(map(zlib.crc32, code.encode("utf-8", "replace").split(b"\n")))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def _together(changes: list[Change]) -> Affected:
    affected = Affected()
    for one in dict.fromkeys([change.affected for change in changes]):
        affected |= one
    return affected
