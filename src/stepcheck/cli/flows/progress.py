"""A run's progress as plain lines on standard error."""

import os
import sys
import threading
from collections.abc import Callable, Sequence

from stepcheck._terminal.escaping import one_line
from stepcheck.cli.running import painter, tell, warn
from stepcheck.flows.machine.events import Draft, StepExited
from stepcheck.flows.machine.instances import Asked, Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner.programs import secret_names
from stepcheck.flows.runner.watching import Watcher
from stepcheck.flows.views import steps
from stepcheck.flows.views.text import as_printed

_LONGEST_LINE = 8_000


class LineProgress(Watcher):
    """Prints a line for each step that ends, and asks questions on a terminal."""

    def __init__(self, on_begin: Callable[[Program], None], *, is_verbose: bool) -> None:
        self._on_begin, self._paint = on_begin, painter(sys.stderr)
        self.wants_output = self._is_verbose = is_verbose
        self._lock = threading.RLock()
        self._unended: dict[str, str] = {}
        """What each step has printed since its last line feed."""
        self.can_ask = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))

    def begin(self, program: Program, state: RunState, plan: Plan | None) -> None:
        self._program, self._state = program, state
        self._on_begin(program)
        self._warn_of_secrets()
        title = self._paint("bold", f"run {state.run_id}")
        verb = "resuming" if state.resumes else "starting"
        tell(f"{title}: {verb} flow `{program.root.flow_id}`\n")
        for name in plan.spared if plan else ():
            said = f"what `{name}` has finished is kept; `--from {name}` would run that again too"
            self.remark(said)

    def recorded(self, events: Sequence[Draft]) -> None:
        lines: list[str] = []
        with self._lock:
            for _, key, event in events:
                is_exit = isinstance(event, StepExited)
                if not (is_exit or isinstance(event, steps.NOTABLE)):
                    continue
                if self._unended:
                    lines += self._rest_of(key[1:])
                if it := self._state.instances.get(key):
                    line = self._ending(it) if is_exit else steps.notice(it, event, self._paint)
                    lines += [line] if line else []
            self._say(lines)

    def output(self, path: str, text: str) -> None:
        with self._lock:
            *lines, rest = (self._unended.pop(path, "") + text).split("\n")
            if len(rest) > _LONGEST_LINE:
                lines.append(rest)
            elif rest:
                self._unended[path] = rest
            self._say([self._printed(path, line) for line in lines])

    def remark(self, text: str) -> None:
        with self._lock:
            self._say([f"note: {one_line(text)}"])

    def ask(self, asked: Asked, is_moot: Callable[[], bool]) -> str | None:
        if not self.can_ask:
            return None
        from stepcheck.cli.flows.asking import ask

        answer = ask(asked, self._program, is_moot)
        self.can_ask = answer is not None or is_moot()  # else they have left
        return answer

    def end(self) -> None:
        with self._lock:
            self._say([line for path in list(self._unended) for line in self._rest_of(path)])

    def _ending(self, it: Instance) -> str | None:
        is_news = it.kind == "action" or it.verdict or (it.exit and it.exit.state == "aborted")
        return steps.step_row(it, self._state, self._paint) if is_news else None

    def _rest_of(self, path: str) -> list[str]:
        return [self._printed(path, self._unended.pop(path))] if path in self._unended else []

    def _printed(self, path: str, line: str) -> str:
        return f"{self._paint('margin', f'{path} |')} {as_printed(line, _LONGEST_LINE)}"

    def _warn_of_secrets(self) -> None:
        if self._state.started.cluster:  # they are the workers' to have
            return
        for name in sorted(secret_names(self._program)):
            if not os.environ.get(name):
                message = f"the secret `{name}` is not set, so a step that needs it will fail"
                warn(message, f"run `export {name}=...` first")

    def _say(self, lines: list[str]) -> None:
        if lines:
            tell("\n".join(lines) + "\n")
