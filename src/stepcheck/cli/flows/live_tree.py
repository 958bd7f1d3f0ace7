"""A run's progress on a terminal: finished steps scroll away above a tree of those at work."""

import sys
import threading
from collections.abc import Callable, Sequence

from stepcheck._terminal.screen import Screen
from stepcheck.cli.flows.progress import LineProgress
from stepcheck.cli.running import tell
from stepcheck.flows.machine.events import Draft, StepEntered, StepPassedOver
from stepcheck.flows.machine.instances import Asked, Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.views.tree import Tree
from stepcheck.ledger.stamps import now_ms

_REFRESH_INTERVAL_S = 0.1
_TALLEST = 30


class TreeProgress(LineProgress):
    """Redraws a tree of the steps at work."""

    def __init__(self, on_begin: Callable[[Program], None], *, is_verbose: bool) -> None:
        super().__init__(on_begin, is_verbose=is_verbose)
        self.wants_output = True
        self._screen = Screen(tell, sys.stderr.encoding)
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._animate, daemon=True)

    def begin(self, program: Program, state: RunState, plan: Plan | None) -> None:
        super().begin(program, state, plan)
        is_ascii = self._screen.options.ascii_only
        self._tree = Tree(program, state, self._paint, is_ascii=is_ascii)
        self._say(self._tree.catch_up())
        self._area = self._screen.live()
        self._thread.start()

    def recorded(self, events: Sequence[Draft]) -> None:
        with self._lock:
            for draft in events:  # one at a time, so that what is said stays in order
                it, event = self._state.instances.get(draft[1]), draft[2]
                if it and isinstance(event, StepEntered):
                    self._tree.add(it)
                elif it and isinstance(event, StepPassedOver):
                    self._say([line] if (line := self._tree.update(it)) else [])
                else:
                    super().recorded([draft])

    def output(self, path: str, text: str) -> None:
        if self._is_verbose:
            return super().output(path, text)
        with self._lock:
            return self._tree.output(path, text)

    def ask(self, asked: Asked, is_moot: Callable[[], bool]) -> str | None:
        with self._lock:
            self._area.stop()
        try:
            return super().ask(asked, is_moot)
        finally:
            with self._lock:
                self._area = self._screen.live()

    def end(self) -> None:
        self._is_over.set()
        self._thread.join()
        super().end()
        self._area.stop()
        self._say([*self._frame(is_last=True), ""])

    def _ending(self, it: Instance) -> str | None:
        return self._tree.update(it)

    def _say(self, lines: list[str]) -> None:
        if lines:
            self._screen.print_lines(lines)

    def _animate(self) -> None:
        # Not rich's own thread, which would take its lock and ours in the opposite order.
        while not self._is_over.wait(_REFRESH_INTERVAL_S):
            with self._lock:
                if self._area.is_started:
                    self._screen.draw(self._area, self._frame())

    def _frame(self, *, is_last: bool = False) -> list[str]:
        height = max(min(self._screen.height - 2, _TALLEST), 1)
        return self._tree.frame(now_ms(), height, is_last=is_last)
