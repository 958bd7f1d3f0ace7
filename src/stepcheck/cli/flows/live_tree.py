"""A run's progress on a terminal: finished steps scroll away above a tree of those at work."""

import os
import sys
import threading
from collections.abc import Callable, Sequence

from stepcheck.cli.flows.progress import Lines
from stepcheck.cli.running import tell
from stepcheck.flows.machine.events import Draft, StepEntered, StepPassedOver
from stepcheck.flows.machine.instances import Asked, Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.views.tree import Tree
from stepcheck.ledger.stamps import now_ms

_PAUSE_S = 0.1
_TALLEST = 30
# The cursor is hidden, and wrapping is off, only within one write: even SIGKILL leaves both right.
_DRAWING, _DRAWN = "\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h"
_ERASE_LINE, _ERASE_BELOW = "\x1b[2K", "\x1b[J"


class Live(Lines):
    def __init__(self, on_begin: Callable[[Program], None], *, is_verbose: bool) -> None:
        super().__init__(on_begin, is_verbose=is_verbose)
        self.wants_output = True
        self._height = 0
        """Of the frame that is on the screen."""
        self._is_asking = False
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._animate, daemon=True)

    def begin(self, program: Program, state: RunState, plan: Plan | None) -> None:
        super().begin(program, state, plan)
        is_ascii = not (sys.stderr.encoding or "").lower().startswith("utf")
        self._tree = Tree(program, state, self._paint, is_ascii=is_ascii)
        self._say(self._tree.catch_up())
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
            self._is_asking = True
            tell(self._erased())
        try:
            return super().ask(asked, is_moot)
        finally:
            self._is_asking = False

    def end(self) -> None:
        self._is_over.set()
        self._thread.join()
        super().end()
        self._draw(is_last=True)
        tell("\n")

    def _ending(self, it: Instance) -> str | None:
        return self._tree.update(it)

    def _say(self, lines: list[str]) -> None:
        if lines:
            tell(self._erased() + "\n".join(lines) + "\n")

    def _erased(self) -> str:
        return self._rewound() + _ERASE_BELOW if self._height else ""

    def _rewound(self) -> str:
        height, self._height = self._height, 0
        return f"\r\x1b[{height}A" if height else "\r"

    def _animate(self) -> None:
        while not self._is_over.wait(_PAUSE_S):
            with self._lock:
                if not self._is_asking:
                    self._draw()

    def _draw(self, *, is_last: bool = False) -> None:
        try:
            columns, lines = os.get_terminal_size(sys.stderr.fileno())
        except (OSError, ValueError):
            columns = lines = 0
        height = max(min((lines or 24) - 2, _TALLEST), 1)
        frame = self._tree.frame(now_ms(), columns or 80, height, is_last=is_last)
        body = "".join(f"{_ERASE_LINE}{line}\n" for line in frame)
        tell(f"{_DRAWING}{self._rewound()}{body}{_ERASE_BELOW}{_DRAWN}")
        self._height = len(frame)
