"""Follows the steps of a plan tool from one write to the next."""

from collections.abc import Collection

from msgspec import Struct

from stepcheck._util.bounded import keep
from stepcheck.audit.events import PlanChange, StepStatus
from stepcheck.audit.ticks.timeline import Position


class Item(Struct):
    """A step of a plan or a box of a checklist, and where its work may lie."""

    key: str
    text: str
    turn: Position
    """The start of the turn in which it was listed."""
    listed: Position
    started: Position | None = None
    status: StepStatus = StepStatus.PENDING
    born_done: bool = False
    was_flagged: bool = False
    is_measurable: bool = True


class Plan:
    def __init__(self, start: Position) -> None:
        self._start = start
        self._items: dict[str, Item] = {}

    @property
    def waiting(self) -> list[str]:
        return [item.text for item in self._items.values() if item.status is not StepStatus.DONE]

    @property
    def listed(self) -> set[str]:
        return {item.text for item in self._items.values()}

    def apply(self, change: PlanChange, turn: Position, now: Position) -> list[Item]:
        """Enter one write, and return the steps that it ticked."""
        if change.whole:
            listed = {step.key for step in change.steps}
            self._items = {key: item for key, item in self._items.items() if key in listed}
        ticked = []
        for step in change.steps:
            item = self._items.get(step.key)
            if item is None:
                # A step first met by its id alone was listed before this record begins.
                item = Item(step.key, f"#{step.key}", turn, now if step.text else self._start)
                item.born_done = step.status is StepStatus.DONE
                self._items[step.key] = item
            item.text = step.text or item.text
            if step.status is None or step.status is item.status:
                continue
            if item.status is StepStatus.DONE:
                item.started, item.born_done = None, False
            item.status = step.status
            if step.status is StepStatus.DROPPED:
                del self._items[step.key]
            elif step.status is StepStatus.IN_PROGRESS:
                item.started = now
            elif step.status is StepStatus.DONE:
                ticked.append(item)
        return ticked


_KEPT = 20


class Baseline:
    """The recent clean landings of one plan, which a step's size is compared with."""

    def __init__(self) -> None:
        self._calls: dict[str, int] = {}

    def add(self, step: str, calls: int) -> None:
        keep(self._calls, step, calls, _KEPT)

    def keep_only(self, listed: Collection[str]) -> None:
        self._calls = {step: calls for step, calls in self._calls.items() if step in listed}

    def without(self, steps: Collection[str]) -> list[tuple[str, int]]:
        """Oldest first."""
        return [(step, calls) for step, calls in self._calls.items() if step not in steps]
