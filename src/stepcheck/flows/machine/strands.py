"""Takes turns among the strands of a run: the main one, and one for each parallel round."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from stepcheck.flows.machine.commands import Task, Together, Wait


class Strand:
    __slots__ = ("children", "group", "parent", "task")

    def __init__(self, task: Task[None], parent: "Strand | None" = None) -> None:
        self.task, self.parent = task, parent
        self.group: Together | None = None
        self.children = 0


class Strands:
    def __init__(self, main: Task[None]) -> None:
        self._ready: deque[tuple[Strand, Any]] = deque([(Strand(main), None)])

    def wake(self, strand: Strand, result: Any = None) -> None:
        self._ready.append((strand, result))

    def run(self) -> Iterator[tuple[Strand, Wait]]:
        """Runs each strand that can go on, and gives what it then waits for."""
        while self._ready:
            strand, result = self._ready.popleft()
            if strand.group and not self._fill(strand, strand.group):
                continue
            try:
                wait = strand.task.send(result)
            except StopIteration:
                if parent := strand.parent:
                    parent.children -= 1
                    self._look_at(parent)
                continue
            if isinstance(wait, Together):
                strand.group = wait
                self._look_at(strand)
            else:
                yield strand, wait

    def _look_at(self, parent: Strand) -> None:
        # Last in line, so that a round which is about to fail does so before another starts.
        if not any(strand is parent for strand, _ in self._ready):
            self.wake(parent)

    def _fill(self, parent: Strand, group: Together) -> bool:
        """Starts one more task if there is room. True once all have ended."""
        if parent.children < group.most and (task := next(group.tasks, None)):
            parent.children += 1
            self.wake(Strand(task, parent))
            self.wake(parent)
        elif not parent.children:
            parent.group = None
            return True
        return False
